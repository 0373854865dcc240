"""Builds commands from options, and spells the commands that a user can paste next."""

import inspect
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from copy import copy
from inspect import Parameter
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, get_args, get_origin

import typer
from typer.core import TyperArgument, TyperCommand

from alstab.checks import as_list
from alstab.data.options import Reading
from alstab.flags import FILE, TREE, Flag, flatten_options, format_flag, parameters_of
from alstab.learners.settings import Settings
from alstab.terminal import say, show_notes
from alstab.warehouse import Warehouse

Command = Callable[..., None]
# By name: a command, or a group's help and its commands.
Commands: TypeAlias = "Mapping[str, Command | tuple[str, Commands]]"

_FORMATS = ("table", "csv", "json", "markdown", "latex")
Format = Annotated[str, Flag("--format", "", "How to print the rows.", choices=_FORMATS)]
Db = Annotated[
    Path | None, Flag("--db", "PATH", "The warehouse, if not $ALSTAB_DB or alstab.duckdb.")
]


class SectionedCommand(TyperCommand):
    """A command whose plain help groups its flags under headings.

    Typer does that only inside Rich's boxes, which take twice as long to print.
    """

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
        for parameter in self.get_params(ctx):
            usual = "Arguments" if isinstance(parameter, TyperArgument) else "Options"
            if record := parameter.get_help_record(ctx):
                panel = getattr(parameter, "rich_help_panel", None)
                panels.setdefault(panel or usual, []).append(record)
        for panel in sorted(filter(panels.get, panels), key=lambda name: name == FILE):
            with formatter.section(panel):
                formatter.write_dl(panels[panel])


def declared(name: str, annotation: Any, default: Any = None) -> Parameter:
    return Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def calls(
    *sources: Callable[..., Any] | Iterable[Parameter], help: str | None = None, **defaults: Any
) -> Callable[[Command], Command]:
    """Make a command of a function that takes the warehouse and then its options.

    The command gets `--db`, and a flag for each of the function's own options, whether single or in
    a dataclass. A function that only hands `**options` on to a method of `Warehouse` names that
    method in `sources`, and gets its flags too. `defaults` replace those of the flags.
    """

    def build(command: Command) -> Command:
        command = flatten_options(command)
        found: dict[str, Parameter] = {}
        for source in (*sources, command):
            listed = inspect.signature(source).parameters.values() if callable(source) else source
            for one in listed:
                if get_origin(one.annotation) is Annotated:
                    found[one.name] = one.replace(default=defaults.get(one.name, one.default))
        found.setdefault("db", declared("db", Db))

        def run(**options: Any) -> None:
            show_notes(_repeats(found.values()))
            given = {name: value for name, value in options.items() if value not in (None, [], ())}
            command(Warehouse(given.pop("db", None)), **given)

        parameters = [_for_typer(parameter) for parameter in found.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        run.__name__, run.__doc__ = command.__name__, help or command.__doc__
        return run

    return build


def settings_of(
    types: Mapping[str, Any], only: Iterable[str] = (), panel: str | None = None
) -> Iterator[Parameter]:
    """Yield a flag for each setting of some kinds of study, by the kinds' names.

    None of them has a default, since a setting that is not given keeps its stored value.
    """
    users: dict[str, list[str]] = {}
    settings: dict[str, Parameter] = {}
    for kind, settings_type in types.items():
        for setting in parameters_of(settings_type):
            users.setdefault(setting.name, []).append(kind)
            settings.setdefault(setting.name, setting)
    for name in only or users:
        annotation, flag = get_args(settings[name].annotation)
        flag, default = copy(flag), settings[name].default
        flag.panel = panel
        if len(users[name]) < len(types):
            kinds = ", ".join(users[name]).capitalize()
            flag.help = f"{kinds}: {flag.help[0].lower()}{flag.help[1:]}"
        if default and not isinstance(default, bool):
            flag.help += f"  [default: {', '.join(f'{value:.4g}' for value in as_list(default))}]"
        yield declared(name, Annotated[annotation, flag])


def _for_typer(parameter: Parameter) -> Parameter:
    """Translate a parameter with a `Flag` into one with Typer's annotations."""
    kind, flag = get_args(parameter.annotation)
    kind = Literal[flag.choices] if flag.choices else flag.kind or kind
    repeats = get_origin(kind) is list
    default = None if parameter.default == () else parameter.default
    if default is None:
        kind = kind | None
    display: dict[str, Any] = {
        "metavar": flag.metavar or None,
        "show_default": default not in (None, Parameter.empty),
    }
    if flag.names:
        display["rich_help_panel"] = flag.panel
        help = f"{flag.help} Repeatable." if repeats else flag.help
        shown = typer.Option(*flag.names, help=help, **display)
    else:
        shown = typer.Argument(help=flag.help, **display)
    return declared(parameter.name, Annotated[kind, shown], default)


def _repeats(parameters: Iterable[Parameter]) -> Iterator[str]:
    """Yield a note on each flag that takes one value but was given several times."""
    words = [word.partition("=")[0] for word in sys.argv[1:]]
    for parameter in parameters:
        _, flag = get_args(parameter.annotation)
        takes_one = (flag.metavar or flag.choices) and get_origin(flag.kind) is not list
        if takes_one and sum(map(words.count, flag.names)) > 1:
            yield f"{flag.names[0]} takes one value here, so only the last was used."


# The learner's settings that the commands on a user's own table offer.
_TREE_NAMES = ["balance", "max_leaves", "prefer", "min_cases", "confidence"]
TREE_SETTINGS = list(settings_of({"": Settings}, _TREE_NAMES, TREE))


def command(warehouse: Warehouse, verb: str, *arguments: object, **flags: Any) -> str:
    """Spell a command to paste. A flag that is True stands alone, and a list is repeated."""
    if warehouse.path != Warehouse().path:
        flags["db"] = warehouse.path
    spelled = (format_flag("--" + name.replace("_", "-"), given) for name, given in flags.items())
    words = [*chain(*spelled)]
    named = [shlex.quote(str(argument)) for argument in arguments]
    if any(str(argument).startswith("-") for argument in arguments):
        return " ".join(["alstab", verb, *words, "--", *named])
    return " ".join(["alstab", verb, *named, *words])


def flags_of(options: Reading, **first: Any) -> dict[str, Any]:
    """Return the options that were given, to pass on to another command. `first` go before them."""
    values = {one.name: (getattr(options, one.name), one.default) for one in parameters_of(options)}
    given = {name: value for name, (value, default) in values.items() if value != default}
    if options.separator == "\t":  # which would not survive being pasted
        given["separator"] = "tab"
    return first | given | first


def say_next(heading: str, commands: Iterable[str]) -> None:
    say(f"\n{heading}")
    for line in commands:
        say(f"  {line}")
