"""Putting datasets and other people's scores into a warehouse."""

import os
from collections import Counter
from typing import TYPE_CHECKING, Unpack

from alstab.api.base import WarehouseBase
from alstab.data.options import Reading, Source, Texts, checked_name
from alstab.errors import AlstabError
from alstab.warehouse.rows import Rows

if TYPE_CHECKING:
    import pandas as pd

    from alstab.data.loading import Loaded

_ADDED_COLUMNS = ["dataset", "outcome", "row_count", "attribute_count", "class_count"]


class Adding(WarehouseBase):
    def add(
        self,
        *sources: Source,
        name: str | None = None,
        target: str | None = None,
        positive: Texts = (),
        drop: Texts = (),
        nominal: Texts = (),
        replace: bool = False,
        **reading: Unpack[Reading],
    ) -> "pd.DataFrame":
        """Store datasets whole: files, built-in names, `openml:ID`, or tables in memory.

        Returns a row for each, whose `outcome` is added, unchanged, updated or replaced.
        `attrs["summary"]` says, by dataset, what was understood. If one fails, none is stored.
        """
        from alstab.data.loading import load

        if not sources:
            raise AlstabError("Name a file or a built-in dataset to add, or pass --suite.")
        if name is not None and len(sources) > 1:
            raise AlstabError("--name fits one dataset. Add them one at a time.")
        loaded = [
            load(
                source,
                name=name,
                target=target,
                positive=positive,
                drop=drop,
                nominal=nominal,
                **reading,
            )
            for source in sources
        ]
        return self._store_loaded(loaded, replace)

    def add_suite(
        self,
        suite: str,
        folder: str | os.PathLike[str] | None = None,
        *,
        only: Texts = (),
        replace: bool = False,
        timeout: float | None = None,
    ) -> "pd.DataFrame":
        """Store the datasets of `dwyer-holte` or `ensembles`, from a folder or else from OpenML."""
        from alstab.data.suites import load_suite

        return self._store_loaded(load_suite(suite, folder, only, timeout), replace)

    def dataset(self, name: str) -> "pd.DataFrame":
        """A stored dataset, with its target last. Nominal columns are categoricals."""
        from alstab.data.frames import dataset_frame
        from alstab.warehouse.datasets import load_dataset

        with self._store.read() as connection:
            return dataset_frame(load_dataset(connection, name))

    def import_scores(
        self,
        source: Source,
        study: str,
        *,
        higher_is_better: bool,
        replace: bool = False,
        dataset_column: Texts = None,
        method_column: Texts = None,
        score_column: str | None = None,
        fold_column: str | None = None,
        repetition_column: str | None = None,
        drop: Texts = (),
        metric: str | None = None,
        **reading: Unpack[Reading],
    ) -> "pd.DataFrame":
        """Store a wide or long table of scores, or per-fold results, as a study.

        A column's role is guessed unless a `*_column` names it; datasets and methods may take
        several columns. `metric` is what tables will call the scores, such as "accuracy".
        Returns one row, whose `outcome` is added, unchanged or replaced.
        """
        from alstab.data.scores import load_scores
        from alstab.warehouse.imported_scores import store_scores

        if higher_is_better not in (True, False):
            raise AlstabError("higher_is_better must be True or False: it is never guessed.")
        study = checked_name("--study", study)
        metric = None if metric is None else checked_name("--metric", metric)
        scores = load_scores(
            source,
            dataset_column=dataset_column,
            method_column=method_column,
            score_column=score_column,
            fold_column=fold_column,
            repetition_column=repetition_column,
            drop=drop,
            **reading,
        )
        with self._store.write(create=True) as connection:
            outcome = store_scores(
                connection,
                study,
                scores,
                higher_is_better=bool(higher_is_better),
                metric=metric,
                replace=replace,
            )
        record = {
            "study": study,
            "outcome": outcome,
            "dataset_count": len({score.dataset for score in scores.scores}),
            "method_count": len(scores.methods),
        }
        frame = Rows(list(record), [record], scores.notes).to_frame()
        frame.attrs["summary"] = {study: scores.summary}
        return frame

    def _store_loaded(self, loaded: "list[Loaded]", replace: bool) -> "pd.DataFrame":
        from alstab.warehouse.datasets import store_dataset

        name, count = Counter(entry.dataset.name for entry in loaded).most_common(1)[0]
        if count > 1:
            raise AlstabError(f"Two sources would be called {name!r}. Add each with its --name.")
        rows = Rows(_ADDED_COLUMNS, [])
        with self._store.write(create=True) as connection:
            for entry in loaded:
                dataset = entry.dataset
                outcome = store_dataset(connection, dataset, replace=replace)
                figures = (dataset.name, outcome, *dataset.cells.shape, len(dataset.classes))
                rows.records.append(dict(zip(_ADDED_COLUMNS, figures, strict=True)))
                prefix = f"{dataset.name}: " if len(loaded) > 1 else ""
                rows.notes += [prefix + note for note in entry.notes]
        frame = rows.to_frame()
        frame.attrs["summary"] = {entry.dataset.name: entry.summary for entry in loaded}
        return frame
