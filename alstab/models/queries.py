"""Queries on a stored version of a model: its figures, rules, changes, nodes and history."""

import json
from dataclasses import dataclass, replace
from typing import Annotated

from duckdb import DuckDBPyConnection

from alstab.checks import as_list
from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.models.catalogue import StoredVersion, find_version, model_names
from alstab.models.options import Decision, ModelSettings
from alstab.queries import rules as tree_queries
from alstab.queries.parameters import SeriesFilter
from alstab.queries.rules import NO_DRIVERS, NODE_COLUMNS
from alstab.storage.sql import Record, Rows, literal, scalar, select, statement
from alstab.storage.studies import dataset_notes
from alstab.trees.conditions import Column, Columns, Region

EPSILON = 5.0  # at which the view `model_rules` counts a rule as recurring
NOT_MEASURED = (
    "How well it does is not measured, since rows that `suggest` chose are no sample of the table. "
    "To measure it, label a batch from `alstab suggest --sampler random`, and give that batch to "
    "`alstab evaluate`."
)
_IN_TIME = "version, last_time nulls first, period nulls first, evaluated_at, digest"
ModelName = Annotated[
    str | None,
    Flag("--model", "NAME", "A model, or a version such as NAME@2, if there are several."),
]


@dataclass(kw_only=True)
class CutoffRows(Rows):
    """A row for each threshold of risk. `model` is the model's row of the view `models`."""

    model: Record


@dataclass(kw_only=True)
class HistoryRows(Rows):
    """A row for each rule in each evaluation, with the model's own row and its evaluations."""

    model: Record
    evaluations: list[Record]


def cutoffs(connection: DuckDBPyConnection, model: ModelName = None) -> CutoffRows:
    """Show what flagging only the riskiest rules finds, for each place to cut.

    alstab query cutoffs --model late
    """
    require_risks(connection, stored := find_version(connection, model))
    rows = cutoffs_of(connection, stored)
    rows.notes += [] if rows.records else [NOT_MEASURED]
    return CutoffRows(**vars(rows), model=figures(connection, stored))


def classes(connection: DuckDBPyConnection, model: ModelName = None) -> Rows:
    """Show how well a model finds each class, and what it takes it for.

    alstab query classes --model parts
    """
    rows = select(
        connection,
        "select * exclude (model, version), model, version\nfrom model_classes\n"
        f"where {find_version(connection, model).condition}\norder by row_count, class",
    )
    return replace(rows, notes=[] if rows.records else [NOT_MEASURED])


def drivers(
    connection: DuckDBPyConnection, model: ModelName = None, *, series: SeriesFilter
) -> Rows:
    """Show which columns drive the outcome, in a model or in the trees of a study.

    alstab query drivers --model line
    """
    names_series = any(as_list(choice) for choice in vars(series).values())
    if model is not None and names_series:
        raise AlstabError("Pass either --model, or the flags that choose a study's trees.")
    if model is not None or (not names_series and model_names(connection)):
        return drivers_of(connection, find_version(connection, model))
    return tree_queries.study_drivers(connection, series)


def drivers_of(connection: DuckDBPyConnection, stored: StoredVersion) -> Rows:
    """Return a version's rows of the view `drivers`, the most important first."""
    own = f"from _model_series() where {stored.condition} and method = 'resample'"
    series_id = scalar(connection, f"select coalesce(any_value(series_id), -1) {own}")
    rows = select(
        connection,
        "select d.* exclude (study, dataset, criterion, method, split), m.target, m.positive\n"
        f"from series_drivers([{series_id}]) as d\njoin models as m using (model, version)\n"
        f"where {stored.condition}\norder by importance desc, attribute",
    )
    old = f"{stored.title} is from a release that kept no drivers. Update it, or fit it again."
    return replace(rows, notes=[] if rows.records else [old if series_id < 0 else NO_DRIVERS])


