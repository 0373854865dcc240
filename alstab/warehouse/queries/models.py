"""A model's figures, rules, changes and nodes. `model` is a row of `stored_models`."""

import json

from alstab.trees.conditions import Columns, NodeTest, Region, written_test
from alstab.warehouse.queries.trees import NODE_COLUMNS, columns_of, node_records
from alstab.warehouse.rows import Connection, Record, Rows, scalar, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.versions import is_version

EPSILON = 5.0  # at which the view `model_rules` counts a rule as recurring


def _mine(model: Record) -> str:
    return is_version(model["model"], model["version"])


def _order(model: Record) -> str:
    """The positive class first, and then the rarest."""
    return (
        f"class is not distinct from {literal(model['positive'])} desc,\n    (select sum(row_count)"
        f" from stored_model_trials where {_mine(model)} and actual = class), class"
    )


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
    return [(name, own, habits.get(name, {}).get("kind") == "date") for name, own, _ in columns]


def _by_rule(connection: Connection, model: Record, sql: str) -> Rows:
    """Rows in the order of their rules. Beside its columns each has `when`, its text for people."""
    rows = select(connection, f"{sql}\norder by {_order(model)}, rule")
    held, columns = regions(connection, model, ever=True), _columns(connection, model)
    for row in rows.records:
        row["when"] = held[row["rule"]].text(columns)
    return rows


def rules(connection: Connection, model: Record) -> Rows:
    sql = f"select * exclude (model, version) from model_rules\nwhere {_mine(model)}"
    return _by_rule(connection, model, sql)


def changes(connection: Connection, model: Record, *, is_repeat: bool = False) -> Rows:
    """From the version before; or, for an update that `is_repeat`, from itself."""
    before = model["version"] - (not is_repeat)
    call = f"changed_rules({literal(model['model'])}, {before}, {model['version']})"
    return _by_rule(connection, model, f"from {call}")


def evaluations(connection: Connection, model: Record) -> list[Record]:
    """Its rows of the view `model_evaluations`, the latest last."""
    return select(
        connection, f"from model_evaluations where {_mine(model)} order by evaluated_at, digest"
    ).records


def evaluated_rules(connection: Connection, model: Record, digest: str, alpha: float) -> Rows:
    arguments = f"{literal(model['model'])}, {model['version']}, {literal(digest)}"
    call = f"evaluated_rules({arguments}, level := {literal(alpha)})"
    return _by_rule(connection, model, f"from {call}")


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
            preorder.append(figures | {"support": rule["row_count"], "runs": runs})
        else:
            preorder.append(None)
    records = [row | {"rule": row.get("rule")} for row in node_records(preorder, columns)]
    return Rows([*NODE_COLUMNS, "rule"], records)
