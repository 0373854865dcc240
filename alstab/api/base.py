"""What every group of `Warehouse` methods shares."""

import os
from pathlib import Path

from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Frame, Rows


class WarehouseBase:
    """Knows the file, and holds it only during a call."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._store = Store(path)

    @property
    def path(self) -> Path:
        return self._store.path

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    def _deliver(self, rows: Rows) -> Frame:
        """The command line keeps the rows as they are, since pandas is slow to import."""
        return rows.to_frame()
