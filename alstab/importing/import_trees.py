"""`import trees`: measures trees on a dataset's rows, and stores them as a series of a study."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from duckdb import DuckDBPyConnection

from alstab import registry
from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.errors import AlstabError, listing, unknown_name
from alstab.flags import format_flag
from alstab.importing.given_rows import SUITE, given_dataset
from alstab.importing.options import TreeImport
from alstab.importing.printed import PrintedTree
from alstab.importing.reading import ForeignTree, read_tree, require_same_units
from alstab.importing.runs import Run, read_manifest, runs_of
from alstab.kernels.predict import predict, route
from alstab.queries.selection import KINDS_WITH_RUNS
from alstab.registry import IMPORTED, KINDS
from alstab.storage.datasets import dataset_id, load_dataset, store_dataset
from alstab.storage.methods import imported_methods
from alstab.storage.results import Series, store_series
from alstab.storage.scores import score_finished_series
from alstab.storage.sql import Record, Rows, column, literal, scalar, select, statement
from alstab.storage.store import Store
from alstab.storage.studies import REDO, Study, all_studies, remove_series, save_study
from alstab.storage.write import insert_row
from alstab.studies.artifacts import Artifacts, Step, store_measured, tree_tables
from alstab.studies.problem import Problem
from alstab.studies.scope import order_methods
from alstab.text import counted, share
from alstab.trees.names import Names
from alstab.trees.portable import reencode
from alstab.trees.tree import LEAF

_KIND = "trees"
_CURE = (
    " The dataset must have all that the tree names, so add the table that it was grown on, with "
    "the same --target, and with --keep for an identifier."
)

_Measured = tuple[list[Artifacts], list[str]]  # the tables and the labels of one split's runs


class ImportResult(NamedTuple):
    """The answer of `import trees`."""

    trees: Rows  # their rows of the view `trees`
    summary: list[str]  # what they were measured on, and what their text left open


class _Target(NamedTuple):
    """Where trees are to be stored, and the rows that they are measured on."""

    study: Study
    method: str
    learner: str
    problem: Problem
    splits: dict[int, Record]  # the study's own, by number; none unless `run` made it

    def evaluation(self, split: int) -> Array:
        if not self.splits:
            return np.arange(len(self.problem.examples))
        return np.asarray(self.problem.examples.searchsorted(self.splits[split]["examples"]))


def import_trees(store: Store, trees: Any, X: Any, y: Any, options: TreeImport) -> ImportResult:
    """Store trees as the runs of one method. With `X` they bring their own rows."""
    runs = [] if trees is None else runs_of(trees)
    if bool(runs) == (options.manifest is not None):
        raise AlstabError("Give the trees to import, or else a --manifest that lists them.")
    listed: dict[str, str] = {}
    if options.manifest is not None:
        runs, listed = read_manifest(options.manifest)
        options = _as_exported(options, listed)
    if X is None:
        if y is not None:
            raise AlstabError("y goes with X. A stored dataset has its own labels.")
        with store.read() as connection:
            target = _find_target(connection, load_dataset(connection, options.dataset), options)
    else:
        dataset = given_dataset(X, y, [tree for run in runs for tree in run.trees], options.dataset)
        study = Study(options.study, _KIND, ())
        target = _Target(study, options.method, IMPORTED, whole_problem(dataset), {})

    # The work is done before the warehouse is held for writing.
    measured, printed = {}, []
    for split, group in groupby(runs, lambda run: run.split):
        if split not in (target.splits or [1]):
            raise AlstabError(f"The study {options.study!r} has no split {split} of this dataset.")
        own, evaluation = list(group), target.evaluation(split)
        _require_fitting_runs(target, own)
        tables, texts = measure_runs(own, target.problem, evaluation, encoding=options.encoding)
        _require_unseen(target, split, tables)
        measured[split] = tables, [run.label for run in own if run.label]
        printed += [(one, target.problem.examples[evaluation]) for one in texts]

    with store.write(create=X is not None) as connection:
        study = _make_room(connection, target, options)
        ids = [_store(connection, target._replace(study=study), *one) for one in measured.items()]
        score_finished_series(connection)
        owned = f"select tree_id from stored_trees where series_id in {ids}"
        rows = select(connection, f"from trees where tree_id in ({owned}) order by tree_id")
        rows.notes += column(connection, statement("unlike_rivals", series_id=ids[0]))
    summary = [*_describe(target, options, X is None, "study" in listed), *_left_open(printed)]
    return ImportResult(rows, summary)


def _as_exported(options: TreeImport, listed: dict[str, str]) -> TreeImport:
    """Hold trees to the study and the dataset whose rows grew them, if their manifest says."""
    for name in ("study", "dataset"):
        if listed.get(name, given := getattr(options, name)) != given:
            raise AlstabError(
                f"The manifest's trees are of the {name} {listed[name]!r}, and not of {given!r}. "
                f"Pass {format_flag(f'--{name}', listed[name])[0]}, or delete that column."
            )
    return replace(options, under=options.under or listed.get("under"))


def whole_problem(dataset: Dataset, examples: Array | None = None) -> Problem:
    """Return the problem of all a dataset's columns. Rows given with trees keep all classes."""
    examples = np.arange(len(dataset)) if examples is None else examples
    attributes = np.arange(len(dataset.attributes))
    if SUITE in dataset.suites and not dataset.positive:
        return Problem(dataset, examples, attributes, dataset.classes, dataset.labels[examples])
    return Problem.of(dataset, examples, attributes)


