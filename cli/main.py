"""The `alstab` command: its list of subcommands, and how a failure is reported."""

import io
import os
import pkgutil
import re
import sys
import warnings
from typing import Annotated, Any

import typer

from alstab.cli.building import Commands, SectionedCommand
from alstab.errors import AlstabError, AlstabWarning
from alstab.storage.connect import ulimit_advice
from alstab.terminal import say, show_notes
from alstab.version import __version__

# Each command's `module:object` within this package, in the order of the help.
_COMMANDS = {
    **{name: f"studies:{name}" for name in ("demo", "stability")},
    **{name: f"fit:{name}" for name in ("fit", "predict", "evaluate", "update")},
    **{name: f"studies:{name}" for name in ("suggest", "add", "run")},
    "query": "query:QUERY",
    **{name: f"query:{name}" for name in ("show", "diff")},
    "plot": "query:PLOT",
    "report": "query:report",
    "import": "studies:IMPORT",
    "sql": "query:sql",
    **{name: f"upkeep:{name}" for name in ("status", "check", "remove", "export", "merge")},
}
_INTERRUPTED = 130
_PIPE_CLOSED = 141
_OUT_OF_MEMORY = re.compile("start new thread|failed to map segment")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"alstab {__version__}")
        raise typer.Exit


def alstab(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the release."),
    ] = False,
) -> None:
    """Can this decision tree be trusted? Stability, active learning and method comparison.

    Start with: alstab demo
    """


def application(words: list[str] | None = None) -> typer.Typer:
    """Build the Typer application. Given the arguments `words`, only their command gets its flags.

    Building the flags of every command takes longer than a query does.
    """
    names = words[:1] if words and words[0] in _COMMANDS else _COMMANDS
    commands = {name: pkgutil.resolve_name(f"alstab.cli.{_COMMANDS[name]}") for name in names}
    app = _group(commands, words, add_completion=False, pretty_exceptions_enable=False)
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    app.callback(context_settings=settings)(alstab)
    return app


def _group(commands: Commands, words: list[str] | None, **options: Any) -> typer.Typer:
    group = typer.Typer(no_args_is_help=True, rich_markup_mode=None, **options)
    for name, entry in commands.items():
        is_named = words is None or words[:1] == [name]
        if isinstance(entry, tuple):
            rest = words and words[1:] if is_named else []
            group.add_typer(_group(entry[1], rest, help=entry[0]), name=name)
        else:
            function = entry if is_named else _placeholder
            group.command(name, cls=SectionedCommand, help=entry.__doc__)(function)
    return group


def _placeholder() -> None:
    """Stands in for a command that is only listed."""


def _show_warning(message: Warning | str, *_where: object, **_how: object) -> None:
    show_notes([str(message)])


def main() -> None:
    """Run the command line. What a user can put right ends in one message, not a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # on Windows, a pipe is not UTF-8 by default
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.simplefilter("always", AlstabWarning)
    warnings.showwarning = _show_warning
    try:
        app = application([word for word in sys.argv[1:] if word != "--"])
        app(prog_name="alstab", windows_expand_args=False)  # it would expand $NAME and ? in SQL
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes stdout again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except (AlstabError, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(1)
    except (ImportError, MemoryError, RuntimeError) as error:
        if not (isinstance(error, MemoryError) or _OUT_OF_MEMORY.search(str(error))):
            raise
        usual = "Out of memory. Use fewer rows or fewer --jobs, or a larger machine."
        say(f"Error: {ulimit_advice() or usual}", "red")
        sys.exit(1)
