"""Runs a query on selected scores or curves, and notes which datasets and methods it leaves out."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from alstab.errors import listing
from alstab.queries.selection import Selection
from alstab.registry import KINDS, of_families
from alstab.storage.methods import finishing, stale_notes
from alstab.storage.sql import Rows, column, fill_table, literal, scalar, select, statement
from alstab.tables import distinct, group_by

ONE_DATASET_NOTE = "A test needs more datasets than one."
_NO_RESULTS_HINTS = {
    "auc": " In an active study, auc is for those given with --classifier.",
    "runstab": " runstab needs two runs.",
    "overlap": " overlap needs two runs.",
    "prevstab": " prevstab needs two iterations.",
    "finalstab": " finalstab needs two iterations.",
}


@dataclass(kw_only=True)
class SelectedRows(Rows):
    """The rows of a query on scores or curves, with the selection that they are of."""

    selection: Selection


def query_scores(selection: Selection, steps: Mapping[str, str], final: str) -> SelectedRows:
    """Run steps that read the selected scores as the table `chosen`, and note what is missing."""
    metric = selection.study.settings.get("metric")
    for name, value in (("metric", metric), ("summary", selection.summary_name)):
        if value:
            final = f"select *, {literal(value)} as {name}\nfrom (\n    {_indent(final)}\n)"
    return query_chosen(selection, Selection.scores_sql, steps, final, _ranking_notes)


def query_chosen(
    selection: Selection,
    source: Callable[[Selection], str],
    steps: Mapping[str, str],
    final: str,
    find_notes: Callable[[Selection], list[str]] | None = None,
) -> SelectedRows:
    """Run steps that read the query `source` as the table `chosen`. The notes are on its series.

    Scores that are not cached are computed in batches, but in one step by the SQL that is returned.
    """
    fill_table(selection.connection, "chosen", [source(replace(selection, is_batched=True))])
    rows = select(selection.connection, with_steps(steps, final))
    notes = [*selection.notes, *(find_notes or series_notes)(selection)]
    if not rows.records:
        has_chosen = bool(scalar(selection.connection, "select 1 from chosen"))
        notes.append(no_results_note(selection, has_chosen=has_chosen))
    sql = with_steps({"chosen": source(selection), **steps}, final)
    return SelectedRows(rows.columns, rows.records, notes, sql, selection=selection)


def with_steps(steps: Mapping[str, str], final: str) -> str:
    """One query, in which `steps` are the common table expressions of `final`."""
    named = [f"{name} as (\n    {_indent(sql)}\n)" for name, sql in steps.items()]
    return ("with " + ",\n\n".join(named) + "\n\n" if named else "") + final


def series_notes(selection: Selection) -> list[str]:
    """Notes on datasets that are unfinished, have fewer runs than planned, or lack a learner."""
    connection, study = selection.connection, selection.study
    _choose_series(selection)
    progress = select(
        connection,
        "select criterion, dataset, bool_or(is_ranked) as is_complete,"
        " max(runs) as runs, count(distinct split) filter (runs > 0) as splits"
        " from chosen_series group by all order by all",
    ).records
    splits = scalar(connection, f"select splits from studies where study = {literal(study.name)}")
    planned = {"runs": study.runs if study.kind == "active" else 0, "splits": splits}
    same = "runs" if splits == 1 else "splits and runs"
    notes = []
    for rows in group_by(progress, "criterion"):
        under = f" under {rows[0]['criterion']}" if len(study.criteria) > 1 else ""
        complete = [row for row in rows if row["is_complete"]]
        incomplete = [row["dataset"] for row in rows if not row["is_complete"]]
        # Two learners can be compared under one method, however far the others have got.
        if incomplete and not selection.is_learner_pair:
            cure = _finishing_advice(selection)
            if len(selection.rivals) > 2:
                cure = f" To rank only some methods, name them with --method.{cure}"
            notes.append(
                f"Not ranked{under}, until all methods have the same {same}: "
                f"{listing(incomplete)}. So N = {len(complete)}.{cure}"
            )
        for key, count in planned.items():
            if few := [f"{row['dataset']} ({row[key]})" for row in complete if row[key] < count]:
                notes.append(f"Fewer {key}{under} than the {count} planned: {listing(few)}.")
        if absent := sorted({*distinct(progress, "dataset")} - {*distinct(rows, "dataset")}):
            notes.append(f"Not run{under}: {listing(absent)}. So N = {len(complete)}.")
    return notes


def no_probability_notes(selection: Selection) -> list[str]:
    """Notes on the classifiers of a cv study that give no probabilities for a statistic."""
    if selection.study.kind != "cv":
        return []
    wanted = selection.statistics or KINDS["cv"].statistics
    statistics_by_methods = defaultdict(list)
    for name in (name for name in of_families("probabilities") if name in wanted):
        lacking = column(
            selection.connection,
            "select method from series left join cached_fold_scores using (series_id)"
            f" where runs > 0 and {selection.series_condition()} group by method"
            f" having count(*) filter (statistic = '{name}') = 0 order by method",
        )
        if lacking:
            statistics_by_methods[listing(lacking)].append(name)
    return [
        f"No {' or '.join(names)} without probabilities, so left out: {methods}."
        for methods, names in statistics_by_methods.items()
    ]


def no_results_note(selection: Selection, *, has_chosen: bool = False) -> str:
    """The note for a query that has no rows. If it `has_chosen` scores, the statistic exists."""
    names = selection.statistics
    hint = _NO_RESULTS_HINTS.get(names[0], "") if len(names) == 1 and not has_chosen else ""
    return f"The study {selection.study.name!r} has no finished results for this query.{hint}"


def empty_cells(connection: DuckDBPyConnection, condition: str) -> list[str]:
    """The cells that imported tables lack, each as `METHOD on DATASET`."""
    return column(
        connection,
        "select concat(method, ' on ', dataset, ' repetition ' || repetition, ' fold ' || fold)"
        f" from imported_cells() where score is null and {condition}"
        " order by dataset, method, repetition, fold",
    )


def _choose_series(selection: Selection) -> None:
    """Keep the selected series as the table `chosen_series`, since their view is slow to plan."""
    selected = f"from {selection.series_source} where {selection.series_condition()}"
    fill_table(selection.connection, "chosen_series", [selected])


def _ranking_notes(selection: Selection) -> list[str]:
    """Notes that name everything missing from a ranking of the table `chosen`, and give N."""
    if selection.study.kind == "scores":
        return _empty_cell_notes(selection)
    if selection.is_across_learners:
        _choose_series(selection)
        unranked = column(selection.connection, statement("unranked_learners"))
        return unranked + _unranked_method_notes(selection)
    if selection.is_learner_pair:
        return series_notes(selection)
    notes = series_notes(selection) + _seen_rows_notes(selection)
    notes += _unranked_method_notes(selection) + _undefined_notes(selection)
    return notes + no_probability_notes(selection)


def _seen_rows_notes(selection: Selection) -> list[str]:
    """A note on imported trees that were measured on a whole dataset, which may have grown them."""
    if selection.study.kind != "trees":
        return []
    whole = column(
        selection.connection,
        "select distinct dataset from chosen join datasets using (dataset)"
        " where not list_contains(suites, 'trees') order by dataset",
    )
    note = "Measured on all rows of {}. On rows that grew a tree, its error is too low."
    return [note.format(listing(whole))] if whole else []


def _finishing_advice(selection: Selection) -> str:
    study = selection.study
    return f" {finishing(selection.connection, study)}" if KINDS[study.kind].experiment else ""


def _unranked_method_notes(selection: Selection) -> list[str]:
    """Notes on methods or learners whose code has changed, or that are ranked on no dataset."""
    connection = selection.connection
    name = "criterion" if selection.is_across_learners else "method"
    source = "chosen" if selection.is_across_learners else "chosen_series"
    notes = stale_notes(connection, selection.study)
    if not (ranked := column(connection, f"select distinct method from {source} where is_ranked")):
        return notes
    unranked = (
        f"select {name} from chosen_series group by all having {name} not in {literal(ranked)}"
    )
    if selection.is_across_learners:  # a classifier may have finished, and yet have no regions
        unranked += f" and (max(runs) = 0 or {name} in (select method from chosen))"
    if behind := sorted(column(connection, unranked)):
        cure = _finishing_advice(selection)
        notes.append(f"Not ranked, with fewer runs than the others: {listing(behind)}.{cure}")
    return notes


def _empty_cell_notes(selection: Selection) -> list[str]:
    connection = selection.connection
    if not column(connection, "select 1 from chosen where not is_ranked limit 1"):
        return []
    cells = empty_cells(connection, selection.series_condition())
    complete = column(connection, "select distinct dataset from chosen where is_ranked")
    return [
        f"There is no score for {listing(cells)}. A dataset with an empty cell is not ranked, "
        f"so N = {len(complete)}."
    ]


def _undefined_notes(selection: Selection) -> list[str]:
    """Notes on finished datasets that lack a statistic, as runstab is lacking after one run."""
    return [
        f"{row['name']} is undefined on {listing(row['lacking'])}. So N = {row['datasets']}."
        for row in select(selection.connection, statement("undefined_statistics")).records
    ]


def _indent(sql: str) -> str:
    # A line break inside a quoted name is part of that name, and is left alone.
    return re.sub(r"'[^']*'|\n", lambda found: "\n    " if found[0] == "\n" else found[0], sql)