def baselines(connection: DuckDBPyConnection, stored: StoredVersion) -> list[Record]:
    """Return a version's rows of the view `model_baselines`."""
    sql = f"from model_baselines where {stored.condition} order by baseline desc"
    return select(connection, sql).records


def history(connection: DuckDBPyConnection, model: ModelName = None) -> HistoryRows:
    """Show how a model and its rules have fared in each evaluation.

    alstab query history --model late
    """
    stored = find_version(connection, model)
    rows = select(
        connection,
        "select h.*\nfrom model_history as h\n"
        "join (select model, version, digest, evaluated_at, last_time from model_evaluations)"
        " using (model, version, digest)\n"
        f"where {_up_to(stored)}\norder by {_IN_TIME}, rule",
    )
    if not rows.records:
        rows.notes.append(f"{stored.model} has no history yet. `alstab evaluate` starts one.")
    fitted, checks = figures(connection, stored), evaluations(connection, stored)
    return HistoryRows(**vars(rows), model=fitted, evaluations=checks)


def figures(connection: DuckDBPyConnection, stored: StoredVersion) -> Record:
    """Return a version's row of the view `models`."""
    return select(connection, f"from models where {stored.condition}").records[0]


def decision_of(model: Record) -> Decision | None:
    """Return the budget or cost in a row of the view `models`."""
    return ModelSettings.from_json(model["settings"]).decision


def is_risk_model(model: Record) -> bool:
    """Tell from a row of the view `models` whether the model is there to rank rows by risk."""
    return _ranks_by_risk(model["learner"], ModelSettings.from_json(model["settings"]))


def require_risks(connection: DuckDBPyConnection, stored: StoredVersion) -> None:
    """Raise AlstabError unless the version has risks by which rows could be flagged."""
    if stored.positive is None:
        raise AlstabError(
            f"{stored.title} has no positive class. Fit it again with --positive CLASS."
        )
    reaches = f"select count(reach) from stored_model_rules where {stored.condition}"
    if not scalar(connection, reaches):
        raise AlstabError(
            f"{stored.title} is from a release that kept no risks of unseen rows. Update it with "
            "new rows, or fit it again."
        )


def cutoffs_of(connection: DuckDBPyConnection, stored: StoredVersion) -> Rows:
    """Return a version's gain curve, riskiest first."""
    columns = 'risk, flagged, recall, "precision", lift, training_share, chosen, model, version'
    sql = f"select {columns}\nfrom model_cutoffs\nwhere {stored.condition}\norder by risk desc"
    return select(connection, sql)


def regions(
    connection: DuckDBPyConnection, stored: StoredVersion, *, ever: bool = False
) -> dict[int, Region]:
    """Map each rule to its region: those of the version, or all that the model has `ever` had."""
    mine = f"model = {literal(stored.model)}" if ever else stored.condition
    rows = select(connection, f"from _model_regions() where {mine}")
    return {row["rule"]: Region.of(row) for row in rows.records}


def rules(connection: DuckDBPyConnection, stored: StoredVersion) -> Rows:
    """Return a version's rows of the view `model_rules`."""
    sql = f"select * exclude (model, version) from model_rules\nwhere {stored.condition}"
    return _select_rules(connection, stored, sql)


def changes(connection: DuckDBPyConnection, stored: StoredVersion, since: int) -> Rows:
    """List the rules that a version has kept, added or dropped since an earlier one."""
    call = f"changed_rules({literal(stored.model)}, {since}, {stored.version})"
    return _select_rules(connection, stored, f"from {call}")


def evaluations(
    connection: DuckDBPyConnection, stored: StoredVersion, *, are_new: bool = False
) -> list[Record]:
    """List the evaluations up to this version in order of time, or those that `judge` just made.

    Each has the columns of the view `model_evaluations`, and lists the rules that are `weaker`.
    """
    sql = statement(
        "evaluations",
        mine=_up_to(stored),
        evaluations="new_evaluations" if are_new else "stored_model_evaluations",
        checks="_as_cached('new_checks')" if are_new else "cached_model_checks",
        order=_IN_TIME,
    )
    return select(connection, sql).records


