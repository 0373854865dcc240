"""A model's figures, rules, changes and nodes. `model` is a row of `stored_models`."""

import json
from dataclasses import replace
from typing import Annotated

from alstab.errors import AlstabError, listing
from alstab.flags import Flag
from alstab.trees.conditions import Column, Columns, Region
from alstab.trees.node_tests import NodeTest, written_test
from alstab.warehouse.queries.trees import NODE_COLUMNS, columns_of, node_records
from alstab.warehouse.rows import Connection, Record, Rows, scalar, select
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.studies import dataset_notes
from alstab.warehouse.storing.versions import find_model, is_version, model_names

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


def _mine(model: Record) -> str:
    return is_version(model["model"], model["version"])


def _order(model: Record, risk: str) -> str:
    """The positive class first, and then the rarest; or else the riskiest first."""
    if is_ranked(model):
        return f"{risk} desc"
    return (
        f"class is not distinct from {literal(model['positive'])} desc,\n    (select sum(row_count)"
        f" from stored_model_trials where {_mine(model)} and actual = class), class"
    )


def is_ranked(model: Record) -> bool:
    """Whether it is there for its risks. This takes a row of the view `models` too."""
    return (
        model["learner"] == "risk"
        or "is_risk" in json.loads(model["settings"])
        or bool(decision_of(model))
    )


def decision_of(model: Record) -> dict[str, float]:
    settings = json.loads(model["settings"])
    return {key: settings[key] for key in ("budget", "miss_cost") if key in settings}


def require_risks(connection: Connection, model: Record) -> None:
    name = f"{model['model']}@{model['version']}"
    if model["positive"] is None:
        raise AlstabError(f"{name} has no positive class. Fit it again with --positive CLASS.")
    if not scalar(
        connection, f"select count(reach) from stored_model_regions where {_mine(model)}"
    ):
        raise AlstabError(
            f"{name} is from a release that kept no risks of unseen rows. Update it with new rows, "
            "or fit it again."
        )


def cutoffs_of(connection: Connection, model: Record) -> Rows:
    columns = 'risk, flagged, recall, "precision", lift, training_share, chosen, model, version'
    return select(
        connection,
        f"select {columns}\nfrom model_cutoffs\nwhere {_mine(model)}\norder by risk desc",
    )


def cutoffs(connection: Connection, model: ModelName = None) -> Rows:
    """Show what flagging only the riskiest rules finds, for each place to cut.

    alstab query cutoffs --model late
    """
    require_risks(connection, found := chosen_model(connection, model))
    rows = cutoffs_of(connection, found)
    return replace(
        rows,
        notes=[] if rows.records else [NOT_MEASURED],
        attrs={"then": figures(connection, found)},
    )


def classes(connection: Connection, model: ModelName = None) -> Rows:
    """Show how well a model finds each class, and what it takes it for.

    alstab query classes --model parts
    """
    rows = select(
        connection,
        "select * exclude (model, version), model, version\nfrom model_classes\n"
        f"where {_mine(chosen_model(connection, model))}\norder by row_count, class",
    )
    return replace(rows, notes=[] if rows.records else [NOT_MEASURED])


def chosen_model(connection: Connection, name: str | None) -> Record:
    if name is None and len(known := model_names(connection)) > 1:
        raise AlstabError(f"Name a model with --model: {listing(known)}.")
    return find_model(connection, (known or [""])[0] if name is None else name)


def figures(connection: Connection, model: Record) -> Record:
    """Its row of the view `models`."""
    return select(connection, f"from models where {_mine(model)}").records[0]


def regions(connection: Connection, model: Record, *, ever: bool = False) -> dict[int, Region]:
    """By rule: the version's own, or all that the model has `ever` had."""
    mine = f"model = {literal(model['model'])}" if ever else _mine(model)
    rows = select(connection, f"from stored_model_regions where {mine} and resample = 0")
    return {row["rule"]: Region.of(row) for row in rows.records}


def _columns(connection: Connection, model: Record) -> Columns:
    columns = columns_of(connection, f"name = {literal(model['batches'][-1])}")
    habits = json.loads(model["document"])["reading"].get("columns", {})  # older batches do not say
    blanks = json.loads(model["profile"] or "{}").get("has_unknown", ())
    return [
        Column(name, values, habits.get(name, {}).get("kind") == "date", name in blanks)
        for name, values, *_ in columns
    ]


