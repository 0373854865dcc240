"""The first format."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import BIT

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "stored_facts",
        sa.Column("name", sa.String, nullable=False),
        sa.Column("value", sa.String, nullable=False),
    )
    op.create_table(
        "stored_datasets",
        sa.Column("dataset_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("digest", sa.String, nullable=False),
        sa.Column("target", sa.String, nullable=False),
        sa.Column("classes", sa.ARRAY(sa.String), nullable=False),
        sa.Column("positive", sa.ARRAY(sa.String), nullable=False),
        sa.Column("suites", sa.ARRAY(sa.String), nullable=False),
        sa.Column("source", sa.String, nullable=False),
        sa.Column("row_count", sa.Integer, nullable=False),
        sa.Column("added_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "stored_attributes",
        sa.Column("dataset_id", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("nominal_values", sa.ARRAY(sa.String)),
        sa.Column("minimum", sa.Double),
        sa.Column("maximum", sa.Double),
        sa.Column("unknown_count", sa.Integer, nullable=False),
    )
    op.create_table(
        "stored_values",
        sa.Column("dataset_id", sa.Integer, nullable=False),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("example", sa.Integer, nullable=False),
        sa.Column("value", sa.Double),
    )
    op.create_table(
        "stored_labels",
        sa.Column("dataset_id", sa.Integer, nullable=False),
        sa.Column("example", sa.Integer, nullable=False),
        sa.Column("class_code", sa.Integer),
    )
    op.create_table(
        "stored_studies",
        sa.Column("study_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String, nullable=False),
        sa.Column("kind", sa.String, nullable=False),
        sa.Column("seed", sa.BigInteger),
        sa.Column("settings", sa.String, nullable=False),
        sa.Column("methods", sa.ARRAY(sa.String), nullable=False),
        sa.Column("criteria", sa.ARRAY(sa.String), nullable=False),
        sa.Column("runs", sa.Integer, nullable=False),
        sa.Column("package_version", sa.String, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "stored_splits",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("dataset_id", sa.Integer, nullable=False),
        sa.Column("classes", sa.ARRAY(sa.String), nullable=False),
        sa.Column("examples", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("actual", sa.ARRAY(BIT), nullable=False),
        sa.Column("is_labelled", BIT, nullable=False),
        sa.Column("training_examples", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("spans", sa.ARRAY(sa.Double), nullable=False),
    )
    op.create_table(
        "stored_series",
        sa.Column("series_id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("dataset_id", sa.Integer),
        sa.Column("method", sa.String, nullable=False),
        sa.Column("criterion", sa.String, nullable=False),
        sa.Column("planned_runs", sa.Integer, nullable=False),
        sa.Column("scored_runs", sa.Integer, nullable=False),
    )
    op.create_table(
        "stored_units",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("label", sa.String),
        sa.Column("package_version", sa.String, nullable=False),
        sa.Column("seconds", sa.Double, nullable=False),
        sa.Column("stored_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "stored_failures",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("cause", sa.String, nullable=False),
        sa.Column("failed_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "stored_trees",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("tree_id", sa.BigInteger, nullable=False),
        sa.Column("iteration", sa.Integer, nullable=False),
        sa.Column("labelled", sa.Integer, nullable=False),
        sa.Column("added_examples", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("region_ids", sa.ARRAY(sa.BigInteger), nullable=False),
        sa.Column("node_attributes", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("node_thresholds", sa.ARRAY(sa.Double), nullable=False),
        sa.Column("predicted", sa.ARRAY(BIT), nullable=False),
        sa.Column("unrouted", BIT),
    )
    op.create_table(
        "stored_regions",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("region_id", sa.BigInteger, nullable=False),
        sa.Column("class_code", sa.Integer, nullable=False),
        sa.Column("attributes", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("outcomes", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("thresholds", sa.ARRAY(sa.Double), nullable=False),
        sa.Column("support", sa.Integer, nullable=False),
        sa.Column("cover", BIT),
        sa.Column("members", sa.ARRAY(sa.Integer), nullable=False),
    )
    op.create_table(
        "stored_folds",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("scheme", sa.String, nullable=False),
        sa.Column("repetition", sa.Integer, nullable=False),
        sa.Column("fold", sa.Integer, nullable=False),
        sa.Column("examples", sa.ARRAY(sa.Integer), nullable=False),
        sa.Column("predicted", sa.ARRAY(sa.Integer), nullable=False),
    )
    op.create_table(
        "stored_trial_folds",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("run", sa.Integer, nullable=False),
        sa.Column("advantage", sa.Double, nullable=False),
        sa.Column("scheme", sa.String, nullable=False),
        sa.Column("repetition", sa.Integer, nullable=False),
        sa.Column("fold", sa.Integer, nullable=False),
        sa.Column("tested", sa.Integer, nullable=False),
        sa.Column("errors_a", sa.Integer, nullable=False),
        sa.Column("errors_b", sa.Integer, nullable=False),
    )
    op.create_table(
        "stored_imported_scores",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("dataset", sa.String, nullable=False),
        sa.Column("method", sa.String, nullable=False),
        sa.Column("repetition", sa.Integer),
        sa.Column("fold", sa.Integer),
        sa.Column("score", sa.Double),
        sa.Column("higher_is_better", sa.Boolean, nullable=False),
    )
    op.create_table(
        "cached_curves",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("statistic", sa.String, nullable=False),
        sa.Column("measure", sa.String),
        sa.Column("epsilon", sa.Double),
        sa.Column("score", sa.Double),
        sa.Column("standard_error", sa.Double),
        sa.Column("iteration", sa.Integer, nullable=False),
        sa.Column("labelled", sa.Integer, nullable=False),
    )
    op.create_table(
        "cached_scores",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("statistic", sa.String, nullable=False),
        sa.Column("measure", sa.String),
        sa.Column("epsilon", sa.Double),
        sa.Column("score", sa.Double),
        sa.Column("standard_error", sa.Double),
    )
    op.create_table(
        "cached_fold_errors",
        sa.Column("series_id", sa.Integer, nullable=False),
        sa.Column("scheme", sa.String, nullable=False),
        sa.Column("repetition", sa.Integer, nullable=False),
        sa.Column("fold", sa.Integer, nullable=False),
        sa.Column("tested", sa.Integer, nullable=False),
        sa.Column("errors", sa.Integer, nullable=False),
    )
