"""What a tree is. Nothing here needs Numba or scikit-learn."""
