"""One colour, marker and dash for each method, in every figure."""

from collections.abc import Iterable
from typing import Any

from alstab.kinds import KINDS
from alstab.registry import LEARNERS

# Okabe and Ito's colours for colour-blind readers, with indigo for their faint yellow. Markers and
# dashes tell the methods apart in grey. The counts share no factor, so pairs repeat only after 88.
_COLOURS = ("#3d3d3d", "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#332288")
_MARKERS = ("o", "s", "^", "D", "v", "P", "X", "*", "<", ">", "p")
_DASHES = ((0, (4, 1.5)), "-", (0, (6, 1.2, 1, 1.2)), (0, (1, 1)), (0, (2.2, 1.2)))
_MARKER_SIZES = {"s": 4.1, "D": 3.8, "*": 7.0, "P": 5.4, "X": 5.4}

_BUILT_IN_METHODS = [*(kind.methods for kind in KINDS.values()), tuple(LEARNERS)]


class Palette:
    """The style of each method. Given all of a study's, it is the same whichever are drawn."""

    def __init__(self, methods: Iterable[str]) -> None:
        names = list(methods)
        built_in = max(
            _BUILT_IN_METHODS, key=lambda family: (len({*family} & {*names}), -len(family))
        )
        self._indices = {name: n for n, name in enumerate(dict.fromkeys([*built_in, *names]))}

    def colour(self, method: str) -> str:
        return _COLOURS[self._indices[method] % len(_COLOURS)]

    def point(self, method: str, scale: float = 1.0) -> dict[str, Any]:
        """The arguments of a Line2D that has only the method's markers."""
        marker = _MARKERS[self._indices[method] % len(_MARKERS)]
        return {
            "color": self.colour(method),
            "marker": marker,
            "markersize": _MARKER_SIZES.get(marker, 4.7) * scale,
            "markeredgecolor": "white",
            "markeredgewidth": 0.4,
            "linestyle": "none",
        }

    def line(self, method: str) -> dict[str, Any]:
        """The arguments of a Line2D that has the method's markers and dashes."""
        dashes = _DASHES[self._indices[method] % len(_DASHES)]
        return {**self.point(method, 1.1), "linestyle": dashes}
