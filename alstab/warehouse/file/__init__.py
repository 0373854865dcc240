"""The DuckDB file: opening it, its format, and its views."""
