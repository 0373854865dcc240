"""Copies what only `other` has. Things are matched by name, and get new ids here."""

from alstab.warehouse.inserts import next_id
from alstab.warehouse.ownership import owned_tables, unit_tables
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.scoring import CACHES


def copy_named(connection: Connection) -> None:
    """The datasets and the studies, noted in the tables `dataset_pairs` and `study_pairs`."""
    for pairs, key in [("dataset_pairs", "dataset_id"), ("study_pairs", "study_id")]:
        tables = owned_tables(connection, key)
        register = tables[-1]
        _pair(connection, pairs, register, key, f"from other.{register}", "a.name = b.name")
        for table in tables:
            _copy(connection, table, pairs, key, "pairs.is_new")
    connection.execute(
        """
        update stored_datasets as a
        set
            suites = list_sort(list_distinct(a.suites || b.suites)),
            positive = case
                when len(a.positive) > 0 or a.dataset_id in (select dataset_id from stored_splits)
                    then a.positive
                else b.positive
            end
        from other.stored_datasets as b
        where a.name = b.name and (a.suites <> b.suites or a.positive <> b.positive)
        """
    )


def pair_series(connection: Connection) -> None:
    """Make the table `series_pairs`, whose study and dataset ids are this file's."""
    theirs = """
        select s.* replace (y.study_id as study_id, d.dataset_id as dataset_id)
        from other.stored_series as s
        join study_pairs as y on y.other_id = s.study_id
        left join dataset_pairs as d on d.other_id = s.dataset_id
    """
    is_same = " and ".join(
        f"a.{name} is not distinct from b.{name}"
        for name in ("study_id", "dataset_id", "split", "method", "criterion")
    )
    _pair(connection, "series_pairs", "stored_series", "series_id", theirs, is_same)


def copy_results(connection: Connection) -> None:
    """The splits, series and units. The new units are noted in the table `new_units`."""
    connection.execute(
        """
        insert into stored_splits by name
        select p.* replace (y.study_id as study_id, d.dataset_id as dataset_id)
        from other.stored_splits as p
        join study_pairs as y on y.other_id = p.study_id
        join dataset_pairs as d on d.other_id = p.dataset_id
        where (y.study_id, d.dataset_id, p.split)
            not in (select study_id, dataset_id, split from stored_splits);

        insert into stored_series by name
        select * exclude (other_id, is_new) replace (0 as scored_runs)
        from series_pairs where is_new;

        update stored_series as s set planned_runs = pairs.planned_runs
        from series_pairs as pairs
        where s.series_id = pairs.series_id and s.planned_runs < pairs.planned_runs;

        create or replace temporary table new_units as
        select pairs.series_id, pairs.other_id, u.run
        from other.stored_units as u
        join series_pairs as pairs on pairs.other_id = u.series_id
        where (pairs.series_id, u.run) not in (select series_id, run from stored_units);

        update stored_series as s set fingerprint = pairs.fingerprint
        from series_pairs as pairs
        where s.series_id = pairs.series_id and s.fingerprint is distinct from pairs.fingerprint
            and s.series_id in (select series_id from new_units)
        """
    )
    tree_shift = _shift(connection, "stored_trees", "tree_id")
    region_shift = _shift(connection, "stored_regions", "region_id")
    new_ids = {
        "stored_trees": f", tree_id + {tree_shift} as tree_id,"
        f" list_transform(region_ids, lambda id: id + {region_shift}) as region_ids",
        "stored_regions": f", region_id + {region_shift} as region_id",
    }
    for table in (*unit_tables(connection), "stored_units"):
        connection.execute(
            f"""
            insert into {table} by name
            select t.* replace (
                (select map(list(other_id), list(series_id)) from series_pairs)[t.series_id]
                    as series_id {new_ids.get(table, "")}
            )
            from other.{table} as t
            semi join new_units as u on u.other_id = t.series_id and u.run = t.run
            """
        )
    known = (
        "select series_id, run from stored_failures union select series_id, run from stored_units"
    )
    _copy(
        connection,
        "stored_failures",
        "series_pairs",
        "series_id",
        f"(pairs.series_id, t.run) not in ({known})",
    )
    connection.execute(
        "delete from stored_failures"
        " where (series_id, run) in (select series_id, run from new_units)"
    )
    _copy_scores(connection)


def _copy_scores(connection: Connection) -> None:
    """Where the other's scores cover more runs, they are those that this file would compute."""
    connection.execute(
        """
        create or replace temporary table further_pairs as
        select pairs.* from series_pairs as pairs
        join stored_series as s using (series_id)
        where pairs.scored_runs > s.scored_runs;

        update stored_series as s set scored_runs = pairs.scored_runs
        from further_pairs as pairs
        where s.series_id = pairs.series_id
        """
    )
    for cache in CACHES:
        connection.execute(
            f"delete from {cache} where series_id in (select series_id from further_pairs)"
        )
        _copy(connection, cache, "further_pairs", "series_id", "true")


def _pair(
    connection: Connection, pairs: str, table: str, key: str, theirs: str, is_same: str
) -> None:
    """Their rows of a table, each with its id here, its `other_id`, and whether it `is_new`."""
    last = next_id(connection, table, key) - 1
    connection.execute(
        f"""
        create or replace temporary table {pairs} as
        select
            b.* replace (coalesce(
                a.{key}, {last} + count(*) filter (a.{key} is null) over (order by b.{key})
            ) as {key}),
            b.{key} as other_id,
            a.{key} is null as is_new
        from ({theirs}) as b
        left join {table} as a on {is_same}
        """
    )


def _copy(connection: Connection, table: str, pairs: str, key: str, condition: str) -> None:
    connection.execute(
        f"insert into {table} by name select t.* replace (pairs.{key} as {key})"
        f" from other.{table} as t join {pairs} as pairs on pairs.other_id = t.{key}"
        f" where {condition}"
    )


def _shift(connection: Connection, table: str, key: str) -> int:
    """What to add to the incoming ids, so that they follow those in use here."""
    first = scalar(
        connection,
        f"select min({key}) from other.{table} as t"
        " join new_units as u on u.other_id = t.series_id and u.run = t.run",
    )
    return next_id(connection, table, key) - int(first or 0)
