"""What one run computed, set against what the warehouse holds in the end."""

from typing import NamedTuple

from alstab.text import counted
from alstab.warehouse.storing.spool import Spool
from alstab.worker.units import Outcome, Unit


class Tally(NamedTuple):
    stored: list[Unit]
    discarded: int
    notes: list[str]


class Ledger:
    def __init__(self) -> None:
        self.failures: list[str] = []
        self._computed: list[tuple[Unit, float]] = []

    def note(self, unit: Unit, outcome: Outcome) -> None:
        if outcome.failure:
            self.failures.append(f"{unit}: {outcome.failure}")
        else:
            self._computed.append((unit, outcome.seconds))

    def settle(self, spool: Spool, word: str) -> Tally:
        """Any process may have stored a result, or removed it, so only the file can tell."""
        held, existing = spool.seconds, spool.keys or set()
        stored, causes = [], dict.fromkeys([_REMOVED, _BEATEN, _SPOILT], 0)
        for unit, seconds in self._computed:
            if (found := held.get((unit.series, unit.run))) == seconds:
                stored.append(unit)
            elif found is not None:
                causes[_BEATEN] += 1
            else:
                causes[_SPOILT if unit.series in existing else _REMOVED] += 1
        notes = [f"Discarded {counted(n, word)}: {cause}" for cause, n in causes.items() if n]
        return Tally(stored, sum(causes.values()), notes)


_REMOVED = "the study or the dataset was removed or replaced meanwhile."
_BEATEN = "another `alstab run` stored the same first."
_SPOILT = "the results were removed or damaged meanwhile. Run again to compute them."
