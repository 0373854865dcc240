"""How a query command gets its rows."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, TypeVar

if TYPE_CHECKING:
    from alstab.warehouse.rows import Connection

_P = ParamSpec("_P")
_Answer = TypeVar("_Answer")


def ask(
    db: Path | None,
    question: "Callable[Concatenate[Connection, _P], _Answer]",
    /,
    *arguments: _P.args,
    **options: _P.kwargs,
) -> _Answer:
    """Fetch an answer and let go of the file, so that a slow reader holds up no run."""
    from alstab.warehouse.store import Store

    with Store(db).read() as connection:
        return question(connection, *arguments, **options)
