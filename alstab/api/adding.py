"""Putting datasets and other people's scores into a warehouse."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from alstab import checks
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.data.options import Drop, Loading, Reading, Source, Texts, Timeout, checked_name
from alstab.errors import AlstabError
from alstab.flags import SEVERAL, Flag, flatten_options
from alstab.warehouse.rows import Frame, Rows

if TYPE_CHECKING:
    from alstab.data.loading import Loaded

_ADDED_COLUMNS = ["dataset", "outcome", "row_count", "attribute_count", "class_count"]


def _column_flag(role: str, kind: object = None) -> Flag:
    text = f"The column of {role}s, if its name does not say so."
    return Flag(f"--{role}-column", "COL", text, kind)


class Adding(WarehouseBase):
    @flatten_options
    def add(
        self,
        *sources: Source,
        loading: Loading,
        replace: opt.Replace = False,
    ) -> Frame:
        """Examine and store datasets: files, built-in names, `openml:ID`, or tables in memory.

        Returns a row for each, whose `outcome` is added, unchanged, updated or replaced.
        `attrs["summary"]` says, by dataset, what was understood. If one fails, none is stored.
        """
        from alstab.data.examining import examine
        from alstab.data.loading import load
        from alstab.workflows.labels import ANYWAY, require_sample

        if not sources:
            raise AlstabError("Name a file or a built-in dataset to add, or pass --suite.")
        if loading.name is not None and len(sources) > 1:
            raise AlstabError("--name fits one dataset. Add them one at a time.")
        examined = (examine(load(source, loading), loading) for source in sources)
        loaded = [require_sample(self._store, one, ANYWAY) for one in examined]
        return self._store_loaded(loaded, replace)

    def add_suite(
        self,
        suite: str,
        folder: Annotated[
            opt.Place | None, Flag("--from", "DIR", "The suite's files, if not OpenML's.", Path)
        ] = None,
        *,
        only: Annotated[Texts, Flag("--only", "NAME", "Only this one of the suite.", SEVERAL)] = (),
        replace: opt.Replace = False,
        timeout: Timeout = None,
    ) -> Frame:
        """Store the datasets of `dwyer-holte` or `ensembles`, from a folder or else from OpenML."""
        from alstab.data.suites import load_suite

        return self._store_loaded(load_suite(suite, folder, only, timeout), replace)

    def dataset(self, name: str) -> Frame:
        """A stored dataset, with its target last. Nominal columns are categoricals."""
        from alstab.data.frames import dataset_frame
        from alstab.warehouse.storing.datasets import load_dataset

        with self._store.read() as connection:
            return dataset_frame(load_dataset(connection, name))

    @flatten_options
    def import_scores(
        self,
        source: Annotated[Source, Flag("", "FILE", "A wide or a long table.", Path)],
        study: Annotated[str, Flag("--study", "NAME", "What to call it.")],
        *,
        higher_is_better: bool,
        replace: Annotated[
            bool, Flag("--replace", "", "Replace other scores under that name.")
        ] = False,
        dataset_column: Annotated[Texts, _column_flag("dataset", SEVERAL)] = None,
        method_column: Annotated[Texts, _column_flag("method", SEVERAL)] = None,
        score_column: Annotated[str | None, _column_flag("score")] = None,
        fold_column: Annotated[str | None, _column_flag("fold")] = None,
        repetition_column: Annotated[str | None, _column_flag("repetition")] = None,
        drop: Drop = (),
        keep: Annotated[
            Texts,
            Flag("--keep", "METHOD", "Rank a method, though its scores look like counts.", SEVERAL),
        ] = (),
        where: Annotated[
            Any, Flag("--where", "COL=VALUE", "Take only those rows.", SEVERAL)
        ] = None,
        metric: Annotated[
            str | None, Flag("--metric", "NAME", "What the scores measure, such as accuracy.")
        ] = None,
        reading: Reading,
    ) -> Frame:
        """Store a wide or long table of scores, or per-fold results, as a study.

        A column's role is guessed unless a `*_column` names it; datasets and methods may take
        several columns. `metric` is what tables will call the scores, such as "accuracy".
        Returns one row, whose `outcome` is added, unchanged or replaced.
        """
        from alstab.data.scores.loading import load_scores
        from alstab.warehouse.storing.imported_scores import store_scores

        if higher_is_better not in (True, False):
            raise AlstabError("higher_is_better must be True or False: it is never guessed.")
        study = checked_name("--study", study)
        metric = None if metric is None else checked_name("--metric", metric)
        scores = load_scores(
            source,
            reading,
            dataset_column=dataset_column,
            method_column=method_column,
            score_column=score_column,
            fold_column=fold_column,
            repetition_column=repetition_column,
            drop=drop,
            keep=keep,
            where=checks.pairs("--where", where),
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
        summary = {"summary": {study: scores.summary}}
        return Rows(list(record), [record], scores.notes, attrs=summary).to_frame()

    def _store_loaded(self, loaded: "list[Loaded]", replace: bool) -> Frame:
        from alstab.warehouse.storing.datasets import store_dataset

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
        rows.attrs["summary"] = {entry.dataset.name: entry.summary for entry in loaded}
        return rows.to_frame()
