"""The rows of each query, laid out as tables for a terminal, a paper or the report."""
