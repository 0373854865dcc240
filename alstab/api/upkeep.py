"""Looking after a warehouse."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from alstab.api.base import WarehouseBase
from alstab.api.running import as_list
from alstab.errors import AlstabError
from alstab.warehouse.rows import Rows
from alstab.warehouse.store import Store

if TYPE_CHECKING:
    import pandas as pd


class Upkeep(WarehouseBase):
    def status(self) -> "pd.DataFrame":
        """One row per `item`: a dataset, a study, something unfinished, a failure, the spool."""
        from alstab.warehouse.upkeep.status import status

        return status(self._store).to_frame()

    def check(self) -> "pd.DataFrame":
        """Verify the warehouse. It is sound if `check()["passed"].all()`."""
        from alstab.warehouse.upkeep.checking.verdicts import check

        return check(self._store).to_frame()

    def remove(
        self,
        *,
        study: str | None = None,
        datasets: str | Sequence[str] | None = None,
        dry_run: bool = False,
    ) -> "pd.DataFrame":
        """Delete a study, or datasets with their results, at once. Returns what went.

        Given both, only that study's results on those datasets go.
        """
        from alstab.warehouse.upkeep.remove import remove

        return remove(self._store, study, as_list(datasets), dry_run=dry_run).to_frame()

    def export(
        self,
        folder: str | os.PathLike[str],
        *,
        format: str = "parquet",
        views: str | Sequence[str] | None = None,
        study: str | None = None,
        datasets: str | Sequence[str] | None = None,
        replace: bool = False,
    ) -> "pd.DataFrame":
        """Write the public views as `parquet` or `csv` files. Returns a row for each file."""
        from alstab.warehouse.upkeep.exporting import export

        with self._store.read() as connection:
            rows = export(
                connection,
                Path(folder).expanduser(),
                format=format,
                views=as_list(views),
                study=study,
                datasets=as_list(datasets),
                replace=replace,
            )
        return rows.to_frame()

    def merge(self, *others: str | os.PathLike[str]) -> "pd.DataFrame":
        """Take in other warehouses, which are only read. Returns a row for each.

        Each is merged wholly, or, if it conflicts with this one, not at all.
        """
        from alstab.warehouse.upkeep.merging.joining import merge
        from alstab.warehouse.upkeep.status import spool_note
        from alstab.worker.request import arranged

        if not others:
            raise AlstabError("Name a warehouse to merge.")
        sources = [Store(Path(other)) for other in others]
        if absent := [source.path for source in sources if not source.path.exists()]:
            raise AlstabError(f"There is no warehouse at {absent[0]}, and nothing was merged.")
        records = [merge(self._store, source, arranged) for source in sources]
        notes = [f"Not merged yet: {note}" for note in map(spool_note, sources) if note]
        return Rows(list(records[0]), records, notes).to_frame()
