"""`suggest`: chooses rows to label. A table's rounds are a study, with a snapshot for each."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection
from scipy.stats import rankdata

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Attribute, Dataset
from alstab.data.diagnostics import examine
from alstab.data.load import load
from alstab.data.options import Loading, Source
from alstab.errors import AlstabError
from alstab.kernels.committees import kernel_seed
from alstab.learners import precompile
from alstab.learners.builtin import default_c45, find_learner
from alstab.learners.learner import Learner, make_committee_grower, make_grower
from alstab.plugins import describe_error, origin_of, settings_for
from alstab.queries.rules import tolerance_text
from alstab.registry import LEARNERS
from alstab.storage.datasets import find_dataset, load_dataset, store_dataset
from alstab.storage.migrate import scratch_warehouse
from alstab.storage.output_files import OutputFile
from alstab.storage.scores import score_finished_series
from alstab.storage.spreadsheets import ROW_ENDINGS, add_columns, input_rows, write_rows
from alstab.storage.sql import Record, literal, scalar, select
from alstab.storage.store import Store
from alstab.storage.studies import Study, all_studies, remove_dataset, save_study
from alstab.storage.write import insert_row
from alstab.studies.artifacts import Artifacts, Step, tree_tables
from alstab.studies.imported import store_measured
from alstab.studies.labels import (
    STUDY_PREFIX,
    TypedLabel,
    fill_in_labels,
    store_labels,
    store_picks,
    stored_labels,
)
from alstab.studies.options import SuggestOptions, SuggestSettings, as_stored
from alstab.studies.problem import Problem, random_stream
from alstab.studies.samplers import Round, Sampler, choose_batch, find_sampler
from alstab.studies.scope import fixed_settings
from alstab.terminal import Tell, busy
from alstab.text import counted, share, told_apart
from alstab.trees.coding import CodedTable
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import Portable, attribute_key, class_codes, reencode, to_portable
from alstab.trees.tree import Tree

_MAX_LABELLED_COMPARED = 200


class LabellingRound:
    """One round of labelling: the tree on the rows labelled so far, and the rows to label next.

    `earlier` is the last round's tree. `as_model` grows the very tree that `fit` would.
    """

    def __init__(
        self,
        dataset: Dataset,
        settings: SuggestSettings,
        learner: Learner | None,
        seed: int,
        earlier: Portable | None = None,
        *,
        as_model: bool = False,
    ) -> None:
        self.problem = problem = Problem.whole(dataset)
        self.learner = learner or default_c45(len(problem.classes))
        self.labelled = np.flatnonzero(problem.labels != UNLABELLED)
        self.pool = np.flatnonzero(problem.labels == UNLABELLED)
        self.notes: list[str] = []
        self._settings, self._seed = settings, seed
        self._earlier = self._recode_earlier(earlier) if earlier else None
        rng = (
            random_stream(seed, "model")
            if as_model
            else random_stream(seed, "learner", len(self.labelled))
        )
        tree_seed = kernel_seed(rng)
        grower = make_grower(self.learner, problem.table, settings)
        previous = self._earlier and self._earlier.model
        self._tree = grower.fit(self.labelled, pool=self.pool, previous=previous, seed=tree_seed)
        committee = (
            None if as_model else make_committee_grower(self.learner, problem.table, settings)
        )
        self._committee = committee or grower
        self._sampler_tree = (
            committee.fit(self.labelled, seed=tree_seed) if committee else self._tree
        )

    def pick(self, sampler: Sampler, count: int, iteration: int = 1) -> tuple[Array, Array]:
        """Return up to `count` rows of the pool, most wanted first, and their scores."""

        def pick_from(pool: Array) -> tuple[Array, Array]:
            state = Round(
                self._committee,
                self.problem.cells,
                self.labelled,
                pool,
                self._sampler_tree,
                settings_for(sampler, self._settings).committee,
                random_stream(self._seed, "suggest", sampler.name, len(self.labelled)),
                self.problem.splitter,
                batch_size=count,
                iteration=iteration,
            )
            chosen, scores = choose_batch(sampler, state, count)
            return pool[chosen], scores

        if not len(self.pool):
            return self.pool, np.empty(0)
        return _distinct_first(self.problem.cells, self.pool, pick_from)

    def tables(self) -> Artifacts:
        """Return the tables of the last round's tree and this one's, both on all of this table."""
        trees = [self._earlier, Step(self._tree, len(self.labelled), self.labelled)]
        return tree_tables(self.problem, self.problem.examples, list(filter(None, trees)))

    def portable(self) -> Portable:
        """Return this round's tree."""
        return to_portable(self._tree, self.problem.table, len(self.labelled))

    def _recode_earlier(self, earlier: Portable) -> Step[Tree] | None:
        """Return the last round's tree on this table, or None with a note if it does not fit."""
        table = self.problem.table
        try:
            tree = reencode(earlier, table)
        except AlstabError as change:
            self.notes.append(f"{change} So this round's tree cannot be compared with the last.")
            return None
        # On its own attributes, where a value that this table has lost keeps its branch.
        cells = _cells_as(earlier.attributes, table)
        own_classes = earlier.predict(cells, earlier.stops(cells))
        predicted = class_codes(earlier, table.classes)[own_classes]
        return Step(tree, earlier.labelled, np.empty(0, dtype=np.intp), predicted)


