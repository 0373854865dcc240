"""Checks each model's document against its regions, its trials and its batches."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import Any

from alstab.trees.conditions import NO_CLASS
from alstab.warehouse.rows import Connection, Record, scalar, select
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.ownership import tables_with
from alstab.warehouse.storing.versions import is_version
from alstab.warehouse.upkeep.checking.problem import Problem, problems_of


def models(connection: Connection) -> Iterator[Problem]:
    orphans = (
        f"select model, 'has no version ' || version || ', but {table} has'"
        f" from (select distinct model, version from {table})"
        " anti join stored_models using (model, version)"
        for table in tables_with("model")
    )
    faults = " union all ".join([statement("model_gaps"), *orphans])
    yield from problems_of(
        connection,
        "select null::integer as series_id, concat('the model ', model, ' ', fault) as text"
        f" from ({faults})",
    )
    for model in select(connection, "from stored_models order by model, version").records:
        try:
            fault = _fault(connection, model)
        except (LookupError, TypeError, ValueError):
            fault = "has a document that cannot be read"
        if fault:
            yield Problem(f"{model['model']}@{model['version']} {fault}")


def _fault(connection: Connection, model: Record) -> str | None:
    mine, document = is_version(model["model"], model["version"]), json.loads(model["document"])
    leaves = _leaves(document["nodes"])
    regions = connection.execute(
        "select rule, class_code, thresholds from stored_model_regions"
        f" where {mine} and resample = 0"
    ).fetchall()
    if sorted(rule for rule, _, _ in regions) != sorted(leaves):
        return "has other rules than its document"
    for rule, code, thresholds in regions:
        leaf, on_path = leaves[rule]
        is_other = code != NO_CLASS and leaf["class"] != model["classes"][code]
        if is_other or not {*thresholds} <= {None, *on_path}:
            return f"has another rule {rule} than its document"
    tried = connection.execute(
        f"select rule, actual, sum(row_count) from stored_model_trials where {mine} group by all"
    ).fetchall()
    counted = Counter(
        {
            (rule, name): rows
            for rule, (leaf, _) in leaves.items()
            for name, rows in zip(model["classes"], leaf["rows"], strict=True)
        }
    )
    labelled = scalar(connection, statement("rows_learnt", mine=mine))
    is_alike = counted == Counter({(rule, name): rows for rule, name, rows in tried if rule})
    if not is_alike or sum(rows for _, _, rows in tried) != labelled:
        return "has figures from other rows than those that it learnt from"
    return None


def _leaves(nodes: list[Any]) -> dict[int, tuple[Any, frozenset[float]]]:
    """By rule: the leaf, and the thresholds on its path."""
    paths = {0: frozenset[float]()}
    for index, node in enumerate(nodes):
        own = {float(node["threshold"])} if "threshold" in node else set()
        paths.update(dict.fromkeys(node.get("children", ()), paths.get(index, frozenset()) | own))
    return {node["rule"]: (node, paths[at]) for at, node in enumerate(nodes) if "rule" in node}
