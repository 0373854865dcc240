"""Finds what two warehouses hold under one name and cannot agree on."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from alstab.errors import listing
from alstab.kinds import KINDS
from alstab.registry import NO_LEARNER
from alstab.warehouse.rows import Connection, column, select
from alstab.warehouse.studies import Study

# What a unit is compared by: all that it found, less the ids, which differ between files.
_CONTENTS = {
    "stored_units": "label",
    "stored_trees": "iteration, labelled, added_examples, node_attributes, node_thresholds,"
    " predicted, unrouted",
    "stored_folds": "scheme, repetition, fold, examples, predicted",
    "stored_trial_folds": "advantage, scheme, repetition, fold, tested, errors_a, errors_b",
}
_SPLIT = "classes, examples, actual, is_labelled, training_examples, spans"


def dataset_conflicts(connection: Connection) -> Iterator[str]:
    for pair in select(
        connection,
        """
        select
            name,
            a.digest = b.digest as is_same_data,
            list_sort(a.positive) as ours,
            list_sort(b.positive) as theirs,
            a.dataset_id in (select dataset_id from stored_splits) as is_ours_used,
            b.dataset_id in (select dataset_id from other.stored_splits) as is_theirs_used
        from stored_datasets as a
        join other.stored_datasets as b using (name)
        order by name
        """,
    ).records:
        is_ours_fixed = pair["ours"] or pair["is_ours_used"]
        if not pair["is_same_data"]:
            yield f"the dataset {pair['name']!r} has other data"
        elif pair["ours"] != pair["theirs"] and is_ours_fixed and pair["is_theirs_used"]:
            ours, theirs = (listing(pair[side]) or "none" for side in ("ours", "theirs"))
            yield f"the dataset {pair['name']!r} has --positive {theirs} there and {ours} here"


def _with_defaults(study: Study) -> dict[str, Any]:
    """A setting that an older file lacks has its default."""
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
    """Splits and units that both have, and that differ. Needs the table `series_pairs`."""

    def digests(prefix: str, key: str) -> str:
        rows = " union all ".join(
            f"select pairs.series_id, run, hash({content}) as digest from {prefix}{table} as t"
            f" join series_pairs as pairs on t.series_id = pairs.{key} and not pairs.is_new"
            for table, content in _CONTENTS.items()
        )
        return f"select series_id, run, sum(digest) as digest from ({rows}) group by all"

    return column(
        connection,
        f"""
        with unlike as (
            select series_id
            from ({digests("", "series_id")}) as a
            join ({digests("other.", "other_id")}) as b using (series_id, run)
            where a.digest <> b.digest
            union
            select pairs.series_id
            from series_pairs as pairs
            join (select *, hash({_SPLIT}) as digest from stored_splits) as a
                using (study_id, dataset_id, split)
            join other.stored_series as s on s.series_id = pairs.other_id
            join (select *, hash({_SPLIT}) as digest from other.stored_splits) as b
                on b.study_id = s.study_id and b.dataset_id = s.dataset_id and b.split = s.split
            where a.digest <> b.digest
            union
            -- A user's learner, or a classifier, has changed under its name.
            select series_id
            from series_pairs as pairs
            semi join other.stored_units as u on u.series_id = pairs.other_id
            semi join (from stored_series semi join stored_units using (series_id)) as s
                on s.study_id = pairs.study_id and s.criterion = pairs.criterion
                and case
                    when s.method = pairs.method
                        then s.fingerprint is distinct from pairs.fingerprint
                    when s.criterion <> '{NO_LEARNER}'
                        then split_part(s.fingerprint, ' ', 1)
                            <> split_part(pairs.fingerprint, ' ', 1)
                end
            union
            -- A round of `suggest` has one sampler and one criterion.
            select pairs.series_id
            from series_pairs as pairs
            join stored_studies as y using (study_id)
            semi join stored_series using (study_id, dataset_id)
            where pairs.is_new and y.kind = 'suggest'
        )
        select concat(
            'the study ''', y.name, ''' has other results', ' on ' || d.name,
            ' for ', string_agg(distinct pairs.method, ', ' order by pairs.method)
        )
        from unlike
        join series_pairs as pairs using (series_id)
        join stored_studies as y using (study_id)
        left join stored_datasets as d using (dataset_id)
        group by y.name, d.name
        order by all
        """,
    )
