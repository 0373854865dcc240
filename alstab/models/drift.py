"""Whether new rows are unlike those in fitting, which needs no labels.

Each *sign* is a yes or a no for a row: it is under some rule, or a tested column is blank, unseen
or out of range. A sign has drifted if its share has moved by more than chance, and by enough to
matter.
"""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from alstab.arrays import Array
from alstab.data.columns.ambiguity import check_sentinel
from alstab.data.columns.unknowns import sentinel
from alstab.data.dataset import Dataset
from alstab.data.loading import Loaded
from alstab.data.options import Reading
from alstab.errors import AlstabError
from alstab.models.kept import Kept
from alstab.shares import told_apart

_LEVEL = 0.05
_MATTERS = 0.05
_TAIL = 0.01
_MOST_RULES, _FEW_ROWS = 50, 10

Profile = dict[str, Any]


class _Sign(NamedTuple):
    subject: str
    is_shown: Array
    may_fall: bool = False


def profile(kept: Kept, learnt: Dataset) -> Profile:
    """Each sign's share in fitting, and how far rows of one group or period have it together."""
    ranges = {}
    for place in kept.tree.tested:
        name, values = kept.tree.attributes[place]
        known = learnt.cells[:, place][np.isfinite(learnt.cells[:, place])]
        if values is None and len(known):
            low, *usual, high = np.quantile(
                known, [0, _TAIL, 1 - _TAIL, 1], method="nearest"
            ).tolist()
            ranges[name] = [2 * low - high, *usual, 2 * high - low]
    units = learnt.splitter.units
    sizes = np.ones(len(learnt)) if units is None else np.bincount(units)
    signs = {}
    for subject, is_shown, _ in _signs(kept, learnt.cells, kept.score(learnt.cells).rules, ranges):
        share, tie = float(is_shown.mean()), 0.0
        if units is not None and 0 < share < 1 and (pairs := sizes @ (sizes - 1)):
            gaps = np.bincount(units, is_shown - share)
            scatter = gaps @ gaps * len(sizes) / max(len(sizes) - 1, 1) / (share * (1 - share))
            tie = float(np.clip((scatter - len(units)) / pairs, 0, 1))
        signs[subject] = [share, tie]
    blanks = np.isnan(learnt.cells).sum(axis=0)
    return {
        "rows": len(learnt),
        "unit_size": float(sizes @ sizes / sizes.sum()),
        "ranges": ranges,
        "signs": signs,
        "has_unknown": [
            name for (name, _), has in zip(learnt.attributes, blanks, strict=True) if has
        ],
    }


def drift(kept: Kept, then: Profile, cells: Array, rules: Array) -> list[str]:
    """A sentence on each sign that has drifted."""
    signs, found = list(_signs(kept, cells, rules, then["ranges"])), []
    bar = NormalDist().inv_cdf(_LEVEL / 2 / max(len(signs), 1)) ** 2
    # What was rare in fitting shows little of how it comes in runs.
    usual_tie = float(
        np.median([tie for share, tie in then["signs"].values() if 0 < share < 1] or [0])
    )
    for subject, is_shown, may_fall in signs if len(cells) else ():
        (before, tie), now = then["signs"][subject], float(is_shown.mean())
        tie = max(tie, usual_tie) if before < _MATTERS else tie
        worths = [
            rows / (1 + (min(rows, then["unit_size"]) - 1) * tie)
            for rows in (then["rows"], len(cells))
        ]
        pooled = (before * worths[0] + now * worths[1]) / sum(worths)
        evidence = worths[0] * _divergence(before, pooled) + worths[1] * _divergence(now, pooled)
        if (abs(now - before) if may_fall else now - before) >= _MATTERS and evidence > bar:
            was, is_now = told_apart(before, now)
            found.append(f"{subject} in {is_now} of the rows, against {was} in fitting.")
    return found


def require_same_units(kept: Kept, then: Profile, loaded: Loaded, reading: Reading) -> None:
    """Raise AlstabError if a tested column is mostly on another scale, or has a new sentinel."""
    dataset, source = loaded.dataset, loaded.table.source
    for place in sorted(kept.tree.tested):
        name, column = dataset.attributes[place].name, dataset.cells[:, place]
        known = column[~np.isnan(column)]
        if name not in then["ranges"] or name in dataset.dates or not len(known):
            continue
        least, low, high, most = then["ranges"][name]
        if (value := sentinel(known)) is not None and not least <= value <= most:
            check_sentinel(name, known, reading)
        if len(known) >= _FEW_ROWS and low < high:  # so that an outlier in fitting hides nothing
            least, most = max(2 * low - high, low / 10 if low > 0 else least), 2 * high - low
        if (is_far := (known < least) | (known > most)).mean() > 0.5:
            raise AlstabError(
                f"Column {name!r} of {source} seems to be in another unit: {is_far.mean():.0%} "
                f"of its values lie far outside the {low:g} to {high:g} that the model was fitted "
                f"on, and its median is {np.median(known):g}. Convert it, or pass --allow-drift to "
                "score the rows as they are."
            )


def _signs(
    kept: Kept, cells: Array, rules: Array, ranges: dict[str, list[float]]
) -> Iterator[_Sign]:
    for place in sorted(kept.tree.tested):
        (name, values), column = kept.tree.attributes[place], cells[:, place]
        yield _Sign(f"{name!r} is unknown", np.isnan(column), may_fall=True)
        if values is not None:
            yield _Sign(f"{name!r} has a value that the model has not seen", column >= len(values))
        elif name in ranges:
            least, low, high, most = ranges[name]
            yield _Sign(f"{name!r} is outside its usual range", (column < low) | (column > high))
            yield _Sign(
                f"{name!r} is far outside its fitted range", (column < least) | (column > most)
            )
    leaves = np.flatnonzero(kept.rules)
    for leaf in leaves[np.argsort(-kept.counts[leaves].sum(axis=1), kind="stable")[:_MOST_RULES]]:
        yield _Sign(f"Rule {kept.rules[leaf]} applies", rules == kept.rules[leaf], may_fall=True)


def _divergence(share: float, usual: float) -> float:
    """One row's part of the likelihood-ratio statistic."""
    pairs = (share, usual), (1 - share, 1 - usual)
    return 2 * sum(own * math.log(own / other) for own, other in pairs if own > 0 and other > 0)
