"""Writes revisions out as SQL, which `alstab.storage.migrate` runs in a transaction of its own.

DuckDB speaks PostgreSQL's dialect, so no driver is needed. A revision therefore has no connection,
and changes rows with `op.execute`.
"""

from alembic import context

context.configure(
    dialect_name="postgresql", dialect_opts={"paramstyle": "named"}, transactional_ddl=False
)
context.run_migrations()
