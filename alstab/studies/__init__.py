"""Pure functions from a dataset, settings and a seed to artifacts."""
