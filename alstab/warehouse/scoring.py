"""Fills the caches of scores, with the SQL that is stored in the file."""

from collections.abc import Iterator, Sequence

from alstab.warehouse.literals import literal
from alstab.warehouse.rows import Connection, select

CACHES = ("cached_curves", "cached_scores", "cached_fold_errors")
DEFAULT_EPSILONS = (0.0, 5.0, 10.0)

_STABILITIES = ("prevstab", "finalstab", "runstab")
# Series are scored a few at a time, to bound the memory that the joins take.
_LEAVES_PER_BATCH = 500_000


def score_finished_series(connection: Connection) -> None:
    """Score each series that now has all its planned runs."""
    finished = [
        row["series_id"]
        for row in select(
            connection,
            """
            select s.series_id
            from stored_series as s
            join stored_units as u using (series_id)
            where s.scored_runs <> s.planned_runs and u.run <= s.planned_runs
            group by s.series_id, s.planned_runs
            having count(*) = s.planned_runs
            """,
        ).records
    ]
    if not finished:
        return
    is_finished = f"series_id in ({', '.join(map(str, finished))})"
    connection.execute(f"update stored_series set scored_runs = planned_runs where {is_finished}")
    for cache in CACHES:
        connection.execute(f"delete from {cache} where {is_finished}")
    for cache, query in computed_caches(connection, finished):
        connection.execute(f"insert into {cache} by name {query} order by all")


def computed_caches(connection: Connection, series_ids: Sequence[int]) -> Iterator[tuple[str, str]]:
    """(cache, a query for some of its rows), which together cover these series.

    Each query must be run before the next is asked for.
    """
    for batch, epsilons in batches(connection, series_ids):
        ids = literal(batch)
        connection.execute(
            f"""
            create or replace temporary table batch_scores as
            from _tree_region_scores({ids}, {literal(epsilons)}, {literal(_STABILITIES)});
            insert into batch_scores by name from _tree_prediction_scores({ids})
            """
        )
        yield "cached_curves", "from _curves_of('batch_scores')"
        yield "cached_scores", "from _scores_of('batch_scores')"
    yield "cached_fold_errors", f"from _fold_errors_of({literal(series_ids)})"


def batches(
    connection: Connection, series_ids: Sequence[int]
) -> Iterator[tuple[list[int], list[float]]]:
    """Those of the series that have trees, in groups, each with its study's stored epsilons."""
    sizes = connection.execute(
        f"""
        select
            t.series_id,
            coalesce((y.settings -> 'epsilons')::double[], {literal(DEFAULT_EPSILONS)}),
            sum(len(t.region_ids))
        from stored_trees as t
        join stored_series as s using (series_id)
        join stored_studies as y using (study_id)
        where t.series_id in (select unnest({literal(series_ids)}))
        group by t.series_id, y.settings
        order by t.series_id
        """
    ).fetchall()
    batch: list[int] = []
    batch_epsilons: list[float] = []
    held = 0
    for series_id, epsilons, leaves in sizes:
        if batch and (epsilons != batch_epsilons or held + leaves > _LEAVES_PER_BATCH):
            yield batch, batch_epsilons
            batch, held = [], 0
        batch.append(series_id)
        batch_epsilons = epsilons
        held += leaves
    if batch:
        yield batch, batch_epsilons
