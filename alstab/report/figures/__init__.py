"""The figures. Each is a function from the rows of a query to a matplotlib Figure."""
