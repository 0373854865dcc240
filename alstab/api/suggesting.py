"""Which rows of a user's table to label next."""

from typing import Any

from alstab.api.base import WarehouseBase
from alstab.api.options import TableFile
from alstab.data.options import Loading
from alstab.flags import flatten_options
from alstab.studies.options import SuggestOptions
from alstab.terminal import say
from alstab.warehouse.rows import Frame, annotated


class Suggesting(WarehouseBase):
    @flatten_options
    def suggest(
        self,
        source: TableFile,
        loading: Loading,
        *,
        options: SuggestOptions,
        progress: bool = False,
        **settings: Any,
    ) -> Frame:
        """Choose the rows to label next, of those whose target is empty, most wanted first.

        Each has its `row` number, its `score` and its own columns. The round's tree is stored:
        `attrs["rounds"]` has each round's PrevStab, and `attrs["findings"]` puts it in words.
        `labels` are earlier batches with their targets filled in, and are remembered. `settings`
        are those of the learner, and `committee`.
        """
        from alstab.workflows.suggesting import suggest

        done = suggest(self._store, source, loading, options, settings, say if progress else None)
        return annotated(
            done.rows,
            done.notes,
            summary={done.table: done.summary},
            target=done.target,
            typed_labels=done.typed_labels,
            rounds=done.rounds,
            findings=done.findings,
        )
