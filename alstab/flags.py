"""How an argument or a setting appears on the command line, declared beside the thing itself."""

from collections.abc import Callable, Iterable
from dataclasses import field, fields
from functools import wraps
from inspect import Parameter, signature
from typing import Any, ParamSpec, TypeVar, get_args

SEVERAL = list[str]
COLUMNS, RISK, TREE, FILE = "Columns and labels", "Risk", "The tree", "Reading the file"

_P = ParamSpec("_P")
_R = TypeVar("_R")


class Flag:
    """Goes in an `Annotated` type. Without `names` it is a positional argument.

    `kind` is the type on the command line, where that is not the type in Python. `default` is for
    a key of a TypedDict, which cannot state its own. `panel` is its heading in the help.
    """

    def __init__(
        self,
        names: str,
        metavar: str,
        help: str,
        kind: Any = None,
        choices: Iterable[str] = (),
        default: Any = None,
        panel: str | None = None,
    ) -> None:
        self.names = names.split()
        self.metavar = metavar
        self.help = help
        self.kind = kind
        self.choices = tuple(choices)
        self.default = default
        self.panel = panel


def keywords(options: type) -> list[Parameter]:
    """A TypedDict's keys that have a flag."""
    return [
        Parameter(name, Parameter.KEYWORD_ONLY, default=get_args(kind)[1].default, annotation=kind)
        for name, kind in options.__annotations__.items()
        if hasattr(kind, "__metadata__")
    ]


def spelled_out(function: Callable[_P, _R]) -> Callable[_P, _R]:
    """Give a function each key of its `**options: Unpack[...]` as an argument with a default."""
    own = signature(function)
    *named, last = own.parameters.values()
    whole = own.replace(parameters=[*named, *keywords(*get_args(last.annotation))])

    @wraps(function)
    def checked(*arguments: _P.args, **options: _P.kwargs) -> _R:
        bound = whole.bind(*arguments, **options)
        bound.apply_defaults()
        return function(*bound.args, **bound.kwargs)

    vars(checked)["__signature__"] = whole
    return checked


def setting(default: Any, help: str, metavar: str = "", flag: str = "", **facts: Any) -> Any:
    """A field of a class of settings. `check` is called with its name and its value."""
    return field(default=default, metadata={"help": help, "metavar": metavar, "flag": flag} | facts)


def flag_names(settings_type: Any) -> dict[str, str]:
    """By setting. One that is declared again for another default keeps its first flag."""
    declared = [entry for base in settings_type.__mro__[-2::-1] for entry in fields(base)]
    return {
        entry.name: entry.metadata["flag"] or "--" + entry.name.replace("_", "-")
        for entry in declared
        if entry.metadata
    }
