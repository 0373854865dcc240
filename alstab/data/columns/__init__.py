"""How the cells of a column are written, and the schema that records it."""
