"""Writes each kind of thing to its tables, and reads it back."""
