"""`suggest`: chooses rows to label. A table's rounds are a study, with a snapshot for each."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.examining import examine
from alstab.data.loading import load
from alstab.data.options import Loading, Source
from alstab.errors import AlstabError
from alstab.learners.finding import find_learner
from alstab.learners.learner import Learner
from alstab.plugins.finding import origin_of
from alstab.plugins.loading import described
from alstab.registry import LEARNERS
from alstab.report.files import Output
from alstab.report.round_words import round_findings
from alstab.report.row_files import ENDINGS, write_rows
from alstab.sampling.sampler import Sampler
from alstab.sampling.samplers import find_sampler
from alstab.studies.labelling import Labelling, spread_out
from alstab.studies.options import SuggestOptions
from alstab.studies.problem import Problem
from alstab.studies.settings import SuggestSettings, as_stored
from alstab.terminal import Tell, busy
from alstab.text import counted
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import Portable
from alstab.warehouse.file.scratch import scratch
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, scalar, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.datasets import find_dataset, load_dataset, store_dataset
from alstab.warehouse.storing.inserts import insert_row
from alstab.warehouse.storing.ownership import remove_dataset
from alstab.warehouse.storing.scoring import score_finished_series
from alstab.warehouse.storing.studies import Study, all_studies, save_study
from alstab.worker import kernels
from alstab.worker.request import fixed_part
from alstab.workflows.importing import store_measured
from alstab.workflows.labels import (
    STUDY_PREFIX,
    TypedLabel,
    fill_in_labels,
    store_labels,
    store_picks,
    stored_labels,
)
from alstab.workflows.outputs import add_columns, own_rows

KIND = "suggest"
_NO_TREE_YET = (
    "A tree needs labels of two classes, so this batch is spread over the whole table instead. "
    "That is the quickest way to meet a rare class."
)


@dataclass(frozen=True)
class SuggestResult:
    """The answer of `suggest`."""

    rows: pd.DataFrame  # the rows to label, most wanted first
    table: str  # the name under which its rounds are kept
    target: str
    typed_labels: int  # how many labels came from batches, and not from the table
    rounds: list[Record]  # all so far, from the macro suggest_rounds
    summary: list[str]  # what was read
    notes: list[str]
    findings: list[str]  # how far the tree has settled


class _Batch(NamedTuple):
    rows: Array
    scores: Array
    rounds: list[Record]
    notes: list[str]


def suggest(
    store: Store,
    source: Source,
    loading: Loading,
    options: SuggestOptions,
    settings: Mapping[str, Any],
    tell: Tell = None,
) -> SuggestResult:
    """Grow a tree on the rows labelled so far, store it as a round, and choose the next rows."""
    loading = replace(loading, keep_unlabelled=True)
    named = [one for one in (options.learner, options.criterion) if one is not None]
    sampler, learner = find_sampler(options.sampler), find_learner(named) if named else None
    file = None if options.output is None else Output(store, options.output, ENDINGS)
    with busy("Reading the table"):
        own = load(source, loading)
    earlier = stored_labels(store, own.dataset.name)
    loaded, typed = fill_in_labels(own, earlier, options.labels, loading)
    loaded = examine(loaded, loading)
    table = loaded.dataset
    kernels.load(["entropy", learner.name if learner else "stable"], tell)
    with busy("Growing the trees"), store.write(create=True) as connection:
        batch = _next_round(connection, table, typed, sampler, learner, options, settings)
    rows = own_rows(source, loaded.table, batch.rows)
    add_columns(rows, {"row": loaded.table.row_numbers[batch.rows], "score": batch.scores}, at=0)
    if file:
        write_rows(file, rows)
    return SuggestResult(
        rows=rows,
        table=table.name,
        target=table.target,
        typed_labels=len(typed),
        rounds=batch.rounds,
        summary=loaded.summary,
        notes=[*loaded.notes, *batch.notes],
        findings=list(round_findings(batch.rounds)) if batch.rounds else [],
    )


def _next_round(
    connection: Connection,
    table: Dataset,
    typed: Sequence[TypedLabel],
    sampler: Sampler,
    learner: Learner | None,
    options: SuggestOptions,
    asked: Mapping[str, Any],
) -> _Batch:
    """Store the table as the next round under its name, unless it is the last one again."""
    name, batch = STUDY_PREFIX + table.name, int(options.batch)
    stored = all_studies(connection).get(name)
    if stored and stored.kind != KIND:
        raise AlstabError(f"The study {name!r} is of the kind {stored.kind}. Use another --name.")
    settings, seed = fixed_part(KIND, asked, options.seed, stored, "--name NAME")
    study = stored or Study(name, KIND, (), runs=1, seed=seed, settings=as_stored(settings))
    rounds = _rounds(connection, name)
    if (table.labels != UNLABELLED).all() and not (rounds or typed):
        raise AlstabError(
            f"Every row has a {table.target!r}, so there is none to suggest. Add the rows that "
            "you could label, with that column left empty."
        )
    study = replace(study, study_id=save_study(connection, study))
    if typed:
        store_labels(connection, study.study_id, typed)
    if len(Problem.whole(table).classes) < 2:
        rows, scores = spread_out(table, batch, seed)
        store_picks(connection, study.study_id, table, rows)
        return _Batch(rows, scores, [], [_NO_TREE_YET])
    again = rounds.pop() if rounds and _is_snapshot_of(connection, rounds[-1], table) else None
    number = again["round"] if again else rounds[-1]["round"] + 1 if rounds else 1
    snapshot = replace(table, name=f"{table.name}@{number}", suites=(KIND,))
    earlier = _tree_of(connection, rounds[-1], settings, seed) if rounds else None
    if earlier and not dict(earlier.attributes).keys() & dict(table.attributes):
        raise AlstabError(
            f"This table has no column in common with the last round, {rounds[-1]['dataset']}. "
            "Keep its rounds apart with --name."
        )
    now = Labelling(snapshot, settings, learner, seed, earlier)
    try:
        rows, scores = now.pick(sampler, batch, number)
    except Exception as error:
        if origin_of(sampler).is_built_in or isinstance(error, AlstabError | MemoryError):
            raise
        raise AlstabError(f"The sampler {sampler.name!r} raised {described(error)}") from error
    if origin_of(sampler).source != "random":
        store_picks(connection, study.study_id, table, rows)
    notes = _pool_notes(len(now.pool), batch, scores, sampler)
    if again:
        notes.insert(0, f"The table is as it was in round {number}, so this is that round again.")
    if not again or (again["method"], again["criterion"]) != (sampler.name, now.learner.name):
        if rounds and rounds[-1]["criterion"] != now.learner.name:
            notes.append(
                f"The last tree was grown under {rounds[-1]['criterion']} and this one under "
                f"{now.learner.name}, which alone may change the rules."
            )
        notes += now.notes
        series_id = _store_round(connection, study, now, sampler.name)
        if learner is None:
            _store_kept_tree(connection, series_id, study, snapshot, settings, rounds[-1:])
    return _Batch(rows, scores, _rounds(connection, name), notes)


def _tree_of(
    connection: Connection, entry: Record, settings: SuggestSettings, seed: int
) -> Portable:
    """Load the tree of an earlier round."""
    document = scalar(
        connection,
        "select document from stored_documents join stored_trees using (series_id, run)"
        f" where tree_id = {entry['tree_id']}",
    )
    if document:
        return from_document(json.loads(document))
    # Format 0001 kept no weights, but had only C4.5, which grows the same tree again.
    learner = find_learner(entry["criterion"] if entry["criterion"] in LEARNERS else "entropy")
    return Labelling(load_dataset(connection, entry["dataset"]), settings, learner, seed).portable()


def _pool_notes(pool: int, batch: int, scores: Array, sampler: Sampler) -> list[str]:
    if pool == 0:
        return ["Every row has its label now, so there is none left to suggest."]
    if pool < batch:
        return [f"The pool has only {counted(pool, 'row')} left."]
    if sampler.name != "random" and not scores.any():
        return ["The trees are sure of every row in the pool, so this batch is a random one."]
    return []


def _rounds(connection: Connection, study: str) -> list[Record]:
    return select(connection, f"from suggest_rounds({literal(study)}) order by round").records


def _is_snapshot_of(connection: Connection, entry: Record, table: Dataset) -> bool:
    stored = find_dataset(connection, entry["dataset"]) or {}
    return (stored["digest"], tuple(stored["positive"])) == (table.digest, table.positive)


def _store_round(connection: Connection, study: Study, now: Labelling, method: str) -> int:
    """Store a round's snapshot and trees, and return the id of their series."""
    snapshot, learner = now.problem.dataset, now.learner.name
    document = pa.table({"document": [json.dumps(to_document(now.portable()))]})
    tables = now.tables() | {"documents": document}
    if stored := find_dataset(connection, snapshot.name):
        if KIND not in stored["suites"]:
            raise AlstabError(f"There is already a dataset {snapshot.name!r}. Use another --name.")
        remove_dataset(connection, stored["dataset_id"])
    store_dataset(connection, snapshot)
    widened = replace(
        study,
        methods=tuple(dict.fromkeys([*study.methods, method])),
        criteria=tuple(dict.fromkeys([*study.criteria, learner])),
    )
    study_id = save_study(connection, widened)
    # The only labels are those that the tree was grown on, so its error would be optimistic.
    series_id = store_measured(
        connection, study_id, now.problem, method, learner, [tables], has_labels=False
    )
    score_finished_series(connection)
    return series_id


