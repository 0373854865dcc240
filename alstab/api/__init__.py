"""The public `Warehouse`, one file per group of methods."""
