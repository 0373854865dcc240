"""What predicts a fold: a tree, an ensemble, or any scikit-learn classifier."""
