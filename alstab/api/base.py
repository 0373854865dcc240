"""What every group of `Warehouse` methods shares."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from alstab.checks import as_list
from alstab.data.options import Reading
from alstab.warehouse.queries.arguments import among
from alstab.warehouse.rows import Rows, select

if TYPE_CHECKING:
    import pandas as pd

_Method = TypeVar("_Method", bound=Callable[..., Any])

# The methods that are an `alstab query`, each with its layout if it has one.
QUERIES: dict[str, str | None] = {}


def query(layout: str | None = None) -> Callable[[_Method], _Method]:
    """Make a method an `alstab query`. `layout` is a `module:function` of `report.tables`."""

    def register(method: _Method) -> _Method:
        QUERIES[method.__name__] = layout and f"alstab.report.tables.{layout}"
        return method

    return register


def passed(arguments: Mapping[str, Any], *kept_back: str) -> dict[str, Any]:
    """A method's own arguments, from its `locals()`, to hand on under the same names."""
    return {name: value for name, value in arguments.items() if name not in ("self", *kept_back)}


def parted(options: Mapping[str, Any]) -> tuple[Reading, dict[str, Any]]:
    """The options of reading a file, and the settings that are given."""
    reading: Any = {key: options[key] for key in options if key in Reading.__annotations__}
    settings = {key: value for key, value in options.items() if key not in reading}
    return reading, {key: value for key, value in settings.items() if value is not None}


class WarehouseBase:
    """Knows the file, and holds it only during a call."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        from alstab.warehouse.store import Store

        self._store = Store(path)

    @property
    def path(self) -> Path:
        return self._store.path

    def __repr__(self) -> str:
        return f"Warehouse({str(self.path)!r})"

    def _ask(self, question: Callable[..., Rows], arguments: Mapping[str, Any]) -> "pd.DataFrame":
        with self._store.read() as connection:
            rows = question(connection, **passed(arguments))
        return self._deliver(rows)

    def _ask_sql(self, sql: str, arguments: Mapping[str, Any]) -> "pd.DataFrame":
        """The rows of a query that has a column for each argument: `dataset` for `datasets`."""
        given = {name: as_list(value) for name, value in passed(arguments).items()}
        tests = [test for name in given for test in among(name.removesuffix("s"), given[name])]
        narrowed = f"from ({sql})\nwhere {' and '.join(tests) or 'true'}\norder by all"
        return self._ask(lambda connection: select(connection, narrowed), {})

    def _deliver(self, rows: Rows) -> "pd.DataFrame":
        """The command line keeps the rows as they are, since pandas is slow to import."""
        return rows.to_frame()
