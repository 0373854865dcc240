"""Copies what only `other` has. Things are matched by name, and get new ids here."""

from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.inserts import next_id
from alstab.warehouse.storing.ownership import owned_tables, tables_with, unit_tables
from alstab.warehouse.storing.scoring import CACHES


def copy_named(connection: Connection) -> None:
    """The datasets and the studies, noted in the tables `dataset_pairs` and `study_pairs`."""
    for pairs, key in [("dataset_pairs", "dataset_id"), ("study_pairs", "study_id")]:
        tables = owned_tables(key)
        register = tables[-1]
        _pair(connection, pairs, register, key, f"from other.{register}", "a.name = b.name")
        for table in tables:
            _copy(connection, table, pairs, key, "pairs.is_new")
    connection.execute(statement("widen_datasets"))


def pair_series(connection: Connection) -> None:
    """Make the table `series_pairs`, whose study and dataset ids are this file's."""
    theirs = statement("their_series")
    is_same = " and ".join(
        f"a.{name} is not distinct from b.{name}"
        for name in ("study_id", "dataset_id", "split", "method", "criterion")
    )
    _pair(connection, "series_pairs", "stored_series", "series_id", theirs, is_same)


def copy_results(connection: Connection) -> None:
    """The splits, series and units. The new units are noted in the table `new_units`."""
    connection.execute(statement("copy_series"))
    tree_shift = _shift(connection, "stored_trees", "tree_id")
    region_shift = _shift(connection, "stored_regions", "region_id")
    new_ids = {
        "stored_trees": f", tree_id + {tree_shift} as tree_id,"
        f" list_transform(region_ids, lambda id: id + {region_shift}) as region_ids",
        "stored_regions": f", region_id + {region_shift} as region_id",
    }
    for table in (*unit_tables(), "stored_units"):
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
    for name in ("copy_typed_labels", "copy_picks", "copy_methods"):
        connection.execute(statement(name))


def copy_models(connection: Connection) -> int:
    """Returns how many versions are new. Their batches come with the other datasets."""
    count = "select count(*) from stored_models"
    before = scalar(connection, count)
    for table in tables_with("model"):
        is_evaluation = table in ("stored_model_evaluations", "cached_model_checks")
        key = "model, version, digest" if is_evaluation else "model, version"
        connection.execute(
            f"insert into {table} by name from other.{table} as theirs"
            f" anti join {table} as ours using ({key})"
        )
    return int(scalar(connection, count) - before)


def _copy_scores(connection: Connection) -> None:
    """Where the other's scores cover more runs, they are those that this file would compute."""
    connection.execute(statement("further_series"))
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
