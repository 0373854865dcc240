"""Keeps the rounds of `suggest`: a study for each name, and a snapshot for each round."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from alstab import checks
from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.examining import examine
from alstab.data.loading import load
from alstab.data.options import Loading, Source
from alstab.errors import AlstabError, unknown_name
from alstab.learners.finding import find_learner
from alstab.learners.learner import Learner
from alstab.plugins.finding import origin_of
from alstab.plugins.loading import described
from alstab.registry import LEARNERS
from alstab.report.files import Destination, Output
from alstab.report.round_words import round_findings
from alstab.report.row_files import ENDINGS, write_rows
from alstab.sampling.sampler import Sampler
from alstab.sampling.samplers import find_sampler
from alstab.studies.labelling import Labelling, spread_out
from alstab.studies.problem import Problem
from alstab.studies.settings import SuggestSettings, as_stored
from alstab.terminal import Tell, busy
from alstab.text import counted
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import Portable
from alstab.warehouse.file.scratch import scratch
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, annotated, scalar, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.datasets import find_dataset, load_dataset, store_dataset
from alstab.warehouse.storing.inserts import insert_row, insert_table
from alstab.warehouse.storing.ownership import remove_dataset
from alstab.warehouse.storing.scoring import score_finished_series
from alstab.warehouse.storing.studies import Study, all_studies, save_study
from alstab.worker import kernels
from alstab.worker.request import fixed_part
from alstab.workflows.finished import store_series
from alstab.workflows.outputs import add_columns, own_rows
from alstab.workflows.picks import store_picks
from alstab.workflows.typed_labels import Typed, filled_in

KIND = "suggest"
_NO_TREE_YET = (
    "A tree needs labels of two classes, so this batch is spread over the whole table instead. "
    "That is the quickest way to meet a rare class."
)


class Suggestion(NamedTuple):
    rows: Array
    scores: Array
    rounds: list[Record]  # all so far, from the macro suggest_rounds
    notes: list[str]


def study_name(table: str) -> str:
    return f"{KIND}-{table}"


def remembered(store: Store, table: str, must_exist: bool = False) -> list[Typed]:
    """The labels that earlier rounds took from batches."""
    if not store.path.exists() and not must_exist:
        return []
    with store.read() as connection:
        studies = all_studies(connection)
        if study_name(table) not in studies and must_exist:
            names = (
                name.removeprefix(study_name("")) for name, s in studies.items() if s.kind == KIND
            )
            raise unknown_name("table with rounds of `suggest` called", table, names)
        rows = connection.execute(
            "select row_number, cells, label from stored_typed_labels join stored_studies"
            f" using (study_id) where name = {literal(study_name(table))} order by all"
        ).fetchall()
    return [Typed(number, json.loads(cells), label) for number, cells, label in rows]


def suggest(
    store: Store,
    source: Source,
    loading: Loading,
    settings: Mapping[str, Any],
    batch: int,
    output: Destination | None,
    labels: Any,
    sampler: Any,
    learners: list[Any],
    seed: int | None,
    tell: Tell,
) -> pd.DataFrame:
    loading = replace(loading, keep_unlabelled=True)
    checks.whole("batch", batch, 1)
    sampler, learner = find_sampler(sampler), find_learner(learners) if learners else None
    file = None if output is None else Output(store, output, ENDINGS)
    with busy("Reading the table"):
        own = load(source, loading)
    loaded, typed = filled_in(own, remembered(store, own.dataset.name), labels, loading)
    loaded = examine(loaded, loading)
    table = loaded.dataset
    kernels.load(["entropy", learner.name if learner else "stable"], tell)
    with busy("Growing the trees"), store.write(create=True) as connection:
        result = _next_round(connection, table, typed, sampler, learner, int(batch), seed, settings)
    picked = own_rows(source, loaded.table, result.rows)
    add_columns(
        picked, {"row": loaded.table.row_numbers[result.rows], "score": result.scores}, at=0
    )
    if file:
        write_rows(file, picked)
    return annotated(
        picked,
        [*loaded.notes, *result.notes],
        summary={table.name: loaded.summary},
        target=table.target,
        typed_labels=len(typed),
        rounds=result.rounds,
        findings=list(round_findings(result.rounds)) if result.rounds else [],
    )


def _next_round(
    connection: Connection,
    table: Dataset,
    typed: Sequence[Typed],
    sampler: Sampler,
    learner: Learner | None,
    batch: int,
    seed: int | None,
    asked: Mapping[str, Any],
) -> Suggestion:
    """Store the table as the next round under its name, unless it is the last one again."""
    name = study_name(table.name)
    stored = all_studies(connection).get(name)
    if stored and stored.kind != KIND:
        raise AlstabError(f"The study {name!r} is of the kind {stored.kind}. Use another --name.")
    settings, seed = fixed_part(KIND, asked, seed, stored, "--name NAME")
    study = stored or Study(name, KIND, (), runs=1, seed=seed, settings=as_stored(settings))
    rounds = _rounds(connection, name)
    if (table.labels != UNLABELLED).all() and not (rounds or typed):
        raise AlstabError(
            f"Every row has a {table.target!r}, so there is none to suggest. Add the rows that "
            "you could label, with that column left empty."
        )
    study = replace(study, study_id=save_study(connection, study))
    if typed:
        _remember(connection, study, typed)
    if len(Problem.whole(table).classes) < 2:
        rows, scores = spread_out(table, batch, seed)
        store_picks(connection, study.study_id, table, rows)
        return Suggestion(rows, scores, [], [_NO_TREE_YET])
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
    return Suggestion(rows, scores, _rounds(connection, name), notes)


def _remember(connection: Connection, study: Study, typed: Sequence[Typed]) -> None:
    connection.execute(f"delete from stored_typed_labels where study_id = {study.study_id}")
    rows = [one._asdict() | {"cells": json.dumps(one.cells)} for one in typed]
    owner = {"study_id": str(study.study_id)}
    insert_table(connection, "stored_typed_labels", pa.Table.from_pylist(rows), owner)


def _tree_of(
    connection: Connection, entry: Record, settings: SuggestSettings, seed: int
) -> Portable:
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
    held = find_dataset(connection, entry["dataset"]) or {}
    return (held["digest"], tuple(held["positive"])) == (table.digest, table.positive)


def _store_round(connection: Connection, study: Study, now: Labelling, method: str) -> int:
    snapshot, learner = now.problem.dataset, now.learner.name
    document = pa.table({"document": [json.dumps(to_document(now.portable()))]})
    tables = now.tables() | {"documents": document}
    if held := find_dataset(connection, snapshot.name):
        if KIND not in held["suites"]:
            raise AlstabError(f"There is already a dataset {snapshot.name!r}. Use another --name.")
        remove_dataset(connection, held["dataset_id"])
    store_dataset(connection, snapshot)
    widened = replace(
        study,
        methods=tuple(dict.fromkeys([*study.methods, method])),
        criteria=tuple(dict.fromkeys([*study.criteria, learner])),
    )
    study_id = save_study(connection, widened)
    # The only labels are those that the tree was grown on, so its error would flatter it.
    series_id = store_series(
        connection, study_id, now.problem, method, learner, [(None, tables)], has_labels=False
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
    """Settling is judged by the tree that `fit` would keep, which is not the one that chooses."""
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
