"""The error that users see, and help in wording it."""

import difflib
from collections.abc import Iterable

_MOST_LISTED = 12


class AlstabError(ValueError):
    """A problem that the user can put right. Its message names the cause and the cure."""


class AlstabWarning(UserWarning):
    """A note that the command line would print beside a result."""


def listing(names: Iterable[object], most: int = _MOST_LISTED) -> str:
    """Join names with commas, and cut the list short when there are many."""
    texts = [str(name) for name in names]
    rest = len(texts) - most
    return ", ".join(texts[:most]) + (f" and {rest:,} more" if rest > 0 else "")


def unknown_name(kind: str, name: str, known: Iterable[str]) -> AlstabError:
    """Return the error for a name that does not exist, with the nearest one that does."""
    choices = list(known)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = difflib.get_close_matches(name.casefold(), folded, n=1)
    guess = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    offer = f" Choose from: {listing(choices)}." if choices else ""
    return AlstabError(f"There is no {kind} {name!r}.{guess}{offer}")
