"""Plans the tasks that a study lacks, computes them, and stores their results."""