def measure_runs(
    runs: Sequence[Run],
    problem: Problem,
    evaluation: Array,
    *,
    encoding: str | None = None,
    as_models: bool = False,
) -> tuple[list[Artifacts], list[PrintedTree]]:
    """Read the runs' trees. Returns each run's tables, and those trees that were printed ones."""
    dataset = problem.dataset
    # A tree may know the dataset's own classes, or those that a study has made by joining them.
    own_labels = dataset.labels[problem.examples].tolist()
    known = dict(zip(own_labels, problem.labels.tolist(), strict=True))
    codes = {dataset.classes[own]: joined for own, joined in sorted(known.items()) if own >= 0}
    codes = {name: code for code, name in enumerate(problem.classes)} | codes
    names, tables, printed = Names(dataset.attributes, list(codes), _CURE), [], []
    for run in runs:
        trees = [read_tree(tree, names, dataset.cells, encoding) for tree in run.trees]
        for given, tree in zip(run.trees, trees, strict=True):
            if SUITE not in dataset.suites:  # rows that come with the trees may be of any range
                require_same_units(tree.tree, names, dataset.cells, given)
        steps = [_step(tree, problem, evaluation, codes) for tree in trees]
        for place, labelled in enumerate(run.labelled):
            steps[place] = steps[place]._replace(labelled=max(labelled, steps[place].labelled))
        tables.append(tree_tables(problem, evaluation, steps, as_models=as_models))
        printed += [tree.printed for tree in trees if tree.printed]
    return tables, printed


def _step(source: ForeignTree, problem: Problem, evaluation: Array, codes: dict[str, int]) -> Step:
    """Predict by the tree's own classes, and then put each as the problem has it."""
    table = problem.table if source.is_exact else problem.table.in_single_precision()
    tree = reencode(source.tree, table._replace(classes=source.tree.classes))
    stops = route(tree, table.coded, evaluation)
    predicted = predict(tree, table.coded, evaluation, stops)
    if source.predicted is not None:
        is_unrouted = tree.nodes["attribute"][stops] != LEAF
        predicted[is_unrouted] = source.predicted[problem.examples[evaluation[is_unrouted]]]
    joined = np.array([codes[name] for name in source.tree.classes])
    tree.nodes["predicted"] = joined[tree.nodes["predicted"]]
    return Step(tree, source.tree.labelled, np.empty(0, np.intp), joined[predicted])


