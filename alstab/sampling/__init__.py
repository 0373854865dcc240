"""Samplers: which rows to label next."""
