"""Evaluation splits, probabilities, users' own learners, and models."""

from alembic import op

revision = "0002"
down_revision = "0001"

_COLUMNS = [
    ("stored_studies", "splits integer default 1"),
    ("stored_splits", "split integer default 1"),
    ("stored_series", "split integer default 1"),
    ("stored_series", "fingerprint varchar"),
    ("stored_folds", "probabilities double[]"),
]

_TABLES = {
    "stored_documents": """
        series_id integer not null, run integer not null, document varchar not null
    """,
    "stored_outputs": "digest varchar not null",
    "cached_fold_scores": """
        series_id integer not null, scheme varchar not null, repetition integer not null,
        fold integer not null, statistic varchar not null, score double
    """,
}


def upgrade() -> None:
    for table, column in _COLUMNS:
        op.execute(f"alter table {table} add column {column}")
    for table, columns in _TABLES.items():
        op.execute(f"create table {table} ({columns})")
