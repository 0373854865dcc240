"""Trees that change little when their rows do. docs/stable-trees.md gives the method."""
