"""A model's figures, rules, changes and nodes. `model` is a row of `stored_models`."""

import json

from alstab.warehouse.literals import literal
from alstab.warehouse.models import is_version
from alstab.warehouse.queries.trees import NODE_COLUMNS, branch_texts
from alstab.warehouse.rows import Connection, Record, Rows, scalar, select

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


def rules(connection: Connection, model: Record) -> Rows:
    sql = f"select * exclude (model, version) from model_rules\nwhere {_mine(model)}\n"
    return select(connection, f"{sql}order by {_order(model)}, rule")


def changes(connection: Connection, model: Record, *, is_repeat: bool = False) -> Rows:
    """From the version before; or, for an update that `is_repeat`, from itself."""
    before = model["version"] - (not is_repeat)
    call = f"changed_rules({literal(model['model'])}, {before}, {model['version']})"
    return select(connection, f"from {call}\norder by {_order(model)}, rule")


def evaluations(connection: Connection, model: Record) -> list[Record]:
    """Its rows of the view `model_evaluations`, the latest last."""
    return select(
        connection, f"from model_evaluations where {_mine(model)} order by evaluated_at, digest"
    ).records


def evaluated_rules(connection: Connection, model: Record, digest: str, alpha: float) -> Rows:
    arguments = f"{literal(model['model'])}, {model['version']}, {literal(digest)}"
    call = f"evaluated_rules({arguments}, level := {literal(alpha)})"
    return select(connection, f"from {call}\norder by {_order(model)}, rule")


def nodes(connection: Connection, model: Record) -> Rows:
    """As `tree_nodes`, with each leaf's `rule`. `support` counts the rows that it learnt from."""
    document = json.loads(model["document"])
    values = {entry["name"]: entry["values"] for entry in document["attributes"]}
    by_rule = {rule["rule"]: rule for rule in rules(connection, model).records}
    runs = scalar(
        connection, f"select max(resample) from stored_model_regions where {_mine(model)}"
    )
    rows = Rows([*NODE_COLUMNS, "rule"], [])
    awaited: list[tuple[int, int | None, int, str | None]] = [(0, None, 0, None)]
    while awaited:
        index, parent, depth, branch = awaited.pop()
        node, place = document["nodes"][index], len(rows.records)
        record = dict.fromkeys(rows.columns)
        record.update(node=place, parent=parent, depth=depth, branch=branch)
        if "children" in node:
            record["attribute"] = node["attribute"]
            asked = str(node["threshold"]).removesuffix(".0") if "threshold" in node else None
            texts = branch_texts(node.get("value", asked), values[node["attribute"]])
            below = zip(node["children"], texts, strict=True)
            awaited += reversed([(child, place, depth + 1, text) for child, text in below])
        else:
            rule = by_rule[node["rule"]]
            record.update(
                {name: rule[name] for name in ("rule", "class", "recurrence", "accuracy")}
            )
            record.update(support=rule["row_count"], runs=runs)
        rows.records.append(record)
    return rows
