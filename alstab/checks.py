"""Validates options, with messages that suit both the command line and Python."""

import math
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Integral, Real
from typing import Any, Literal, get_args, get_origin, is_typeddict

from alstab.errors import AlstabError, listing, unknown_name

_LARGEST_WHOLE = 2**31 - 1


def whole(name: str, value: object, least: int, most: int = _LARGEST_WHOLE) -> None:
    """Require a whole number from `least` to `most`."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise AlstabError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")


def number(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> None:
    """Require a finite number within the bounds that are given."""
    figure = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
    if not (above < figure < below and at_least <= figure <= at_most):
        bounds = {"above": above, "at least": at_least, "below": below, "at most": at_most}
        wanted = [f"{word} {bound:g}" for word, bound in bounds.items() if math.isfinite(bound)]
        raise AlstabError(f"{name} must be a finite number, {' and '.join(wanted)}, not {value!r}.")


def choice(name: str, value: object, choices: Sequence[object]) -> None:
    """Require one of the choices. A misspelled text gets the nearest one as a hint."""
    if value in choices:
        return
    if isinstance(value, str):
        raise unknown_name(name, value, map(str, choices))
    raise AlstabError(f"{name} must be one of {listing(choices)}, not {value!r}.")


def as_list(value: Any) -> list[Any]:
    """Return one thing or several as a list. A set has no order, so it is sorted."""
    if value is None:
        return []
    # A pipeline or an ensemble can be iterated over, but is one thing.
    if isinstance(value, str | Mapping) or hasattr(value, "fit") or not isinstance(value, Iterable):
        return [value]
    return [plain(item) for item in (sorted(value, key=str) if isinstance(value, Set) else value)]


def plain(value: Any) -> Any:
    """Convert one of NumPy's numbers or texts to Python's own."""
    return value.item() if getattr(value, "shape", None) == () else value


def is_of_type(value: Any, kind: Any) -> bool:
    """Check a JSON value against a type, in which a TypedDict's keys may all be missing."""
    parts = get_args(kind)
    if is_typeddict(kind):
        known = kind.__annotations__
        return isinstance(value, dict) and all(
            is_of_type(value[key], known[key]) for key in value.keys() & known
        )
    if get_origin(kind) in (list, dict):
        items = value.values() if isinstance(value, dict) else value
        return isinstance(value, get_origin(kind)) and all(
            is_of_type(one, parts[-1]) for one in items
        )
    return value in parts if get_origin(kind) is Literal else isinstance(value, kind)


def pairs(flag: str, given: Any) -> dict[str, Any]:
    """Return a dictionary, from one or from texts like NAME=VALUE."""
    if isinstance(given, Mapping):
        return dict(given)
    parts = [str(text).partition("=") for text in as_list(given)]
    found = {name: value for name, sign, value in parts if name and sign}
    if len(found) < len(parts):
        raise AlstabError(f"{flag} takes a name, = and a value, and each name once.")
    return found