def _cells_as(attributes: Sequence[Attribute], table: CodedTable) -> Array:
    """Return a table's cells under earlier `attributes`. What those lack is unknown."""
    places = {attribute_key(attribute): place for place, attribute in enumerate(table.attributes)}
    cells = np.full((len(table.cells), len(attributes)), np.nan)
    for position, attribute in enumerate(attributes):
        if (place := places.get(attribute_key(attribute))) is None:
            continue
        column = table.cells[:, place]
        if attribute.values is not None:
            codes = {value: code for code, value in enumerate(attribute.values)}
            theirs = [codes.get(value, np.nan) for value in table.attributes[place].values or ()]
            column = np.array([*theirs, np.nan])[np.nan_to_num(column, nan=-1).astype(np.intp)]
        cells[:, position] = column
    return cells


def _distinct_first(
    cells: Array, pool: Array, pick: Callable[[Array], tuple[Array, Array]]
) -> tuple[Array, Array]:
    """Pick rows with `pick`, but take a duplicate of a picked row only to fill the batch."""
    rows, scores = pick(pool)
    if not pd.DataFrame(cells[rows]).duplicated().any():
        return rows, scores
    distinct, own_scores = pick(pool[~pd.DataFrame(cells[pool]).duplicated().to_numpy()])
    is_spare = ~np.isin(rows, distinct)
    return (
        np.concatenate([distinct, rows[is_spare]])[: len(rows)],
        np.concatenate([own_scores, scores[is_spare]])[: len(rows)],
    )


def _farthest_first(dataset: Dataset, count: int, seed: int) -> tuple[Array, Array]:
    """Pick unlabelled rows by farthest-first traversal, for when no two classes are known yet.

    Return the rows and their scores. A score is the distance, from 0 to 1, to the nearest row that
    is labelled or was picked before.
    """
    is_nominal = np.array([attribute.values is not None for attribute in dataset.attributes])
    ranks = np.nan_to_num(
        rankdata(dataset.cells, axis=0, nan_policy="omit") / len(dataset), nan=0.5
    )
    points = np.where(is_nominal, np.nan_to_num(dataset.cells, nan=-1), ranks).astype(np.float32)
    rng = random_stream(seed, "spread")
    pool = rng.permutation(np.flatnonzero(dataset.labels == UNLABELLED))
    candidates, gaps = points[pool], np.ones(len(pool))

    def move_away_from(point: Array) -> None:
        # Two nominal values are 1 apart, however their codes differ.
        np.minimum(gaps, np.abs(candidates - point).clip(max=1).mean(axis=1), out=gaps)

    for row in rng.permutation(np.flatnonzero(dataset.labels != UNLABELLED))[
        :_MAX_LABELLED_COMPARED
    ]:
        move_away_from(points[row])
    chosen, scores = [], []
    for _ in range(min(count, len(pool))):
        chosen.append(farthest := int(gaps.argmax()))
        scores.append(gaps[farthest])
        move_away_from(candidates[farthest])
        gaps[farthest] = -1
    return pool[chosen], np.round(scores, 6)


# Rules of thumb for the wording alone: the figures are always given beside it.
_SETTLED = 0.9
_KEPT = "The tree that `fit` would keep"
_ROUNDS_TO_SETTLE, _LABELS_TO_SETTLE, _GROWTH_TO_SETTLE = 3, 20, 0.25


def round_findings(rounds: Sequence[Record]) -> Iterator[str]:
    """Describe the latest round, from the rows of the macro `suggest_rounds`."""
    last = rounds[-1]
    leaves, rows = counted(last["leaves"], "leaf", "leaves"), counted(last["labelled"], "label")
    yield f"Round {last['round']}: tree {last['tree_id']} has {leaves}, from {rows}."
    if last["agreement"] is None:
        yield "Label the rows and run this again, to see whether the tree has settled."
        return
    if last["prevstab_5"] is not None:
        left_out = f", leaving out {last['left_out']:,} that meet an unknown value"
        yield (
            f"{share(last['prevstab_5'])} of the rows are under the same rule as in the last "
            f"round, with {tolerance_text(5)}{left_out if last['left_out'] else ''}."
        )
    yield f"{share(last['agreement'])} get the same class."
    history = [entry["prevstab_5"] for entry in rounds if entry["prevstab_5"] is not None][-10:]
    if len(history) > 1:
        yield f"Same rule, round by round: {', '.join(told_apart(_SETTLED, *history)[1:])}."
    yield _on_settling(rounds)


