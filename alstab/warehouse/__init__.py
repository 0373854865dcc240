"""Opens, migrates, loads and queries the DuckDB file."""
