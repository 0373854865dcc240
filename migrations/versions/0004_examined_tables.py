"""Examined tables, chosen rows, missed cases, and models whose trees are stored as series."""

from alembic import op

revision = "0004"
down_revision = "0003"

_COLUMNS = {
    "stored_datasets": """
        notes varchar[], is_independent boolean, is_chosen boolean, ordered varchar[]
    """,
    "stored_methods": "source_digest varchar",
    "stored_models": "grown_in integer",
    "cached_fold_scores": "tested integer",
    "stored_model_evaluations": """
        last_time double, row_keys bigint[], cause varchar, cause_class varchar, has_cause boolean
    """,
    "cached_model_checks": """
        missed_class varchar, missed_then double, missed_now double, cause varchar,
        cause_cases double, cause_rows double
    """,
}

_TABLES = {
    "stored_picks": """
        study_id integer not null, batch integer not null, cells varchar not null,
        share double not null
    """,
    "stored_model_rules": """
        model varchar not null, version integer not null, rule integer not null,
        leaf integer not null, decided integer, risk double, reach double
    """,
    # Filled after the upgrade, since that takes Python.
    "stored_model_indicators": """
        model varchar not null, version integer not null, kind varchar not null,
        subject varchar not null, row_count bigint not null, hits bigint not null,
        cluster_count bigint not null, sum_nn double not null, sum_nh double not null,
        sum_hh double not null
    """,
    "stored_model_baselines": """
        model varchar not null, version integer not null, baseline varchar not null,
        predicted varchar not null, actual varchar not null, risk double, row_count integer not null
    """,
    # Filled after the upgrade, by a macro.
    "cached_overlaps": """
        series_id integer not null, iteration integer not null, labelled integer not null,
        score double not null
    """,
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

_FOLD_ERRORS = """
    insert into cached_fold_scores by name
    select * exclude (errors), 'error' as statistic, errors / tested as score
    from cached_fold_errors
"""

# One row for each node of a version's own tree. Sorting by `path` puts them in preorder.
_MODEL_NODES = """
    create temporary table old_nodes as
    with recursive documents as (
        select
            model,
            version,
            json_extract_string(document, '$.attributes[*].name') as names,
            json_extract(document, '$.attributes[*].values') as all_values,
            json_extract(document, '$.nodes[*]') as nodes
        from stored_models
        where json_valid(document)
    ),
    nodes as materialized (
        select
            model,
            version,
            unnest(nodes) as node,
            generate_subscripts(nodes, 1) - 1 as number
        from documents
    ),
    walk (model, version, number, path) as (
        select model, version, 0, []::integer[] from documents
        union all
        select model, version, unnest(children), path || [generate_subscripts(children, 1)::integer]
        from (
            select model, version, path, json_extract(node, '$.children')::integer[] as children
            from walk join nodes using (model, version, number)
        )
    )
    select
        model,
        version,
        path,
        json_extract(node, '$.rule')::integer as rule,
        list_position(names, json_extract_string(node, '$.attribute')) as place,
        case when number < 0 then -2 else coalesce(place - 1, -1) end as attribute,
        all_values[place]::varchar[] as known,
        coalesce(
            json_extract_string(node, '$.threshold')::double,
            list_position(known, json_extract_string(node, '$.value')) - 1
        ) as threshold,
        json_extract(node, '$.unknown')::integer as for_unknown,
        case
            when json_exists(node, '$.values') then
                [coalesce(for_unknown, if(json_exists(node, '$.unknown'), -1, 1))]
                || list_transform(
                    json_extract_string(node, '$.values[*]'),
                    lambda member: list_position(known, member) - 1
                )
            when for_unknown is not null then [for_unknown]
        end as side
    from walk
    join documents using (model, version)
    left join nodes using (model, version, number)
"""

# These trees were never measured on rows, so their evaluation set is empty. Of a tree on a
# bootstrap only the regions were kept, and not the nodes.
_MODEL_SERIES = """
    create temporary table old_leaves as
    select
        r.*,
        m.learner,
        d.dataset_id,
        greatest(resample, 1) as run,
        row_number() over (partition by model, version, resample order by n.path, r.rowid) as leaf,
        (select coalesce(max(series_id), 0) from stored_series)
            + dense_rank() over (order by model, version, resample > 0) as series_id,
        (select coalesce(max(tree_id), 0) from stored_trees)
            + dense_rank() over (order by model, version, resample) as tree_id,
        (select coalesce(max(region_id), 0) from stored_regions)
            + row_number() over (order by model, version, resample, r.rowid) as region_id
    from stored_model_regions as r
    join stored_models as m using (model, version)
    join stored_datasets as d on d.name = m.batches[-1]
    left join old_nodes as n using (model, version, rule);

    insert into stored_splits by name
    select
        -1 as study_id, dataset_id, version as split, m.classes, spans,
        [] as examples, [] as training_examples, ['0'] as actual, '0' as is_labelled
    from stored_models as m
    join stored_datasets as d on d.name = m.batches[-1];

    insert into stored_series by name
    select
        series_id, -1 as study_id, dataset_id, version as split, learner as criterion,
        if(resample = 0, 'model', 'bootstrap') as method,
        max(run) as planned_runs, max(run) as scored_runs
    from old_leaves
    group by all;

    insert into stored_units by name
    select distinct series_id, run, package_version, 0 as seconds, created_at as stored_at
    from old_leaves
    join stored_models using (model, version);

    insert into stored_regions by name
    select
        series_id, run, region_id, class_code, attributes, outcomes, thresholds,
        0 as support, [] as members
    from old_leaves
    order by region_id;

    insert into stored_trees by name
    select
        series_id, run, tree_id, region_ids, is_ranking, node_sides,
        1 as iteration, 0 as labelled, [] as added_examples, ['0'] as predicted,
        coalesce(node_attributes, []) as node_attributes,
        coalesce(node_thresholds, []) as node_thresholds
    from (
        select
            model, version, resample, series_id, run, tree_id,
            list(region_id order by leaf) as region_ids,
            min(class_code) < 0 and count(*) > 1 as is_ranking
        from old_leaves
        group by all
    )
    left join (
        select
            model, version, 0 as resample,
            list(attribute order by path) as node_attributes,
            list(threshold order by path) as node_thresholds,
            case when count(side) > 0 then list(side order by path) end as node_sides
        from old_nodes
        group by all
    ) using (model, version, resample);

    insert into stored_model_rules by name
    select model, version, rule, leaf, decided, risk, reach from old_leaves where resample = 0;

    drop table old_leaves;
    drop table old_nodes
"""


def upgrade() -> None:
    for table, columns in _COLUMNS.items():
        for column in columns.split(","):
            op.execute(f"alter table {table} add column {column}")
    for table, columns in _TABLES.items():
        op.execute(f"create table {table} ({columns})")
    for script in (_LAST_TIMES, _PICKS, _FOLD_ERRORS, _MODEL_NODES, _MODEL_SERIES):
        op.execute(script)
    op.drop_column("stored_models", "spans")
    op.drop_table("stored_model_regions")
    op.drop_table("cached_fold_errors")
