"""Datasets: their form in memory, the files they come from, and the papers' suites."""
