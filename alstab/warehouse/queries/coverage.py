"""Notes on what a comparison leaves out."""

from collections import defaultdict

from alstab.errors import listing
from alstab.kinds import KINDS
from alstab.metrics import of_families
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.rows import Connection, Record, column, scalar, select
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.methods import finishing, stale_notes

NEEDS_DATASETS = "A test needs more datasets than one."


def coverage_notes(connection: Connection, selection: Selection) -> list[str]:
    """Names every dataset that is missing from a ranking of the table `chosen`, and gives N."""
    if selection.study.kind == "scores":
        return _imported_notes(connection, selection)
    if selection.is_across_learners:
        return [
            *column(connection, statement("unranked_learners")),
            *_left_out(connection, selection),
        ]
    if selection.is_by_learner:
        return [
            note
            for note in series_notes(connection, selection)
            if not note.startswith("Not ranked")
        ]
    return [
        *series_notes(connection, selection),
        *_left_out(connection, selection),
        *_undefined_notes(connection, selection),
        *without_probabilities(connection, selection),
    ]


def _left_out(connection: Connection, selection: Selection) -> list[str]:
    """The methods or learners that are ranked nowhere, and any that are of older code."""
    study, own = selection.study, f"from {selection.series} where {selection.series_filter()}"
    name = "criterion" if selection.is_across_learners else "method"
    source = "from chosen where true" if selection.is_across_learners else own
    ranked = column(connection, f"select distinct method {source} and is_ranked")
    begun = f"select {name} {own} group by all having {name} not in {literal(ranked or [''])}"
    notes = stale_notes(connection, study)
    if selection.is_across_learners:  # a classifier has finished, though it has no regions
        begun += f" and (max(runs) = 0 or {name} in (select method from chosen))"
    if ranked and (behind := sorted(column(connection, begun))):
        cure = f" {finishing(connection, study)}" if KINDS[study.kind].experiment else ""
        notes.append(f"Not ranked, with fewer runs than the others: {listing(behind)}.{cure}")
    return notes


def empty_cells(connection: Connection, condition: str) -> list[str]:
    """The cells that imported tables lack, in words."""
    return column(
        connection,
        "select concat(method, ' on ', dataset, ' repetition ' || repetition, ' fold ' || fold)"
        f" from imported_cells() where score is null and {condition}"
        " order by dataset, method, repetition, fold",
    )


def series_notes(connection: Connection, selection: Selection) -> list[str]:
    """Datasets that are unfinished, have fewer runs than planned, or lack a criterion."""
    study = selection.study
    by_criterion: dict[str, list[Record]] = defaultdict(list)
    for row in select(
        connection,
        "select criterion, dataset, bool_or(is_ranked) as is_ranked,"
        " max(runs) as runs, count(distinct split) filter (runs > 0) as splits"
        f" from {selection.series} where {selection.series_filter()} group by all order by all",
    ).records:
        by_criterion[row["criterion"]].append(row)
    everywhere = {row["dataset"] for rows in by_criterion.values() for row in rows}
    planned = scalar(connection, f"select splits from studies where study = {literal(study.name)}")
    same = "runs" if planned == 1 else "splits and runs"
    notes = []
    for criterion, rows in by_criterion.items():
        under = f" under {criterion}" if len(study.criteria) > 1 else ""
        ranked = [row for row in rows if row["is_ranked"]]
        if unranked := [row["dataset"] for row in rows if not row["is_ranked"]]:
            cure = f" {finishing(connection, study)}" if KINDS[study.kind].experiment else ""
            cure = (
                " To rank only some methods, name them with --method." * (len(selection.rivals) > 2)
                + cure
            )
            notes.append(
                f"Not ranked{under}, until all methods have the same {same}: {listing(unranked)}. "
                f"So N = {len(ranked)}.{cure}"
            )
        short = [f"{row['dataset']} ({row['runs']})" for row in ranked if row["runs"] < study.runs]
        if short and study.kind == "active":
            notes.append(f"Fewer runs{under} than the {study.runs} planned: {listing(short)}.")
        if few := [
            f"{row['dataset']} ({row['splits']})" for row in ranked if row["splits"] < planned
        ]:
            notes.append(f"Fewer splits{under} than the {planned} planned: {listing(few)}.")
        if absent := sorted(everywhere - {row["dataset"] for row in rows}):
            notes.append(f"Not run{under}: {listing(absent)}. So N = {len(ranked)}.")
    return notes


def _imported_notes(connection: Connection, selection: Selection) -> list[str]:
    if not column(connection, "select 1 from chosen where not is_ranked limit 1"):
        return []
    cells = empty_cells(connection, selection.series_filter())
    ranked = column(connection, "select distinct dataset from chosen where is_ranked")
    return [
        f"There is no score for {listing(cells)}. A dataset with an empty cell is not ranked, "
        f"so N = {len(ranked)}."
    ]


def _undefined_notes(connection: Connection, selection: Selection) -> list[str]:
    """A finished dataset can still lack a statistic, such as runstab after one run."""
    rows = select(
        connection,
        statement(
            "undefined_statistics", series=selection.series_filter(), source=selection.series
        ),
    )
    return [
        f"{row['name']} is undefined on {listing(row['lacking'])}. So N = {row['datasets']}."
        for row in rows.records
    ]


def without_probabilities(connection: Connection, selection: Selection) -> list[str]:
    wanted = selection.statistics or KINDS[selection.study.kind].statistics
    lacking = defaultdict(list)
    for name in of_families("probabilities") if selection.study.kind == "cv" else ():
        if name in wanted and (
            silent := column(
                connection,
                "select method from series left join cached_fold_scores using (series_id)"
                f" where runs > 0 and {selection.series_filter()}"
                f" group by method having count(*) filter (statistic = '{name}') = 0 order by "
                "method",
            )
        ):
            lacking[listing(silent)].append(name)
    return [
        f"No {' or '.join(names)} without probabilities, so left out: {silent}."
        for silent, names in lacking.items()
    ]


def nothing_yet(selection: Selection) -> str:
    """The note for a query that has no rows."""
    hints = {
        "auc": " In an active study, auc is for those given with --classifier.",
        "runstab": " runstab needs two runs.",
        "prevstab": " prevstab needs two iterations.",
        "finalstab": " finalstab needs two iterations.",
    }
    hint = hints.get(selection.statistics[0], "") if len(selection.statistics) == 1 else ""
    return f"The study {selection.study.name!r} has no finished results for this query.{hint}"
