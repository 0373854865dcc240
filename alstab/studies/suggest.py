"""`suggest`: chooses rows to label. A table's rounds are a study, with a snapshot for each."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection
from scipy.stats import rankdata

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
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
from alstab.studies import labels
from alstab.studies.artifacts import Step, store_measured, tree_tables
from alstab.studies.labels import STUDY_PREFIX, TypedLabel
from alstab.studies.options import SuggestOptions, SuggestSettings, as_stored
from alstab.studies.problem import Problem, random_stream
from alstab.studies.samplers import Round, Sampler, choose_batch, find_sampler
from alstab.studies.scope import fixed_settings
from alstab.terminal import Notify, busy
from alstab.text import counted, share, told_apart
from alstab.trees.documents import from_document, to_document
from alstab.trees.portable import Portable, cells_for, class_codes, reencode, to_portable

_MAX_LABELLED_COMPARED = 200

# Rules of thumb for the wording alone: the figures are always given beside it.
_SETTLED = 0.9
_KEPT = "The tree that `fit` would keep"
_ROUNDS_TO_SETTLE, _LABELS_TO_SETTLE, _GROWTH_TO_SETTLE = 3, 20, 0.25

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


def suggest(
    store: Store,
    source: Source,
    loading: Loading,
    options: SuggestOptions,
    settings: Mapping[str, Any],
    notify: Notify = None,
) -> SuggestResult:
    """Grow a tree on the rows labelled so far, store it as a round, and choose the next rows."""
    loading = replace(loading, keep_unlabelled=True)
    named = [one for one in (options.learner, options.criterion) if one is not None]
    sampler, learner = find_sampler(options.sampler), find_learner(named) if named else None
    file = None if options.output is None else OutputFile(store, options.output, ROW_ENDINGS)
    with busy("Reading the table"):
        own = load(source, loading)
    earlier = labels.stored_labels(store, own.dataset.name)
    loaded, typed = labels.fill_in_labels(own, earlier, options.labels, loading)
    loaded = examine(loaded, loading)
    table = loaded.dataset
    precompile.load_kernels(["entropy", learner.name if learner else "stable"], notify)
    with busy("Growing the trees"), store.write(create=True) as connection:
        picked, scores, rounds, notes = _next_round(
            connection, table, typed, sampler, learner, options, settings
        )
    rows = input_rows(source, loaded.table, picked)
    add_columns(rows, {"row": loaded.table.row_numbers[picked], "score": scores}, at=0)
    if file:
        write_rows(file, rows)
    return SuggestResult(
        rows=rows,
        table=table.name,
        target=table.target,
        typed_labels=len(typed),
        rounds=rounds,
        summary=loaded.summary,
        notes=[*loaded.notes, *notes],
        findings=list(round_findings(rounds)) if rounds else [],
    )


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
    # Kappa shows changes to a rare class too.
    alike = [min(entry["kept_prevstab"] or 0, entry["kept_kappa"] or 0) for entry in rounds]
    start = len(rounds) - 1
    while alike[start] >= _SETTLED and start > 0:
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


def _next_round(
    connection: DuckDBPyConnection,
    table: Dataset,
    typed: Sequence[TypedLabel],
    sampler: Sampler,
    learner: Learner | None,
    options: SuggestOptions,
    asked: Mapping[str, Any],
) -> tuple[Array, Array, list[Record], list[str]]:
    """Store the table as the next round under its name, unless it is the last one again.

    Returns the rows to label, their scores, all the rounds so far, and notes.
    """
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
        labels.store_labels(connection, study.study_id, typed)
    if (class_count := len(Problem.whole(table).classes)) < 2:
        rows, scores = _farthest_first(table, batch, seed)
        labels.store_picks(connection, study.study_id, table, rows)
        return rows, scores, [], [_NO_TREE_YET]

    newest = find_dataset(connection, rounds[-1]["dataset"]) if rounds else None
    is_same = newest and (newest["digest"], *newest["positive"]) == (table.digest, *table.positive)
    again = rounds.pop() if is_same else None
    last = rounds[-1] if rounds else None
    number = again["round"] if again else last["round"] + 1 if last else 1
    snapshot = replace(table, name=f"{table.name}@{number}", suites=(KIND,))
    earlier = _last_tree(connection, last, settings, seed) if last else None
    if earlier and not dict(earlier.attributes).keys() & dict(table.attributes):
        raise AlstabError(
            f"This table has no column in common with the last round, {rounds[-1]['dataset']}. "
            "Keep its rounds apart with --name."
        )
    now = _LabellingRound(snapshot, learner or default_c45(class_count), settings, seed, earlier)
    rows, scores = now.pick(sampler, batch, number)
    if origin_of(sampler).source != "random":
        labels.store_picks(connection, study.study_id, table, rows)

    notes = _pool_notes(len(now.pool), batch, scores, sampler)
    if again:
        notes.insert(0, f"The table is as it was in round {number}, so this is that round again.")
    if not again or (again["method"], again["criterion"]) != (sampler.name, now.learner.name):
        if last and last["criterion"] != now.learner.name:
            notes.append(
                f"The last tree was grown under {last['criterion']} and this one under "
                f"{now.learner.name}, which alone may change the rules."
            )
        notes += now.notes
        series_id = now.store(connection, study, sampler.name)
        if learner is None:
            earlier = _last_tree(connection, last, settings, seed, as_model=True) if last else None
            kept = replace(now, learner=find_learner("stable"), earlier=earlier, as_model=True)
            _store_kept_tree(connection, series_id, study, kept)
    return rows, scores, _rounds(connection, name), notes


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


@dataclass
class _LabellingRound:
    """One round of labelling: the tree on the rows labelled so far, and the rows to label next."""

    dataset: Dataset
    learner: Learner
    settings: SuggestSettings
    seed: int
    earlier: Portable | None = None  # the last round's tree
    as_model: bool = False  # grow the very tree that `fit` would

    def __post_init__(self) -> None:
        self.problem = problem = Problem.whole(self.dataset)
        self.labelled = np.flatnonzero(problem.labels != UNLABELLED)
        self.pool = np.flatnonzero(problem.labels == UNLABELLED)
        self.notes: list[str] = []
        self._steps = self._recode(self.earlier) if self.earlier else []
        purpose: list[str | int] = ["model"] if self.as_model else ["learner", len(self.labelled)]
        self._tree_seed = seed = kernel_seed(random_stream(self.seed, *purpose))
        self._grower = make_grower(self.learner, problem.table, self.settings)
        previous = self._steps[0].model if self._steps else None
        self._tree = self._grower.fit(self.labelled, pool=self.pool, previous=previous, seed=seed)
        self._steps.append(Step(self._tree, len(self.labelled), self.labelled))
        self.portable = to_portable(self._tree, problem.table, len(self.labelled))

    def pick(self, sampler: Sampler, count: int, iteration: int) -> tuple[Array, Array]:
        """Return up to `count` rows of the pool, most wanted first, and their scores.

        A duplicate of a picked row is taken only to fill the batch.
        """
        if not len(self.pool):
            return self.pool, np.empty(0)
        cells = self.problem.cells
        committee = make_committee_grower(self.learner, self.problem.table, self.settings)
        tree = committee.fit(self.labelled, seed=self._tree_seed) if committee else self._tree

        def pick_from(pool: Array) -> tuple[Array, Array]:
            state = Round(
                committee or self._grower,
                cells,
                self.labelled,
                pool,
                tree,
                settings_for(sampler, self.settings).committee,
                random_stream(self.seed, "suggest", sampler.name, len(self.labelled)),
                self.problem.splitter,
                batch_size=count,
                iteration=iteration,
            )
            try:
                chosen, scores = choose_batch(sampler, state, count)
            except Exception as error:
                if origin_of(sampler).is_built_in or isinstance(error, AlstabError | MemoryError):
                    raise
                cause = describe_error(error)
                raise AlstabError(f"The sampler {sampler.name!r} raised {cause}") from error
            return pool[chosen], scores

        rows, scores = pick_from(self.pool)
        if not pd.DataFrame(cells[rows]).duplicated().any():
            return rows, scores
        is_duplicate = pd.DataFrame(cells[self.pool]).duplicated().to_numpy()
        distinct, own_scores = pick_from(self.pool[~is_duplicate])
        is_spare = ~np.isin(rows, distinct)
        scores = np.append(own_scores, scores[is_spare])
        return np.append(distinct, rows[is_spare])[: len(rows)], scores[: len(rows)]

    def store(self, connection: DuckDBPyConnection, study: Study, method: str) -> int:
        """Store the snapshot, with the last round's tree and this one's. Returns the series' id."""
        name, learner = self.dataset.name, self.learner.name
        tables = tree_tables(self.problem, self.problem.examples, self._steps)
        tables["documents"] = pa.table({"document": [json.dumps(to_document(self.portable))]})
        if stored := find_dataset(connection, name):
            if KIND not in stored["suites"]:
                raise AlstabError(f"There is already a dataset {name!r}. Use another --name.")
            remove_dataset(connection, stored["dataset_id"])
        store_dataset(connection, self.dataset)
        # The only labels are those that the tree was grown on, so its error would be optimistic.
        series_id = store_measured(
            connection, study, self.problem, method, learner, [tables], has_labels=False
        )
        score_finished_series(connection)
        return series_id

    def _recode(self, earlier: Portable) -> list[Step]:
        """Return the last round's tree on this table, or nothing and a note if it does not fit."""
        table = self.problem.table
        try:
            tree = reencode(earlier, table)
        except AlstabError as change:
            self.notes.append(f"{change} So this round's tree cannot be compared with the last.")
            return []
        # On its own attributes, where a value that this table has lost keeps its branch.
        cells = cells_for(earlier, table.attributes, table.cells)
        own_classes = earlier.predict(cells, earlier.stops(cells))
        predicted = class_codes(earlier, table.classes)[own_classes]
        return [Step(tree, earlier.labelled, np.empty(0, dtype=np.intp), predicted)]


