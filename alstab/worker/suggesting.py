"""Keeps the rounds of `suggest`: a study for each name, and a snapshot for each round."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from alstab.data.dataset import Dataset
from alstab.errors import AlstabError
from alstab.sampling.sampler import Sampler
from alstab.studies.labelling import Labelling
from alstab.studies.settings import SuggestSettings, as_stored
from alstab.text import counted
from alstab.trees.compiling import Array
from alstab.warehouse.datasets import find_dataset, load_dataset, store_dataset
from alstab.warehouse.literals import literal
from alstab.warehouse.ownership import remove_dataset
from alstab.warehouse.rows import Connection, Record, select
from alstab.warehouse.scoring import score_finished_series
from alstab.warehouse.studies import Study, all_studies, save_study
from alstab.worker.finished import store_series
from alstab.worker.request import fixed_part

KIND = "suggest"


class Suggestion(NamedTuple):
    rows: Array
    scores: Array
    rounds: list[Record]  # all so far, from the macro suggest_rounds
    notes: list[str]


def suggest(
    connection: Connection,
    table: Dataset,
    sampler: Sampler,
    criterion: str | None,
    batch: int,
    seed: int | None,
    asked: Mapping[str, Any],
) -> Suggestion:
    """Store the table as the next round under its name, unless it is the last one again."""
    name = f"{KIND}-{table.name}"
    stored = all_studies(connection).get(name)
    if stored and stored.kind != KIND:
        raise AlstabError(f"The study {name!r} is of the kind {stored.kind}. Use another --name.")
    settings, seed = fixed_part(KIND, asked, seed, stored, "--name NAME")
    rounds = _rounds(connection, name)
    again = rounds.pop() if rounds and _is_snapshot_of(connection, rounds[-1], table) else None
    number = again["round"] if again else rounds[-1]["round"] + 1 if rounds else 1
    snapshot = replace(table, name=f"{table.name}@{number}", suites=(KIND,))
    now = Labelling(snapshot, settings, criterion)
    if not len(now.pool) and not (rounds or again):
        raise AlstabError(
            f"Every row has a {table.target!r}, so there is none to suggest. Add the rows that "
            "you could label, with that column left empty."
        )
    rows, scores = now.pick(sampler, batch, seed)
    notes = [f"The table is as it was in round {number}, so this is that round again."] * bool(
        again
    )
    notes += _pool_notes(len(now.pool), batch, scores, sampler)
    if not again or (again["method"], again["criterion"]) != (sampler.name, now.criterion):
        study = stored or Study(name, KIND, (), runs=1, seed=seed, settings=as_stored(settings))
        notes += _store_round(connection, study, now, sampler.name, rounds, settings)
    return Suggestion(rows, scores, _rounds(connection, name), notes)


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


def _store_round(
    connection: Connection,
    study: Study,
    now: Labelling,
    method: str,
    earlier: list[Record],
    settings: SuggestSettings,
) -> list[str]:
    notes, previous, snapshot = [], None, now.problem.dataset
    if earlier:
        # Growing is deterministic, so the snapshot gives back the tree with all its weights.
        last = earlier[-1]
        previous = Labelling(load_dataset(connection, last["dataset"]), settings, last["criterion"])
        if not dict(previous.problem.dataset.attributes).keys() & dict(snapshot.attributes):
            raise AlstabError(
                f"This table has no attribute in common with the last round, {last['dataset']}. "
                "Keep its rounds apart with --name."
            )
        if previous.criterion != now.criterion:
            notes.append(
                f"The last tree was grown under {previous.criterion} and this one under "
                f"{now.criterion}, which alone may change the rules."
            )
    try:
        tables = now.tables(previous)
    except AlstabError as change:
        notes.append(f"{change} So this round's tree cannot be compared with the last.")
        tables = now.tables(None)
    if held := find_dataset(connection, snapshot.name):
        if KIND not in held["suites"]:
            raise AlstabError(f"There is already a dataset {snapshot.name!r}. Use another --name.")
        remove_dataset(connection, held["dataset_id"])
    store_dataset(connection, snapshot)
    widened = replace(
        study,
        methods=tuple(dict.fromkeys([*study.methods, method])),
        criteria=tuple(dict.fromkeys([*study.criteria, now.criterion])),
    )
    study_id = save_study(connection, widened)
    # The only labels are those that the tree was grown on, so its error would flatter it.
    store_series(
        connection, study_id, now.problem, method, now.criterion, [(None, tables)], has_labels=False
    )
    score_finished_series(connection)
    return notes
