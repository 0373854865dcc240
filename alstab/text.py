"""Small helpers for messages."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out a text's control characters, so that data cannot drive the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """Write a count with its noun: 1 tree, 1,200 trees."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
