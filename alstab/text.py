"""Small helpers for messages."""

import re

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that data cannot drive the terminal."""
    return _CONTROL.sub(lambda found: f"\\x{ord(found[0]):02x}", text)


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """1 tree, 1,200 trees."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
