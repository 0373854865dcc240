"""How a query command gets its rows."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec

if TYPE_CHECKING:
    from alstab.warehouse.rows import Connection, Rows

_P = ParamSpec("_P")


def ask(
    db: Path | None,
    question: "Callable[Concatenate[Connection, _P], Rows]",
    /,
    *arguments: _P.args,
    **options: _P.kwargs,
) -> "Rows":
    """Fetch an answer and let go of the file, so that a slow reader holds up no run."""
    from alstab.warehouse.store import Store

    with Store(db).read() as connection:
        return question(connection, *arguments, **options)
