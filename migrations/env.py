"""Runs revisions on the connection that `alstab.warehouse.migrate` hands over."""

from alembic import context

from alstab.schema.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    transactional_ddl=True,
)
with context.begin_transaction():
    context.run_migrations()
