"""Finds what two warehouses hold under one name and cannot agree on."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from alstab.errors import listing
from alstab.kinds import KINDS
from alstab.registry import NO_LEARNER
from alstab.warehouse.rows import Connection, column, select
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.studies import Study

# What a unit is compared by: all that it found, less the ids, which differ between files.
_CONTENTS = {
    "stored_units": "label",
    "stored_trees": "iteration, labelled, added_examples, node_attributes, node_thresholds,"
    " node_sides,"
    " predicted, unrouted",
    "stored_folds": "scheme, repetition, fold, examples, predicted",
    "stored_trial_folds": "advantage, scheme, repetition, fold, tested, errors_a, errors_b",
}
_SPLIT = "classes, examples, actual, is_labelled, training_examples, spans"


def dataset_conflicts(connection: Connection) -> Iterator[str]:
    for pair in select(connection, statement("shared_datasets")).records:
        is_ours_fixed = pair["ours"] or pair["is_ours_used"]
        if not pair["is_same_data"]:
            yield f"the dataset {pair['name']!r} has other data"
        elif pair["ours"] != pair["theirs"] and is_ours_fixed and pair["is_theirs_used"]:
            ours, theirs = (listing(pair[side]) or "none" for side in ("ours", "theirs"))
            yield f"the dataset {pair['name']!r} has --positive {theirs} there and {ours} here"


def _with_defaults(study: Study) -> dict[str, Any]:
    """Return a study's settings, with the default for each that an older file lacks."""
    kind = KINDS[study.kind]
    usual = json.loads(json.dumps(asdict(kind.settings_type()))) if kind.settings else {}
    return usual | study.settings


def study_conflicts(connection: Connection, ours: Study, theirs: Study) -> Iterator[str]:
    here, there = ({"seed": study.seed} | _with_defaults(study) for study in (ours, theirs))
    if ours.kind != theirs.kind:
        here, there = {"kind": ours.kind}, {"kind": theirs.kind}
    for name in here | there:
        if here.get(name) != there.get(name):
            yield (
                f"the study {ours.name!r} has {name} = {there.get(name)} there and "
                f"{here.get(name)} here"
            )
    scores = "select * exclude (study_id) from {}stored_imported_scores where study_id = {}"
    a, b = scores.format("", ours.study_id), scores.format("other.", theirs.study_id)
    if ours.kind == theirs.kind and column(
        connection, f"({a} except {b}) union all ({b} except {a}) limit 1"
    ):
        yield f"the study {ours.name!r} has other imported scores"


def result_conflicts(connection: Connection) -> list[str]:
    """Find splits and units that both files have, and that differ."""

    def digests(prefix: str, key: str) -> str:
        rows = " union all ".join(
            f"select pairs.series_id, run, hash({content}) as digest from {prefix}{table} as t"
            f" join series_pairs as pairs on t.series_id = pairs.{key} and not pairs.is_new"
            for table, content in _CONTENTS.items()
        )
        return f"select series_id, run, sum(digest) as digest from ({rows}) group by all"

    return column(
        connection,
        statement(
            "unlike_results",
            ours=digests("", "series_id"),
            theirs=digests("other.", "other_id"),
            split=_SPLIT,
            no_learner=NO_LEARNER,
        ),
    )


def model_conflicts(connection: Connection) -> list[str]:
    """Find models of which neither file's versions are the first versions of the other's."""
    unlike = connection.execute(statement("unlike_versions")).fetchall()
    return [f"the model {model!r} has another version {version}" for model, version in unlike]
