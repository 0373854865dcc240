"""Groups and times, risk trees, a history of checks, and a record of methods."""

from alembic import op

revision = "0003"
down_revision = "0002"

_COLUMNS = [
    ("stored_datasets", "group_column varchar"),
    ("stored_datasets", "time_column varchar"),
    ("stored_attributes", "is_date boolean default false"),
    ("stored_labels", "in_group varchar"),
    ("stored_labels", "at_time double"),
    ("stored_failures", "traceback varchar"),
    ("stored_folds", "are_scores boolean"),
    ("stored_trees", "node_sides integer[][]"),
    ("stored_trees", "is_ranking boolean"),
    ("stored_models", "withdrawn integer[]"),
    ("stored_models", "profile varchar"),
    ("stored_model_regions", "decided integer"),
    ("stored_model_regions", "risk double"),
    ("stored_model_regions", "reach double"),
    ("stored_model_trials", "unit integer"),
    ("stored_model_trials", "risk double"),
    ("stored_model_trials", "place double"),
    ("stored_model_evaluations", "unit integer"),
    ("stored_model_evaluations", "risk double"),
    ("stored_model_evaluations", "period varchar"),
    ("stored_model_evaluations", "at_margin double"),
    ("stored_model_evaluations", "at_level double"),
    ("stored_model_evaluations", "learnt integer"),
]

_TABLES = {
    "stored_methods": """
        study_id integer not null, kind varchar not null, method varchar not null, source varchar,
        parameters varchar, code_digest varchar, git_commit varchar, packages varchar,
        "call" varchar, max_classes integer
    """,
    "stored_timings": """
        series_id integer not null, run integer not null, choosing double not null,
        training double not null
    """,
    "stored_chances": """
        series_id integer not null, run integer not null, iteration integer not null,
        chances double[] not null
    """,
    "cached_model_checks": """
        model varchar not null, version integer not null, digest varchar not null,
        rule integer not null, row_count bigint not null, accuracy double, risk double,
        verdict varchar not null
    """,
    "stored_kept_trees": """
        series_id integer not null, run integer not null, document varchar not null,
        leaves integer not null, prevstab double, kappa double
    """,
}

# A series had its learner's or classifier's digest. It had a mark if its sampler was ours, and a
# user's sampler could have had that name.
_METHODS = """
    insert into stored_methods (study_id, kind, method, code_digest)
    select
        study_id,
        case when y.kind = 'cv' then 'classifier' else 'learner' end,
        case when y.kind = 'cv' then method else criterion end,
        'shallow ' || min(split_part(fingerprint, ' ', 1))
    from stored_series semi join stored_units using (series_id)
    join stored_studies as y using (study_id)
    where split_part(fingerprint, ' ', 1) <> ''
    group by all
    union
    select study_id, 'sampler', method, null
    from stored_series join stored_studies as y using (study_id)
    where y.kind = 'active' and method in ('margin', 'cluster-margin')
        and not ends_with(coalesce(fingerprint, ''), ' built-in')
"""


def upgrade() -> None:
    op.execute("alter table stored_model_trials alter column predicted drop not null")
    for table, column in _COLUMNS:
        op.execute(f"alter table {table} add column {column}")
    for table, columns in _TABLES.items():
        op.execute(f"create table {table} ({columns})")
    op.execute(_METHODS)
