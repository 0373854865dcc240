"""Groups and times of rows, dates in rules, and corrected labels."""

from alembic import op

revision = "0003"
down_revision = "0002"

_COLUMNS = [
    ("stored_datasets", "group_column varchar"),
    ("stored_datasets", "time_column varchar"),
    ("stored_attributes", "is_date boolean default false"),
    ("stored_labels", "in_group varchar"),
    ("stored_labels", "at_time double"),
    ("stored_models", "withdrawn integer[]"),
    ("stored_model_trials", "unit integer"),
    ("stored_model_evaluations", "unit integer"),
]

_TABLES = {
    "stored_kept_trees": """
        series_id integer not null, run integer not null, document varchar not null,
        leaves integer not null, prevstab double, kappa double
    """,
}


def upgrade() -> None:
    op.execute("alter table stored_model_trials alter column predicted drop not null")
    for table, column in _COLUMNS:
        op.execute(f"alter table {table} add column {column}")
    for table, columns in _TABLES.items():
        op.execute(f"create table {table} ({columns})")
