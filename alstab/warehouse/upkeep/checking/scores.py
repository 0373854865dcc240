"""Recomputes the caches of scores, and compares."""

from collections.abc import Iterator

from alstab.warehouse.rows import Connection, column
from alstab.warehouse.storing.scoring import CACHES, computed_caches
from alstab.warehouse.upkeep.checking.problem import Problem, problems_of

# Another processor may round a square root or a quotient differently.
_TOLERANCE = 1e-9
_FIGURES = ("score", "standard_error", "labelled", "tested")


def cached_scores(connection: Connection) -> Iterator[Problem]:
    """Compute the cached scores again, and find those that differ."""
    scored = column(connection, "select series_id from stored_series where scored_runs > 0")
    for cache in CACHES:
        connection.execute(
            f"create or replace temporary table fresh_{cache} as from {cache} limit 0"
        )
    for cache, query in computed_caches(connection, scored) if scored else ():
        connection.execute(f"insert into fresh_{cache} by name {query}")
    for cache in CACHES:
        columns = column(connection, f"describe {cache}")
        key = [name for name in columns if name not in _FIGURES]
        is_same_row = " and ".join(f"a.{name} is not distinct from b.{name}" for name in key)
        is_same = " and ".join(
            f"coalesce(abs(a.{name} - b.{name}) <= {_TOLERANCE},"
            f" a.{name} is not distinct from b.{name})"
            for name in columns
            if name in _FIGURES
        )
        place = ", ".join(f"'{name} ' || coalesce(a.{name}, b.{name})" for name in key[1:])
        yield from problems_of(
            connection,
            f"""
            select
                coalesce(a.series_id, b.series_id) as series_id,
                '{cache} differs from the SQL at ' || concat_ws(', ', {place}) as text
            from {cache} as a
            full join fresh_{cache} as b on {is_same_row}
            where a.series_id is null or b.series_id is null or not ({is_same})
            """,
        )
