"""Reads tables from files and memory into datasets, checks them, and splits their rows."""
