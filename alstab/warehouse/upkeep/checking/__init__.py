"""Verifies a warehouse. Each check yields its problems, and reads only."""