def _by_rule(
    connection: Connection, model: Record, sql: str, risk: str = "risk", first: str = ""
) -> Rows:
    """Rows in the order of their rules. Beside its columns each has `when`, its text for people."""
    rows = select(connection, f"{sql}\norder by {first} {_order(model, risk)}, rule")
    held, columns = regions(connection, model, ever=True), _columns(connection, model)
    texts = {rule: held[rule].text(columns) for rule in {row["rule"] for row in rows.records}}
    for row in rows.records:
        row["when"] = texts[row["rule"]]
    return rows


def rules(connection: Connection, model: Record) -> Rows:
    sql = f"select * exclude (model, version) from model_rules\nwhere {_mine(model)}"
    return _by_rule(connection, model, sql)


def changes(connection: Connection, model: Record, *, is_repeat: bool = False) -> Rows:
    """From the version before; or, for an update that `is_repeat`, from itself."""
    before = model["version"] - (not is_repeat)
    call = f"changed_rules({literal(model['model'])}, {before}, {model['version']})"
    return _by_rule(connection, model, f"from {call}")


def evaluations(connection: Connection, model: Record, *, tried: bool = False) -> list[Record]:
    """All up to this version in order of time, or else those that were just `tried`.

    Each has the columns of the view `model_evaluations`, and lists the rules that are `weaker`.
    """
    sql = statement(
        "evaluations",
        mine=f"model = {literal(model['model'])} and version <= {model['version']}",
        evaluations="tried" if tried else "stored_model_evaluations",
        checks="_as_cached('tried_checks')" if tried else "cached_model_checks",
        order=_IN_TIME,
    )
    return select(connection, sql).records


def evaluated_rules(
    connection: Connection, model: Record, digest: str | None = None, alpha: float | None = None
) -> Rows:
    """Of those just tried; or of a stored one, at its own level unless `alpha` is another."""
    sql = statement(
        "evaluated_rules",
        mine=_mine(model) + (f" and digest = {literal(digest)}" if digest else ""),
        evaluations="stored_model_evaluations" if digest else "tried",
        checks="_checks('evaluation')" if digest else "tried_checks",
        level=literal(alpha),
    )
    return _by_rule(connection, model, sql, "risk_then", "period,")


def notes(connection: Connection, model: Record) -> list[str]:
    """Those that were stored with the batches that it learnt from, each once."""
    by_batch = dataset_notes(connection, model["batches"])
    return list(dict.fromkeys(note for own in by_batch.values() for note in own))


def history(connection: Connection, model: ModelName = None) -> Rows:
    """Show how a model and its rules have fared in each evaluation.

    alstab query history --model late
    """
    found = chosen_model(connection, model)
    rows = select(
        connection,
        "select h.*\nfrom model_history as h\n"
        "join (select model, version, digest, evaluated_at, last_time from model_evaluations)"
        " using (model, version, digest)\n"
        f"where model = {literal(found['model'])} and version <= {found['version']}\n"
        f"order by {_IN_TIME}, rule",
    )
    if not rows.records:
        rows.notes.append(f"{found['model']} has no history yet. `alstab evaluate` starts one.")
    rows.attrs = {"then": figures(connection, found), "evaluations": evaluations(connection, found)}
    return rows


def nodes(connection: Connection, model: Record) -> Rows:
    """As `tree_nodes`, with each leaf's `rule`. `support` counts the rows that it learnt from."""
    written, columns = json.loads(model["document"])["nodes"], _columns(connection, model)
    places = {name: place for place, (name, *_) in enumerate(columns)}
    by_rule = {rule["rule"]: rule for rule in rules(connection, model).records}
    runs = scalar(
        connection, f"select max(resample) from stored_model_regions where {_mine(model)}"
    )
    preorder: list[NodeTest | Record | None] = []
    awaited = [0]
    while awaited:
        node = written[index] if (index := awaited.pop()) >= 0 else {}
        awaited += reversed(node.get("children", ()))
        if "children" in node:
            place = places[node["attribute"]]
            preorder.append(written_test(place, columns[place][1], node))
        elif rule := by_rule.get(node.get("rule")):
            figures = {name: rule[name] for name in ("rule", "class", "recurrence", "accuracy")}
            figures |= {name: rule[name] for name in ("risk", "flagged") if is_ranked(model)}
            preorder.append(figures | {"support": rule["row_count"], "runs": runs})
        else:
            preorder.append(None)
    records = [row | {"rule": row.get("rule")} for row in node_records(preorder, columns)]
    more = {"risk": None, "flagged": None} if is_ranked(model) else {}
    return Rows(
        [*NODE_COLUMNS, "rule", *more],
        [row | {name: row.get(name) for name in more} for row in records],
    )
