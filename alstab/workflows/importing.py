"""Stores trees that were grown outside a study, as a finished series."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from alstab.data.options import checked_name
from alstab.errors import AlstabError
from alstab.studies.artifacts import Artifacts, split_table
from alstab.studies.imported import measure
from alstab.studies.problem import Problem
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Rows, scalar, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.datasets import dataset_id, store_dataset
from alstab.warehouse.storing.ownership import remove_series
from alstab.warehouse.storing.results import Series, store_series, store_split
from alstab.warehouse.storing.scoring import score_finished_series
from alstab.warehouse.storing.studies import Study, all_studies, save_study

KIND = "trees"
CRITERION = "imported"  # one for all, since only methods under one criterion are ranked together


class Import:
    """Some trees as the runs of one method. Making one does the work; `store` only writes."""

    def __init__(
        self, trees: Sequence[Any] | Mapping[Any, Any], X: Any, y: Any, dataset: str
    ) -> None:
        if not trees:
            raise AlstabError("There are no trees to import. Pass a list of fitted classifiers.")
        classifiers = list(trees.values() if isinstance(trees, Mapping) else trees)
        self._labels = list(map(str, trees)) if isinstance(trees, Mapping) else []
        self._problem, self._runs = measure(classifiers, X, y, dataset)

    def store(self, connection: Connection, study: str, method: str, *, replacing: bool) -> Rows:
        """Store the trees and their dataset, and return their rows of the view `trees`."""
        stored = all_studies(connection).get(study) or Study(study, KIND, (), (CRITERION,))
        if stored.kind != KIND:
            raise AlstabError(f"The study {study!r} is of the kind {stored.kind}. Choose another.")
        methods = tuple(dict.fromkeys([*stored.methods, method]))
        study_id = save_study(
            connection, replace(stored, methods=methods, runs=max(stored.runs, len(self._runs)))
        )
        dataset = self._problem.dataset
        try:
            store_dataset(connection, dataset)
        except AlstabError:
            raise AlstabError(
                f"The warehouse already has a dataset {dataset.name!r} with other rows, values or "
                "classes. Pass another `dataset`, or remove that one."
            ) from None
        series = f"study_id = {study_id} and method = {literal(method)}"
        series += f" and dataset_id = {dataset_id(connection, dataset.name)}"
        if not replacing and scalar(connection, f"select 1 from stored_series where {series}"):
            raise AlstabError(
                f"The study {study!r} already has trees of {method!r} on {dataset.name!r}. Pass "
                "another `method`, or replace=True."
            )
        remove_series(connection, series)
        series_id = store_measured(
            connection, study_id, self._problem, method, CRITERION, self._runs, self._labels
        )
        return select(
            connection,
            "from trees where tree_id in"
            f" (select tree_id from stored_trees where series_id = {series_id}) order by run",
        )


def import_trees(
    store: Store, trees: Any, X: Any, y: Any, dataset: str, method: str, study: str, replacing: bool
) -> Rows:
    """Measure one fitted tree or several on `X`, and store them as the runs of one method."""
    study, method = checked_name("study", study), checked_name("method", method)
    if not isinstance(trees, Sequence | Mapping):
        trees = [trees]
    measured = Import(trees, X, y, checked_name("dataset", dataset))
    with store.write(create=True) as connection:
        rows = measured.store(connection, study, method, replacing=replacing)
        score_finished_series(connection)
    return rows


def store_measured(
    connection: Connection,
    study_id: int,
    problem: Problem,
    method: str,
    criterion: str,
    runs: Sequence[Artifacts],
    labels: Sequence[str] = (),
    *,
    has_labels: bool = True,
) -> int:
    """Store runs that were measured on all the problem's rows, and return their series' id."""
    owner = dataset_id(connection, problem.dataset.name)
    store_split(connection, study_id, owner, split_table(problem, problem.examples, has_labels))
    series = Series(owner, method, criterion, len(runs))
    return store_series(connection, study_id, series, runs, labels)
