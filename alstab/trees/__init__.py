"""C4.5 on flat arrays, its ensembles, and trees as regions."""
