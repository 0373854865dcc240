"""The queries. Each selects rows from views and macros, and lays them out as tables."""
