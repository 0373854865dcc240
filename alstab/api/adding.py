"""Putting datasets and other people's scores into a warehouse."""

from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.data.options import (
    Loading,
    Reading,
    Source,
    Timeout,
)
from alstab.flags import flatten_options
from alstab.studies.options import ScoreFile, ScoreOptions, SuiteFolder, SuiteMembers
from alstab.warehouse.rows import Frame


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
        from alstab.workflows.adding import add

        added = add(self._store, sources, loading, replace)
        return added.rows.to_frame(summary=added.summary)

    def add_suite(
        self,
        suite: str,
        folder: SuiteFolder = None,
        *,
        only: SuiteMembers = (),
        replace: opt.Replace = False,
        timeout: Timeout = None,
    ) -> Frame:
        """Store the datasets of `dwyer-holte` or `ensembles`, from a folder or else from OpenML."""
        from alstab.data.suites import load_suite
        from alstab.workflows.adding import add_loaded

        added = add_loaded(self._store, load_suite(suite, folder, only, timeout), replace)
        return added.rows.to_frame(summary=added.summary)

    def dataset(self, name: str) -> Frame:
        """Return a stored dataset, with its target last. Nominal columns are categoricals."""
        from alstab.data.frames import dataset_frame
        from alstab.warehouse.storing.datasets import load_dataset

        with self._store.read() as connection:
            return dataset_frame(load_dataset(connection, name))

    @flatten_options
    def import_scores(
        self,
        source: ScoreFile,
        options: ScoreOptions,
        *,
        higher_is_better: bool,
        reading: Reading,
    ) -> Frame:
        """Store a wide or long table of scores, or per-fold results, as a study.

        A column's role is guessed unless a `*_column` names it; datasets and methods may take
        several columns. `metric` is what tables will call the scores, such as "accuracy".
        Returns one row, whose `outcome` is added, unchanged or replaced.
        """
        from alstab.workflows.adding import import_scores

        added = import_scores(self._store, source, options, reading, higher_is_better)
        return added.rows.to_frame(summary=added.summary)