def _last_tree(
    connection: DuckDBPyConnection,
    entry: Record,
    settings: SuggestSettings,
    seed: int,
    as_model: bool = False,
) -> Portable:
    """Load an earlier round's tree, or with `as_model` the one that `fit` would have kept."""
    document = scalar(
        connection,
        f"select document from {'stored_kept_trees' if as_model else 'stored_documents'}"
        f" join stored_trees using (series_id, run) where tree_id = {entry['tree_id']}",
    )
    if document:
        return from_document(json.loads(document))
    # Format 0001 stored no document, but had only C4.5, which grows the same tree again.
    name = entry["criterion"] if entry["criterion"] in LEARNERS else "entropy"
    learner = find_learner("stable" if as_model else name)
    dataset = load_dataset(connection, entry["dataset"])
    return _LabellingRound(dataset, learner, settings, seed, as_model=as_model).portable


def _store_kept_tree(
    connection: DuckDBPyConnection, series_id: int, study: Study, kept: _LabellingRound
) -> None:
    """Store the figures of the tree that `fit` would keep, by which settling is judged."""
    with scratch_warehouse() as empty:
        kept.store(empty, replace(study, study_id=0), "fit")
        [figures] = _rounds(empty, study.name)
    insert_row(
        connection,
        "stored_kept_trees",
        series_id=series_id,
        run=1,
        document=json.dumps(to_document(kept.portable)),
        leaves=figures["leaves"],
        prevstab=figures["prevstab_5"],
        kappa=figures["kept_kappa"],
    )


