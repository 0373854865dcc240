"""The learner against the trees that Quinlan's C4.5 Release 8 printed."""

import gzip
import json
from functools import cache

import numpy as np
import pandas as pd
import pytest

from alstab import C45Classifier
from support import SHARED, UCI, load, needs_shared

pytestmark = needs_shared


@cache
def table(file, target, ignore):
    dataset = load(UCI / file, target=target, drop=ignore).dataset
    columns = {}
    for attribute, cells in zip(dataset.attributes, dataset.cells.T, strict=True):
        if attribute.values is not None:
            codes = np.nan_to_num(cells, nan=-1).astype(int)
            cells = pd.Categorical.from_codes(codes, attribute.values)
        columns[attribute.name] = cells
    return pd.DataFrame(columns), np.array(dataset.classes)[dataset.labels]


def grow(case, prune):
    frame, labels = table(case["dataset"], case["class_column"], tuple(case["ignore"]))
    labels = labels[case["rows"]]
    if case["positive"]:
        labels = np.where(np.isin(labels, case["positive"]), "target", "rest")
    options = case["options"]
    learner = C45Classifier(
        gain_ratio=options["criterion"] == "gain_ratio",
        min_cases=options["min_cases"],
        confidence=options["confidence"],
        prune=prune,
    )
    return learner.fit(frame.iloc[case["rows"]], pd.Categorical(labels, case["classes"])).to_dict()


def is_same(ours, theirs):
    if "class" in theirs:
        return ours.get("class") == theirs["class"] and all(
            abs(ours[key] - theirs[key]) <= 0.001 + 0.0001 * theirs[key]
            for key in ("weight", "errors")
        )
    if ours.get("attribute") != theirs["attribute"]:
        return False
    if "threshold" in theirs:
        return ours["threshold"] == np.float32(theirs["threshold"]) and all(
            map(is_same, ours["children"], theirs["children"])
        )
    return list(ours["children"]) == list(theirs["children"]) and all(
        map(is_same, ours["children"].values(), theirs["children"].values())
    )


@cache
def cases(with_unknowns):
    def has_unknowns(case):
        frame, _ = table(case["dataset"], case["class_column"], tuple(case["ignore"]))
        return frame.iloc[case["rows"]].isna().any(axis=None)

    with gzip.open(SHARED / "c45" / "trees.jsonl.gz", "rt", encoding="utf-8") as lines:
        return [case for case in map(json.loads, lines) if has_unknowns(case) == with_unknowns]


def misses(with_unknowns, kind):
    return [
        case["id"]
        for case in cases(with_unknowns)
        if not is_same(grow(case, prune=kind == "pruned"), case[kind])
    ]


@pytest.mark.parametrize("kind", ["pruned", "unpruned"])
def test_every_tree_without_unknown_values_is_identical(kind):
    assert len(cases(False)) == 221
    assert misses(False, kind) == []


@pytest.mark.parametrize("kind", ["pruned", "unpruned"])
def test_nearly_every_tree_with_unknown_values_is_identical(kind):
    # The last bit of a sum of fractional weights depends on the order in which C4.5 holds cases.
    assert len(cases(True)) == 90
    assert len(misses(True, kind)) <= 4
