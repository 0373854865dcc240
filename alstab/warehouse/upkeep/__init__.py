"""Looking after a warehouse: status, check, remove, export and merge."""
