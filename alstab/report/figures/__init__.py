"""Each figure as a function from query rows to a matplotlib Figure."""
