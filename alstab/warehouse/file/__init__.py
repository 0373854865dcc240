"""The DuckDB file: connecting to it, its format, and its views."""