def _find_target(connection: DuckDBPyConnection, dataset: Dataset, options: TreeImport) -> _Target:
    study = all_studies(connection).get(options.study) or Study(options.study, _KIND, ())
    if study.kind not in ("active", "resample"):
        return _Target(study, options.method, IMPORTED, whole_problem(dataset), {})
    mine = f"study_id = {study.study_id} and dataset_id = {dataset_id(connection, dataset.name)}"
    listed = f"select split, examples, training_examples from stored_splits where {mine}"
    if not (splits := {row["split"]: row for row in select(connection, listed).records}):
        raise AlstabError(
            f"The study {study.name!r} has no rows held out of {dataset.name!r} yet. Run it on "
            "that dataset first, or choose another --study."
        )
    first = next(iter(splits.values()))
    problem = whole_problem(dataset, np.sort(first["examples"] + first["training_examples"]))
    return _Target(study, *_place(connection, study, options), problem, splits)


def _place(connection: DuckDBPyConnection, study: Study, options: TreeImport) -> tuple[str, str]:
    """Return the method and the learner of trees that join a study of `run`. One is new."""
    name, imported = options.method, imported_methods(connection, study)
    methods, learners = (
        [one for one in names if one not in imported] for names in (study.methods, study.criteria)
    )
    if name in (*methods, *learners, *KINDS[study.kind].methods, *registry.LEARNERS):
        raise AlstabError(f"{name!r} is a method that alstab runs itself. Choose another --method.")
    choices = [*methods, *(learners if study.kind == "active" else ())]
    if (under := options.under or (methods[0] if len(methods) == 1 else None)) is None:
        raise AlstabError(
            f"Say what these trees were grown under, with --under: {listing(choices)}. They are "
            "then ranked beside the others that share it."
        )
    if under not in choices:
        raise unknown_name("choice for --under", under, choices)
    if name in (study.methods if under in methods else study.criteria):
        raise AlstabError(f"The study has {name!r} in another role. Remove it, or rename these.")
    return (under, name) if under in methods else (name, under)


def _require_unseen(target: _Target, split: int, runs: Sequence[Artifacts]) -> None:
    """Refuse trees that were grown on so many rows that some must be held-out ones."""
    if not target.splits:
        return
    dataset, allowed = target.problem.dataset, len(target.splits[split]["training_examples"])
    allowed = (allowed + 1) // 2 if target.study.settings.get("disjoint") else allowed
    if dataset.splitter.clusters is not None:  # a bootstrap of groups varies in size
        allowed = len(target.problem.examples) - 1
    if (largest := max(max(run["trees"]["labelled"].to_pylist()) for run in runs)) > allowed:
        raise AlstabError(
            f"A tree was grown on {largest:,} rows, more than a run of {target.study.name!r} "
            "may use, so it has seen the rows that would test it. Grow it on the files of "
            "`alstab export --training`, or leave out --study."
        )


def _require_fitting_runs(target: _Target, runs: Sequence[Run]) -> None:
    """Refuse runs that could not be ranked with those of a study of `run`."""
    if target.splits and len(runs) > target.study.runs:
        raise AlstabError(
            f"These are {len(runs):,} runs, and the study has {target.study.runs:,}. Give as many, "
            f"or first extend it with `alstab run --runs {len(runs)}`."
        )
    if target.study.settings.get("disjoint"):
        numbers = [int(one[0]) for run in runs if (one := re.search(r"\d{1,9}(?=\D*$)", run.label))]
        if len(runs) % 2 or numbers not in ([], list(range(1, len(runs) + 1))):
            raise AlstabError(
                f"The study {target.study.name!r} compares run 1 with run 2, 3 with 4, and so on. "
                "Give whole pairs, numbered from 1 with no gap."
            )


