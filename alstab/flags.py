"""How an argument or a setting appears on the command line, declared beside the thing itself."""

from collections.abc import Iterable
from dataclasses import field, fields
from typing import Any


class Flag:
    """Goes in an `Annotated` type. Without `names` it is a positional argument.

    `kind` is the type on the command line, where that is not the type in Python.
    """

    def __init__(
        self, names: str, metavar: str, help: str, kind: Any = None, choices: Iterable[str] = ()
    ) -> None:
        self.names = names.split()
        self.metavar = metavar
        self.help = help
        self.kind = kind
        self.choices = tuple(choices)


def setting(default: Any, help: str, metavar: str = "", flag: str = "", **facts: Any) -> Any:
    """A field of a class of settings. One that `is_later` than the first release is stored only
    when it is set, so that a study's stored settings stay as they were.
    """
    return field(default=default, metadata={"help": help, "metavar": metavar, "flag": flag} | facts)


def flag_names(settings_type: Any) -> dict[str, str]:
    """By setting. One that is declared again for another default keeps its first flag."""
    declared = [entry for base in settings_type.__mro__[-2::-1] for entry in fields(base)]
    return {
        entry.name: entry.metadata["flag"] or "--" + entry.name.replace("_", "-")
        for entry in declared
        if entry.metadata
    }
