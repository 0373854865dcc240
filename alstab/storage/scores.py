"""Fills the caches of scores, with the SQL that is stored in the file."""

from collections.abc import Iterator, Sequence

from duckdb import DuckDBPyConnection

from alstab import registry
from alstab.storage.sql import column, literal, statement
from alstab.storage.studies import Study, all_studies

CACHES = ("cached_curves", "cached_scores", "cached_overlaps", "cached_fold_scores")
FOLD_KINDS = ("ensembles", "cv")

# Series are scored a few at a time, to bound the memory that the joins take.
_LEAVES_PER_BATCH = 500_000
# A small region's examples are looked up in the other runs' regions. So many weigh as one leaf.
_LOOKUPS_PER_LEAF = 500


def score_finished_series(connection: DuckDBPyConnection) -> None:
    """Score each series that now has all its planned runs."""
    if finished := column(connection, statement("finished_series")):
        connection.execute(
            "update stored_series set scored_runs = planned_runs"
            f" where series_id in (select unnest({literal(finished)}))"
        )
        _score_series(connection, finished)


def score_new_statistics(connection: DuckDBPyConnection) -> None:
    """Give stored series the statistics that were added after they were scored."""
    if unmeasured := column(connection, statement("series_lacking_overlaps")):
        overlaps = f"from _overlaps_of({unmeasured}) order by all"
        connection.execute(f"insert into cached_overlaps by name {overlaps}")
    wanted = literal(registry.of_families("predictions"))
    if lacking := column(connection, statement("series_lacking_statistics", wanted=wanted)):
        _score_series(connection, lacking)


def _score_series(connection: DuckDBPyConnection, series_ids: list[int]) -> None:
    is_chosen = f"series_id in ({', '.join(map(str, series_ids))})"
    for cache in CACHES:
        connection.execute(f"delete from {cache} where {is_chosen}")
    for cache, query in computed_caches(connection, series_ids):
        connection.execute(f"insert into {cache} by name {query} order by all")


def stored_statistics(study: Study) -> tuple[str, ...]:
    """List the statistics that are cached for a study. Others are computed on demand."""
    if study.kind == "cv":
        return registry.of_families("predictions", "probabilities")
    named = study.settings.get("statistics") or ()
    return (*registry.USUAL_STATISTICS, "score", "auc", "overlap", "seconds", *named)


def stored_measures(study: Study) -> tuple[str, ...]:
    return (*registry.USUAL_MEASURES, *(study.settings.get("measures") or ()))


def stored_epsilons(study: Study) -> list[float]:
    return [float(epsilon) for epsilon in study.settings.get("epsilons", registry.DEFAULT_EPSILONS)]


def computed_caches(
    connection: DuckDBPyConnection, series_ids: Sequence[int]
) -> Iterator[tuple[str, str]]:
    """Yield pairs of a cache and a query for some of its rows, to cover these series.

    Each query must be run before the next is asked for, since they share a temporary table.
    """
    for study in all_studies(connection, with_redos=True).values():
        own = column(
            connection,
            f"select series_id from stored_series where study_id = {study.study_id}"
            f" and series_id in (select unnest({literal(series_ids)}))",
        )
        if not own:
            continue
        # Error is always scored, and AUC has its own source unless it is of folds.
        apart = ("error",) if study.kind == "cv" else ("error", "auc")
        possible = registry.of_families("predictions", "probabilities")
        extra = [one for one in possible if one in stored_statistics(study) and one not in apart]
        for batch in batches(connection, own):
            _score_trees(connection, study, literal(batch), extra)
            yield "cached_curves", "from _curves_of('batch_scores')"
            yield "cached_scores", "from _scores_of('batch_scores')"
            if study.kind == "active":
                yield "cached_overlaps", f"from _overlaps_of({literal(batch)})"
        if study.kind in FOLD_KINDS:
            wanted = literal(["error", *extra])
            yield "cached_fold_scores", f"from _fold_scores_of({literal(own)}, {wanted})"


def batches(connection: DuckDBPyConnection, series_ids: Sequence[int]) -> Iterator[list[int]]:
    """Split those of the series that have trees into groups that fit in memory together."""
    parts = {"lookups_per_leaf": _LOOKUPS_PER_LEAF, "series_ids": literal(series_ids)}
    sizes = connection.execute(statement("series_weights", **parts)).fetchall()
    batch: list[int] = []
    total = 0
    for series_id, leaves in sizes:
        if batch and total + leaves > _LEAVES_PER_BATCH:
            yield batch
            batch, total = [], 0
        batch.append(series_id)
        total += leaves
    if batch:
        yield batch


def _score_trees(connection: DuckDBPyConnection, study: Study, ids: str, extra: list[str]) -> None:
    """Fill the table batch_scores with one row per tree and statistic."""
    epsilons, measures = literal(stored_epsilons(study)), literal(stored_measures(study))
    connection.execute(
        "create or replace temporary table batch_scores as"
        f" from _tree_region_scores({ids}, {epsilons}, {literal(registry.STABILITIES)}, {measures})"
    )
    sources = [f"_tree_prediction_scores({ids})"]
    if column(connection, f"select 1 from stored_chances where series_id in {ids} limit 1"):
        sources.append(f"_tree_areas({ids})")
    if extra:
        sources.append(f"_tree_class_scores({ids}, {literal(extra)})")
    for source in sources:
        connection.execute(f"insert into batch_scores by name from {source}")