def _make_room(connection: DuckDBPyConnection, target: _Target, options: TreeImport) -> Study:
    """Store the dataset if it is new, clear the series if that is allowed, and return the study."""
    dataset = target.problem.dataset
    study = all_studies(connection).get(options.study) or replace(target.study, study_id=0)
    if study.kind != target.study.kind or study.kind not in KINDS_WITH_RUNS:
        raise AlstabError(f"The study {study.name!r} is of the kind {study.kind}. Choose another.")
    if study.name.endswith(REDO) or (target.splits and study.study_id != target.study.study_id):
        raise AlstabError(f"Trees cannot be stored under the name {study.name!r}. Choose another.")
    if options.under is not None and not target.splits:
        raise AlstabError("--under is for a study that `alstab run` made. Name it with --study.")
    try:
        store_dataset(connection, dataset)
    except AlstabError:
        raise AlstabError(
            f"The warehouse already has a dataset {dataset.name!r} with other rows, values or "
            "classes. Leave out X to use it, or pass another `dataset`."
        ) from None
    series = (
        f"study_id = {study.study_id} and dataset_id = {dataset_id(connection, dataset.name)}"
        f" and method = {literal(target.method)} and criterion = {literal(target.learner)}"
    )
    if not options.replace and scalar(connection, f"select 1 from stored_series where {series}"):
        raise AlstabError(
            f"The study {study.name!r} already has trees of {options.method!r} on "
            f"{dataset.name!r}. Choose another --method, or pass --replace (replace=True)."
        )
    if not (options.replace or target.splits):
        _require_same_spelling(connection, study, dataset)
    remove_series(connection, series)
    if target.splits and options.method not in imported_methods(connection, study):
        role = "learner" if options.method == target.learner else KINDS[study.kind].method_word
        row: Record = {"kind": role, "method": options.method, "source": IMPORTED}
        insert_row(connection, "stored_methods", study_id=study.study_id, **row)
        methods, criteria = (*study.methods, target.method), (*study.criteria, target.learner)
        study = replace(study, methods=methods, criteria=criteria)
        save_study(connection, order_methods(study))
    return study


def _require_same_spelling(connection: DuckDBPyConnection, study: Study, dataset: Dataset) -> None:
    """Refuse to rank new trees beside older ones whose regions were spelled another way."""
    earlier = select(connection, statement("respelled_methods", prefix="")).records
    place = study.name, dataset.name
    if unlike := [row["name"] for row in earlier if (row["study"], row["dataset"]) == place]:
        raise AlstabError(
            f"The trees of {listing(unlike)} were imported before release 2.0, which may have "
            "given them other regions. Choose another --study, or import all with --replace."
        )


def _store(connection: DuckDBPyConnection, target: _Target, split: int, measured: _Measured) -> int:
    study, method, learner, problem, splits = target
    if not splits:
        return store_measured(connection, study, problem, method, learner, *measured)
    owner = dataset_id(connection, problem.dataset.name)
    series = Series(owner, method, learner, len(measured[0]), split)
    return store_series(connection, study.study_id, series, *measured)


def _describe(
    target: _Target, options: TreeImport, is_stored: bool, is_exported: bool
) -> Iterator[str]:
    name = target.problem.dataset.name
    rows = counted(len(target.evaluation(min(target.splits, default=1))), "row")
    if not target.splits:
        caveat = ". On rows that grew a tree, its error is too low" if is_stored else ""
        yield f"Measured on all {rows} of {name}{caveat}"
        return
    if options.method == target.learner:
        yield f"It is a learner there, under {target.method}"
    else:
        yield f"It is a sampler there, under {target.learner}"
    caveat = "" if is_exported else ", which is fair only if they were grown on none of those"
    yield f"Measured on the {rows} of {name} that the study holds out{caveat}"


def _left_open(printed: Sequence[tuple[PrintedTree, Array]]) -> Iterator[str]:
    """Say on how many of the measured rows a printed tree may differ from its program."""
    shares = [
        [tree.is_near_threshold[rows].mean(), tree.needs_unprinted[rows].mean()]
        for tree, rows in printed
    ]
    near, unprinted = np.mean(shares or [[0, 0]], axis=0)
    if near:
        yield (
            f"{share(near)} of the rows lie on a rounded threshold, and may take its other side in "
            "the program. rpart's print(fit, digits = 17) is exact"
        )
    if unprinted:
        yield (
            f"{share(unprinted)} of the rows meet a test with no branch for their value. The text "
            "does not tell what the program predicts for those, so they may differ"
        )
