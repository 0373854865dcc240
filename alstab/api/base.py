"""What every group of `Warehouse` methods shares."""

import os
from pathlib import Path

from alstab.warehouse.store import Store


class WarehouseBase:
    """Knows the file, and holds it only during a call."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._store = Store(path)

    @property
    def path(self) -> Path:
        return self._store.path

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"
