"""Alembic revisions of the stored tables."""
