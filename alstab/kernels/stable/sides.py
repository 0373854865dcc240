"""One attribute's best test for a risk tree: a threshold or a set, with a side for unknown values.

Both are a cut in an order of the bins. Numbers have their own order, and names go by their risk.
"""

import math

from alstab.arrays import Array
from alstab.kernels.compiling import inline
from alstab.kernels.stable.menu import Menu
from alstab.kernels.stable.tally import NO_TEST, TIE, Tally, x_log_x

# Unknown values take the less risky side, unless the other raises G by this much.
_OTHER_SIDE = 4.0
# A value's risk is shrunk towards the node's, by as many rows as should hold this many rare ones.
_PRIOR = 3.0


@inline
def best_sides(
    menu: Menu,
    tally: Tally,
    counts: Array,
    attribute: int,
    filled: int,
    share: float,
    effect: float,
) -> tuple[float, int]:
    """The score, and the last bin of the first branch. Leaves the branches in `tally.sides`."""
    order, by_class = tally.filled[:filled], tally.by_class
    ranks, is_nominal = menu.ranks, menu.value_counts[attribute] > 0
    rows, hits = counts[0] + counts[1], counts[ranks]
    _put_in_order(tally, order, ranks, is_nominal, hits / rows, effect)
    fineness, blanks, blank_hits = (
        menu.fineness[menu.first[attribute] :],
        tally.by_bin[0],
        by_class[0, ranks],
    )
    impurity, least = _impurity(rows, hits), menu.min_cases - TIE
    best, best_count, best_cut, best_side = NO_TEST, 0, 0, 0
    left = left_hits = choices = 0.0
    for count in range(1, filled + (blanks > 0)):
        cut = order[count - 1]
        left, left_hits = left + tally.by_bin[cut], left_hits + by_class[cut, ranks]
        luck = price = 0.0
        if count == filled:  # the unknown values alone
            cut = 0
        elif is_nominal:
            choices += math.log((filled - count + 1) / count)
            luck = menu.prices.choice * choices if filled > 2 else 0.0
        else:
            for place in range(cut + 1, order[count]):  # these thresholds part the cases alike
                cut = place if fineness[place - 1] < fineness[cut - 1] else cut
            luck, price = math.log(filled - 1), menu.prices.fineness * fineness[cut - 1]
        is_left_safer = left_hits * (rows - blanks) <= (hits - blank_hits) * left
        usual = int(count == filled or not is_left_safer)
        for attempt in range(1 + (blanks > 0 and count < filled)):
            side = usual ^ attempt
            size, found = left + blanks * (1 - side), left_hits + blank_hits * (1 - side)
            gain = impurity - _impurity(size, found) - _impurity(rows - size, hits - found)
            evidence = 2 * gain / effect - luck - attempt * _OTHER_SIDE
            if evidence > TIE and min(size, rows - size) > least:
                score = math.sqrt(evidence) - share * price
                if score > best + TIE:
                    best, best_count, best_cut, best_side = score, count, cut, side
                    tally.lucks[attribute] = luck * is_nominal
    if best > NO_TEST:
        _write(tally.sides[attribute], order, is_nominal, best_count, best_cut, best_side)
    return best, best_cut


@inline
def _impurity(rows: float, hits: float) -> float:
    return x_log_x(rows) - x_log_x(hits) - x_log_x(rows - hits)


@inline
def _put_in_order(
    tally: Tally, order: Array, ranks: int, is_nominal: bool, risk: float, effect: float
) -> None:
    if not is_nominal:
        place = 0
        for slot in range(len(order)):
            place += 1
            while tally.by_bin[place] == 0:
                place += 1
            order[slot] = place
        return
    prior, risks = _PRIOR * effect / min(risk, 1 - risk), tally.risks
    for code in order:
        shrunk = (tally.by_class[code, ranks] + prior * risk) / (tally.by_bin[code] + prior)
        risks[code] = math.floor(shrunk * 1e9) + code / len(risks)
    gap = len(order)
    while gap > 1:  # Shell's sort, which needs no memory
        gap = gap // 3 + 1
        for slot in range(gap, len(order)):
            code, place = order[slot], slot
            while place >= gap and risks[order[place - gap]] > risks[code]:
                order[place] = order[place - gap]
                place -= gap
            order[place] = code


@inline
def _write(
    sides: Array, order: Array, is_nominal: bool, count: int, cut: int, unknown: int
) -> None:
    """The first branch of a set has the fewer values, or else the riskier. It lists them."""
    if is_nominal:
        is_turned = 2 * count >= len(order)
        sides[:] = 1
        for code in order[count:] if is_turned else order[:count]:
            sides[code] = 0
        sides[0] = unknown ^ is_turned
    else:
        for place in range(len(sides)):
            sides[place] = 0 < cut < place
        sides[0] = unknown
