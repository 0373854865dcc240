"""The stored tables, and the views and macros over them."""