def _store_kept_tree(
    connection: Connection,
    series_id: int,
    study: Study,
    snapshot: Dataset,
    settings: SuggestSettings,
    last: Sequence[Record],
) -> None:
    """Grow the tree that `fit` would keep, by which settling is judged, and store its figures."""
    grow = partial(
        Labelling,
        settings=settings,
        learner=find_learner("stable"),
        seed=study.seed or 0,
        as_model=True,
    )
    earlier = None
    for entry in last:
        stored = connection.execute(
            "select document from stored_kept_trees join stored_trees using (series_id, run)"
            f" where tree_id = {entry['tree_id']}"
        ).fetchone()
        if stored:
            earlier = from_document(json.loads(stored[0]))
        else:
            earlier = grow(load_dataset(connection, entry["dataset"])).portable()
    kept = grow(snapshot, earlier=earlier)
    with scratch() as empty:
        _store_round(empty, replace(study, study_id=0), kept, "fit")
        [figures] = _rounds(empty, study.name)
    facts = {
        "leaves": figures["leaves"],
        "prevstab": figures["prevstab_5"],
        "kappa": figures["kept_kappa"],
    }
    document = json.dumps(to_document(kept.portable()))
    insert_row(
        connection, "stored_kept_trees", series_id=series_id, run=1, document=document, **facts
    )
