"""Models: trees that a user keeps, applies and updates. Nothing here knows the warehouse."""
