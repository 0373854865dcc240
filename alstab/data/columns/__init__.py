"""From a column's texts to its cells, by a plan that is inferred once and then stored."""
