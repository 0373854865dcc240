"""What the examination of a table settles, the rows that a sampler chose, and missed cases."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_COLUMNS: dict[str, dict[str, Any]] = {
    "stored_datasets": {
        "notes": sa.ARRAY(sa.String),
        "is_independent": sa.Boolean,
        "is_chosen": sa.Boolean,
        "ordered": sa.ARRAY(sa.String),
    },
    "stored_methods": {"source_digest": sa.String},
    "stored_model_evaluations": {
        "last_time": sa.Double,
        "row_keys": sa.ARRAY(sa.BigInteger),
        "cause": sa.String,
        "cause_class": sa.String,
        "has_cause": sa.Boolean,
    },
    "cached_model_checks": {
        "missed_class": sa.String,
        "missed_then": sa.Double,
        "missed_now": sa.Double,
        "cause": sa.String,
        "cause_cases": sa.Double,
        "cause_rows": sa.Double,
    },
}

# The last day of the period, from its name. A bare number may not be a year, and keeps its order.
_LAST_TIMES = """
    update stored_model_evaluations set last_time = epoch(coalesce(
        try_strptime(period, '%Y-%m-%d'),
        try_strptime(period || '-7', '%G-W%V-%u'),
        last_day(try_strptime(period, '%Y-%m')),
        last_day(try_strptime(
            left(period, 5) || 3 * try_cast(split_part(period, 'Q', 2) as integer), '%Y-%m'
        ))
    )) / 86400
    where contains(period, '-')
"""

# The rows that got their label between the first round and the last were the sampler's.
_PICKS = """
    insert into stored_picks (study_id, batch, cells, share)
    with ends as (
        select
            study_id,
            arg_min(dataset_id, series_id) as first_id,
            arg_max(dataset_id, series_id) as last_id
        from stored_series join stored_studies using (study_id)
        where kind = 'suggest'
        group by study_id
        having bool_or(method <> 'random')
    ),
    described as (
        select
            study_id,
            dataset_id = last_id as is_last,
            class_code,
            to_json(map(list(a.name order by position), list(
                case when nominal_values is null then to_json(value)
                else to_json(nominal_values[value::integer + 1]) end order by position
            )))::varchar as cells
        from ends
        join stored_labels on dataset_id in (first_id, last_id)
        join stored_values using (dataset_id, example)
        join stored_attributes as a using (dataset_id, position)
        group by study_id, dataset_id, last_id, example, class_code
    )
    select
        study_id,
        1,
        cells,
        count(*) filter (is_last) / sum(count(*) filter (is_last)) over (partition by study_id)
    from described
    group by study_id, cells
    qualify count(class_code) filter (is_last) > count(class_code) filter (not is_last)
        and sum(count(*) filter (not is_last)) over (partition by study_id) > 0
"""


def upgrade() -> None:
    for table, columns in _COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.create_table(
        "stored_picks",
        sa.Column("study_id", sa.Integer, nullable=False),
        sa.Column("batch", sa.Integer, nullable=False),
        sa.Column("cells", sa.String, nullable=False),
        sa.Column("share", sa.Double, nullable=False),
    )
    op.execute(_LAST_TIMES)
    op.execute(_PICKS)
