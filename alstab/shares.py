"""Shares in sentences."""

_MOST_DECIMALS = 4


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
