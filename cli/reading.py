"""What the commands that read a table share: their options, and how they say what they read."""

from collections.abc import Iterable

from alstab.terminal import say, show_notes


def say_understood(headline: str, summary: Iterable[str], notes: Iterable[str] = ()) -> None:
    """Print what was read, and then the notes on it."""
    say(headline, "bold")
    for line in summary:
        say(f"  {line}")
    show_notes(notes)
