"""The one writer: stores and scores finished results while the workers go on."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from alstab.warehouse.file.opening import BusyError
from alstab.warehouse.storing.spool import Spool

# Between transactions the file is free for queries. Each has a fixed cost, so they are few.
_FIRST_PAUSE_SECONDS = 1.0
_LONGEST_PAUSE_SECONDS = 10.0
_TURN_SECONDS = 0.15  # long enough for a waiting query to get in
_BRIEF_SECONDS = 2.0

_T = TypeVar("_T")


def patiently(attempt: Callable[[float], _T], wait: float, tell: Callable[[str], None]) -> _T:
    """Call `attempt(patience)`. If the file stays held, say by whom, and wait `wait` seconds."""
    try:
        return attempt(min(wait, _BRIEF_SECONDS))
    except BusyError as busy:
        if wait <= _BRIEF_SECONDS or not busy.can_wait:
            raise
        tell(f"Waiting up to {wait:g} s for the warehouse, which is held by {busy.holder}.")
    return attempt(wait)


def drain_all(spool: Spool, wait: float, tell: Callable[[str], None]) -> None:
    """Store all that is waiting, and score all that is finished."""
    try:
        while patiently(spool.drain, wait, tell):
            time.sleep(_TURN_SECONDS)
    except BusyError as busy:
        if not spool.waiting():
            raise
        raise BusyError(
            busy.path,
            busy.holder,
            f"The results are safe in {spool.folder}, and the next `alstab run` stores them.",
        ) from None
    spool.tidy()


class Writer(threading.Thread):
    """Drains the spool every few seconds, whenever the file is free."""

    def __init__(self, spool: Spool, tell: Callable[[str], None]) -> None:
        super().__init__(name="alstab-writer")
        self._spool = spool
        self._tell = tell
        self._stopping = threading.Event()
        self._stopped = threading.Event()
        self.error: Exception | None = None

    def run(self) -> None:
        try:
            self._drain_until_stopped()
        except Exception as error:
            self.error = error
        finally:
            self._stopped.set()

    def _drain_until_stopped(self) -> None:
        started = time.monotonic()
        pause, holder = _FIRST_PAUSE_SECONDS, None
        while not self._stopping.wait(pause):
            is_behind = False
            try:
                is_behind = bool(self._spool.waiting()) and self._spool.drain(_BRIEF_SECONDS)
            except BusyError as busy:
                if busy.holder != holder:
                    self._tell(
                        f"The warehouse is held by {busy.holder}. Results are kept meanwhile."
                    )
                holder = busy.holder
            age = time.monotonic() - started
            pause = (
                _TURN_SECONDS
                if is_behind
                else min(_FIRST_PAUSE_SECONDS + age / 4, _LONGEST_PAUSE_SECONDS)
            )

    def stop(self) -> None:
        self._stopping.set()
        # After a Ctrl-C in `join`, Python 3.11 would exit in the middle of the transaction.
        if self.ident is not None:
            self._stopped.wait()
