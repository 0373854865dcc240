"""The commands that look after a warehouse: `status`, `check`, `remove`, `export` and `merge`."""