def _on_settling(rounds: Sequence[Record]) -> str:
    if rounds[-1]["labelled"] <= rounds[-2]["labelled"]:
        return "There are no more labels than in the last round, so this says little of settling."
    if rounds[-1]["kept_leaves"] == 1:
        return f"{_KEPT} is a single leaf: it has found no rule yet. Keep labelling."
    start = len(rounds) - 1
    while _is_steady(rounds[start]) and start > 0:
        start -= 1
    steady, added = len(rounds) - 1 - start, rounds[-1]["labelled"] - rounds[start]["labelled"]
    wanted = max(_LABELS_TO_SETTLE, round(_GROWTH_TO_SETTLE * rounds[start]["labelled"]))
    if steady >= _ROUNDS_TO_SETTLE and added >= wanted:
        return f"{_KEPT} has settled: {added:,} labels in {steady} rounds have hardly changed it."
    if steady:
        return (
            f"{_KEPT} hardly changed. If that lasts for {_ROUNDS_TO_SETTLE} rounds and "
            f"{wanted:,} labels, it has settled."
        )
    return f"{_KEPT} is still changing. Keep labelling."


def _is_steady(entry: Record) -> bool:
    """Tell whether a round hardly changed the tree. Kappa shows changes to a rare class too."""
    return bool(min(entry["kept_prevstab"] or 0, entry["kept_kappa"] or 0) >= _SETTLED)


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
    file = None if options.output is None else OutputFile(store, options.output, ROW_ENDINGS)
    with busy("Reading the table"):
        own = load(source, loading)
    earlier = stored_labels(store, own.dataset.name)
    loaded, typed = fill_in_labels(own, earlier, options.labels, loading)
    loaded = examine(loaded, loading)
    table = loaded.dataset
    precompile.load_kernels(["entropy", learner.name if learner else "stable"], tell)
    with busy("Growing the trees"), store.write(create=True) as connection:
        batch = _next_round(connection, table, typed, sampler, learner, options, settings)
    rows = input_rows(source, loaded.table, batch.rows)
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
    connection: DuckDBPyConnection,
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
    settings, seed = fixed_settings(KIND, asked, options.seed, stored, "--name NAME")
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
        rows, scores = _farthest_first(table, batch, seed)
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
    now = LabellingRound(snapshot, settings, learner, seed, earlier)
    try:
        rows, scores = now.pick(sampler, batch, number)
    except Exception as error:
        if origin_of(sampler).is_built_in or isinstance(error, AlstabError | MemoryError):
            raise
        raise AlstabError(f"The sampler {sampler.name!r} raised {describe_error(error)}") from error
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
    connection: DuckDBPyConnection, entry: Record, settings: SuggestSettings, seed: int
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
    return LabellingRound(
        load_dataset(connection, entry["dataset"]), settings, learner, seed
    ).portable()


def _pool_notes(pool: int, batch: int, scores: Array, sampler: Sampler) -> list[str]:
    if pool == 0:
        return ["Every row has its label now, so there is none left to suggest."]
    if pool < batch:
        return [f"The pool has only {counted(pool, 'row')} left."]
    if sampler.name != "random" and not scores.any():
        return ["The trees are sure of every row in the pool, so this batch is a random one."]
    return []


def _rounds(connection: DuckDBPyConnection, study: str) -> list[Record]:
    return select(connection, f"from suggest_rounds({literal(study)}) order by round").records


def _is_snapshot_of(connection: DuckDBPyConnection, entry: Record, table: Dataset) -> bool:
    stored = find_dataset(connection, entry["dataset"]) or {}
    return (stored["digest"], tuple(stored["positive"])) == (table.digest, table.positive)


def _store_round(
    connection: DuckDBPyConnection, study: Study, now: LabellingRound, method: str
) -> int:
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
    connection: DuckDBPyConnection,
    series_id: int,
    study: Study,
    snapshot: Dataset,
    settings: SuggestSettings,
    last: Sequence[Record],
) -> None:
    """Grow the tree that `fit` would keep, by which settling is judged, and store its figures."""
    grow = partial(
        LabellingRound,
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
    with scratch_warehouse() as empty:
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
