"""Models: named trees that a user keeps, applies, checks and updates."""