def evaluated_rules(
    connection: DuckDBPyConnection,
    stored: StoredVersion,
    digest: str | None = None,
    alpha: float | None = None,
) -> Rows:
    """List each rule's verdict in the evaluations just made, or in the stored one with `digest`.

    A stored one is judged at its own level, unless `alpha` gives another.
    """
    sql = statement(
        "evaluated_rules",
        mine=stored.condition + (f" and digest = {literal(digest)}" if digest else ""),
        evaluations="stored_model_evaluations" if digest else "new_evaluations",
        checks="_checks('evaluation')" if digest else "new_checks",
        level=literal(alpha),
    )
    return _select_rules(connection, stored, sql, "risk_then", "period,")


def notes(connection: DuckDBPyConnection, stored: StoredVersion) -> list[str]:
    """List the notes that were stored with the batches that a version learnt from, each once."""
    by_batch = dataset_notes(connection, stored.batches)
    return list(dict.fromkeys(note for own in by_batch.values() for note in own))


def nodes(connection: DuckDBPyConnection, stored: StoredVersion) -> Rows:
    """List a version's nodes as `tree_nodes` does, with each leaf's `rule` and training rows."""
    more = ["risk", "flagged"] if _ranks_by_risk(stored.learner, stored.settings) else []
    leaves = select(
        connection,
        f"select tree_id, {', '.join(['rule', *(f'r.{name}' for name in more)])}, class,"
        " recurrence, accuracy, row_count as support, runs"
        " from model_rules as r join _model_regions() using (model, version, rule)"
        " join _model_series() using (model, version)"
        f" where {stored.condition} and method <> 'model' order by leaf",
    ).records
    tree_id, wording = leaves[0]["tree_id"], _columns(connection, stored)
    records = tree_queries.stored_nodes(connection, tree_id, leaves, wording)
    columns = [*NODE_COLUMNS, "rule", *more]
    return Rows(columns, [{name: row.get(name) for name in columns} for row in records])


def _ranks_by_risk(learner: str, settings: ModelSettings) -> bool:
    return bool(learner == "risk" or settings.is_risk or settings.decision)


def _up_to(stored: StoredVersion) -> str:
    return f"model = {literal(stored.model)} and version <= {stored.version}"


def _columns(connection: DuckDBPyConnection, stored: StoredVersion) -> Columns:
    """Describe a version's columns, for wording its tests."""
    columns = tree_queries.dataset_columns(connection, f"name = {literal(stored.batches[-1])}")
    formats = json.loads(stored.document)["reading"].get("columns", {})  # older batches do not say
    dates = {name for name, own in formats.items() if own.get("kind") == "date"}
    blank = stored.profile.has_unknown
    return [Column(name, values, name in dates, name in blank) for name, values, *_ in columns]


def _select_rules(
    connection: DuckDBPyConnection,
    stored: StoredVersion,
    sql: str,
    risk: str = "risk",
    first: str = "",
) -> Rows:
    """Run a query on rules, and give each row the key `when`: its conditions, worded for people.

    The riskiest rules come first; or else those of the positive class, and then of the rarest.
    """
    order = f"{risk} desc"
    if not _ranks_by_risk(stored.learner, stored.settings):
        order = (
            f"class is not distinct from {literal(stored.positive)} desc,\n"
            "    (select sum(row_count) from stored_model_trials"
            f" where {stored.condition} and actual = class), class"
        )
    rows = select(connection, f"{sql}\norder by {first} {order}, rule")
    by_rule, columns = regions(connection, stored, ever=True), _columns(connection, stored)
    texts = {rule: by_rule[rule].text(columns) for rule in {row["rule"] for row in rows.records}}
    for row in rows.records:
        row["when"] = texts[row["rule"]]
    return rows