def _farthest_first(dataset: Dataset, count: int, seed: int) -> tuple[Array, Array]:
    """Pick unlabelled rows by farthest-first traversal, for when no two classes are known yet.

    Return the rows and their scores. A score is the distance, from 0 to 1, to the nearest row that
    is labelled or was picked before.
    """
    is_nominal = np.array([attribute.values is not None for attribute in dataset.attributes])
    ranks = rankdata(dataset.cells, axis=0, nan_policy="omit") / len(dataset)
    codes = np.nan_to_num(dataset.cells, nan=-1)
    points = np.where(is_nominal, codes, np.nan_to_num(ranks, nan=0.5)).astype(np.float32)
    rng = random_stream(seed, "spread")
    pool = rng.permutation(np.flatnonzero(dataset.labels == UNLABELLED))
    candidates, gaps = points[pool], np.ones(len(pool))

    def move_away_from(point: Array) -> None:
        # Two nominal values are 1 apart, however their codes differ.
        np.minimum(gaps, np.abs(candidates - point).clip(max=1).mean(axis=1), out=gaps)

    labelled = rng.permutation(np.flatnonzero(dataset.labels != UNLABELLED))
    for row in labelled[:_MAX_LABELLED_COMPARED]:
        move_away_from(points[row])
    chosen, scores = [], []
    for _ in range(min(count, len(pool))):
        chosen.append(farthest := int(gaps.argmax()))
        scores.append(gaps[farthest])
        move_away_from(candidates[farthest])
        gaps[farthest] = -1
    return pool[chosen], np.round(scores, 6)
