"""The queries. Each selects rows from the warehouse's views and macros, which do the statistics."""
