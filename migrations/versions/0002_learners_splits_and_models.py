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

_VERSION = "model varchar not null, version integer not null"
_COUNTS = (
    "rule integer, predicted varchar not null, actual varchar not null, row_count integer not null"
)

_TABLES = {
    "stored_documents": """
        series_id integer not null, run integer not null, document varchar not null
    """,
    "stored_typed_labels": """
        study_id integer not null, row_number bigint not null, cells varchar not null,
        label varchar not null
    """,
    "stored_models": f"""
        {_VERSION}, learner varchar not null, settings varchar not null,
        batches varchar[] not null, classes varchar[] not null, positive varchar,
        spans double[] not null, document varchar not null, fold_trees varchar[] not null,
        package_version varchar not null, created_at timestamp not null
    """,
    "stored_model_regions": f"""
        {_VERSION}, resample integer not null, rule integer, class_code integer not null,
        attributes integer[] not null, outcomes integer[] not null, thresholds double[] not null
    """,
    "stored_model_trials": f"""
        {_VERSION}, leaf_rows integer not null, leaf_hits integer not null, {_COUNTS}
    """,
    "stored_model_evaluations": f"""
        {_VERSION}, digest varchar not null, source varchar not null,
        evaluated_at timestamp not null, {_COUNTS}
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
