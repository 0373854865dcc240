"""Options: each is declared once, as a type that carries its command-line flag and its help.

Related options are the fields of a frozen dataclass, which internal functions take as one argument.
`flatten_options` lets a public method take those fields as keyword arguments instead.
"""

import shlex
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any, TypeVar, get_args

from alstab.checks import as_list
from alstab.errors import unknown_name

REPEATABLE = list[str]  # the `kind` of an option that may be given more than once
# The headings of the help.
COLUMNS, RISK, TREE, FILE = "Columns and labels", "Risk", "The tree", "Reading the file"

_R = TypeVar("_R")


class Flag:
    """How an option appears on the command line: `Annotated[int, Flag("--runs", "N", "Help.")]`.

    Without `names` it is a positional argument. `kind` is the type on the command line, where that
    is not the type in Python. `panel` is its heading in the help.
    """

    def __init__(
        self,
        names: str,
        metavar: str,
        help: str,
        kind: Any = None,
        choices: Iterable[str] = (),
        panel: str | None = None,
    ) -> None:
        self.names = names.split()
        self.metavar = metavar
        self.help = help
        self.kind = kind
        self.choices = tuple(choices)
        self.panel = panel


def repeatable(names: str, help: str, metavar: str = "NAME", panel: str | None = None) -> Flag:
    """Return the flag of an option that takes a text, and may be given more than once."""
    return Flag(names, metavar, help, REPEATABLE, panel=panel)


def flag_of(annotation: Any) -> Flag | None:
    return next((part for part in get_args(annotation) if isinstance(part, Flag)), None)


def parameters_of(options: Any, *, positional: bool = False) -> list[Parameter]:
    """A parameter for each field of a dataclass that has a flag, with the field's default.

    With `positional`, a field that is not `kw_only` may also be given by its place.
    """
    return [
        Parameter(
            field.name,
            Parameter.POSITIONAL_OR_KEYWORD
            if positional and not field.kw_only
            else Parameter.KEYWORD_ONLY,
            default=Parameter.empty if field.default is MISSING else field.default,
            annotation=field.type,
        )
        for field in fields(options)
        if flag_of(field.type)
    ]


def format_flag(flag: str, given: Any) -> list[str]:
    """Return the flag as typed in a shell, once for each value. A boolean one is `--on/--off`."""
    on, _, off = flag.partition("/")
    arguments = [
        (on if value else off) if isinstance(value, bool) else f"{flag} {shlex.quote(str(value))}"
        for value in as_list(given)
    ]
    return list(filter(None, arguments))


def flatten_options(method: Callable[..., _R]) -> Callable[..., _R]:
    """Let callers pass the fields of each dataclass that `method` takes as arguments of their own.

    `fit(source, loading: Loading)` is then called as `fit(source, target="y", drop="id")`.
    """
    declared = signature(method)
    groups = {
        name: parameters_of(one.annotation, positional=one.kind is one.POSITIONAL_OR_KEYWORD)
        for name, one in declared.parameters.items()
        if is_dataclass(one.annotation) and parameters_of(one.annotation)
    }
    flat = [each for name, one in declared.parameters.items() for each in groups.get(name, [one])]
    public = declared.replace(parameters=sorted(flat, key=lambda one: one.kind))
    takes_any = any(one.kind is one.VAR_KEYWORD for one in flat)

    @wraps(method)
    def flattened(*arguments: Any, **keywords: Any) -> _R:
        if not takes_any and (unknown := sorted(keywords.keys() - public.parameters)):
            raise unknown_name("option", unknown[0], list(public.parameters)[1:])
        given = public.bind(*arguments, **keywords).arguments
        for name, members in groups.items():
            values = {one.name: given.pop(one.name) for one in members if one.name in given}
            given[name] = declared.parameters[name].annotation(**values)
        call = declared.bind_partial()
        call.arguments.update(given)
        return method(*call.args, **call.kwargs)

    vars(flattened)["__signature__"] = public
    return flattened
