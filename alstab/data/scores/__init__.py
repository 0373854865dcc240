"""Reads tables of scores that were computed elsewhere."""
