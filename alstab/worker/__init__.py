"""Plans the missing units, computes them, and hands the results to one writer."""
