"""Words for messages: counts, lists and shares."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")

_MOST_DECIMALS = 4


def printable(text: str) -> str:
    """Spell out a text's control characters, so that data cannot drive the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun: 1 tree, 1,200 trees."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def percent_text(share: float | None, decimals: int = 0) -> str:
    """Write a share as a percentage, which is never rounded to 0% or 100% unless it is that."""
    if share is None:
        return ""
    step = 10.0 ** (-2 - decimals)
    if 0 < share < step / 2:
        return f"<{step:.{decimals}%}"
    return f">{1 - step:.{decimals}%}" if 1 - step / 2 <= share < 1 else f"{share:.{decimals}%}"


def share(value: float | None) -> str:
    """Write a share as a percentage, with one decimal if it is small."""
    return told_apart(value)[0]


def told_apart(*values: float | None, decimals: int = 0) -> list[str]:
    """Write shares as percentages, with enough decimals that no two which differ read alike."""
    known = {value for value in values if value is not None}
    if any(0 < value < 0.095 for value in known):
        decimals = max(decimals, 1)
    while len({percent_text(value, decimals) for value in known}) < len(known) and (
        decimals < _MOST_DECIMALS
    ):
        decimals += 1
    return [percent_text(value, decimals) for value in values]


def is_rare(class_share: float, commonest_share: float) -> bool:
    """Tell whether a class is rare. Of two classes, that means under a fifth of the rows."""
    return class_share < commonest_share / 4
