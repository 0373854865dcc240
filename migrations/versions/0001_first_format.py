"""The first format."""

from alembic import op

revision = "0001"
down_revision = None

_TABLES = {
    "stored_facts": "name varchar not null, value varchar not null",
    "stored_datasets": """
        dataset_id integer not null, name varchar not null, digest varchar not null,
        target varchar not null, classes varchar[] not null, positive varchar[] not null,
        suites varchar[] not null, source varchar not null, row_count integer not null,
        added_at timestamp not null, primary key (dataset_id)
    """,
    "stored_attributes": """
        dataset_id integer not null, position integer not null, name varchar not null,
        nominal_values varchar[], minimum double, maximum double, unknown_count integer not null
    """,
    "stored_values": """
        dataset_id integer not null, position integer not null, example integer not null,
        value double
    """,
    "stored_labels": "dataset_id integer not null, example integer not null, class_code integer",
    "stored_studies": """
        study_id integer not null, name varchar not null, kind varchar not null, seed bigint,
        settings varchar not null, methods varchar[] not null, criteria varchar[] not null,
        runs integer not null, package_version varchar not null, created_at timestamp not null,
        primary key (study_id)
    """,
    "stored_splits": """
        study_id integer not null, dataset_id integer not null, classes varchar[] not null,
        examples integer[] not null, actual bit[] not null, is_labelled bit not null,
        training_examples integer[] not null, spans double[] not null
    """,
    "stored_series": """
        series_id integer not null, study_id integer not null, dataset_id integer,
        method varchar not null, criterion varchar not null, planned_runs integer not null,
        scored_runs integer not null, primary key (series_id)
    """,
    "stored_units": """
        series_id integer not null, run integer not null, label varchar,
        package_version varchar not null, seconds double not null, stored_at timestamp not null
    """,
    "stored_failures": """
        series_id integer not null, run integer not null, cause varchar not null,
        failed_at timestamp not null
    """,
    "stored_trees": """
        series_id integer not null, run integer not null, tree_id bigint not null,
        iteration integer not null, labelled integer not null, added_examples integer[] not null,
        region_ids bigint[] not null, node_attributes integer[] not null,
        node_thresholds double[] not null, predicted bit[] not null, unrouted bit
    """,
    "stored_regions": """
        series_id integer not null, run integer not null, region_id bigint not null,
        class_code integer not null, attributes integer[] not null, outcomes integer[] not null,
        thresholds double[] not null, support integer not null, cover bit,
        members integer[] not null
    """,
    "stored_folds": """
        series_id integer not null, run integer not null, scheme varchar not null,
        repetition integer not null, fold integer not null, examples integer[] not null,
        predicted integer[] not null
    """,
    "stored_trial_folds": """
        series_id integer not null, run integer not null, advantage double not null,
        scheme varchar not null, repetition integer not null, fold integer not null,
        tested integer not null, errors_a integer not null, errors_b integer not null
    """,
    "stored_imported_scores": """
        study_id integer not null, dataset varchar not null, method varchar not null,
        repetition integer, fold integer, score double, higher_is_better boolean not null
    """,
    "cached_curves": """
        series_id integer not null, statistic varchar not null, measure varchar, epsilon double,
        score double, standard_error double, iteration integer not null, labelled integer not null
    """,
    "cached_scores": """
        series_id integer not null, statistic varchar not null, measure varchar, epsilon double,
        score double, standard_error double
    """,
    "cached_fold_errors": """
        series_id integer not null, scheme varchar not null, repetition integer not null,
        fold integer not null, tested integer not null, errors integer not null
    """,
}


def upgrade() -> None:
    for table, columns in _TABLES.items():
        op.execute(f"create table {table} ({columns})")
