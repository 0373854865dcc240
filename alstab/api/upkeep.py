"""Looking after a warehouse."""

from collections.abc import Callable

from alstab.api.base import WarehouseBase
from alstab.api.options import Place
from alstab.flags import flatten_options
from alstab.warehouse.rows import Frame
from alstab.warehouse.upkeep.options import ExportOptions, RemoveOptions


class Upkeep(WarehouseBase):
    def status(self) -> Frame:
        """List each `item`: a dataset, a study, a model, something unfinished, or a failure."""
        from alstab.warehouse.upkeep.status import status

        return status(self._store).to_frame()

    def check(self, *, starting: Callable[[str], None] | None = None) -> Frame:
        """Verify the warehouse. It is sound if `check()["passed"].all()`.

        `starting` is called with the name of each check as it begins.
        """
        from alstab.warehouse.upkeep.checking.verdicts import check

        return check(self._store, starting).to_frame()

    @flatten_options
    def remove(self, *, options: RemoveOptions) -> Frame:
        """Delete models, a study, or datasets with their results, at once. Returns what went.

        Given datasets and a study or a method, only its results on those datasets go.
        """
        from alstab.warehouse.upkeep.remove import remove

        return remove(self._store, options).to_frame()

    @flatten_options
    def export(self, options: ExportOptions) -> Frame:
        """Write the public views, and your own views and tables, as `parquet` or `csv` files.

        Returns a row for each file. If `folder` ends in .duckdb, it is a backup of the whole.
        """
        from alstab.warehouse.upkeep.exporting import export

        return export(self._store, options).to_frame()

    def merge(self, *others: Place) -> Frame:
        """Take in other warehouses, which are only read. Returns a row for each.

        Each is merged wholly, or, if it conflicts with this one, not at all.
        """
        from alstab.warehouse.upkeep.merging.joining import merge

        return merge(self._store, others).to_frame()
