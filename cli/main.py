"""The `alstab` command: its list of subcommands, and how a failure is reported."""

import copy
import io
import os
import sys
import warnings
from typing import Annotated

import typer

from alstab.cli.add import add
from alstab.cli.console import say, show_notes
from alstab.cli.demo import demo
from alstab.cli.import_scores import importing
from alstab.cli.models import evaluate, fit, predict, update
from alstab.cli.query import plot, query
from alstab.cli.report import report
from alstab.cli.run import run
from alstab.cli.sql import sql
from alstab.cli.stability import stability
from alstab.cli.suggest import suggest
from alstab.cli.trees import diff, show
from alstab.cli.upkeep import check, export, merge, remove, status
from alstab.errors import AlstabError, AlstabWarning
from alstab.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)

app.command()(demo)
app.command()(stability)
app.command()(fit)
app.command()(predict)
app.command()(evaluate)
app.command()(update)
app.command()(suggest)
app.command()(add)
app.command()(run)
app.add_typer(query, name="query")
app.command()(show)
app.command()(diff)
app.add_typer(plot, name="plot")
app.command()(report)
app.add_typer(importing, name="import")
app.command()(sql)
app.command()(status)
app.command()(check)
app.command()(remove)
app.command()(export)
app.command()(merge)

_INTERRUPTED = 130
_PIPE_CLOSED = 141


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"alstab {__version__}")
        raise typer.Exit


@app.callback()
def alstab(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the release."),
    ] = False,
) -> None:
    """Can this decision tree be trusted? Stability, active learning and method comparison.

    Start with: alstab demo
    """


def _narrowed(group: typer.Typer, words: list[str]) -> typer.Typer:
    """With flags only for the command that is named: building all takes longer than a query."""
    narrow, wanted = copy.copy(group), words[0] if words else None
    narrow.registered_commands, narrow.registered_groups = [], []
    for info in group.registered_commands:
        assert info.callback
        name = info.name or info.callback.__name__
        narrow.command(name, help=info.callback.__doc__)(info.callback if name == wanted else _idle)
    for below in group.registered_groups:
        assert below.typer_instance
        rest = words[1:] if below.name == wanted else []
        narrow.add_typer(_narrowed(below.typer_instance, rest), name=below.name)
    return narrow


def _idle() -> None:
    """Stands in for a command that is only listed."""


def _show_warning(message: Warning | str, *_where: object, **_how: object) -> None:
    show_notes([str(message)])


def main() -> None:
    """Run the command line. What a user can put right ends in one message, not a traceback."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Windows gives a redirected one its ANSI page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    warnings.simplefilter("always", AlstabWarning)
    warnings.showwarning = _show_warning
    try:
        _narrowed(app, [word for word in sys.argv[1:] if word != "--"])(prog_name="alstab")
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    except BrokenPipeError:
        # Python flushes stdout again on its way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(_PIPE_CLOSED)
    except (AlstabError, OSError) as error:
        say(f"Error: {error}", "red")
        sys.exit(1)
    except MemoryError:
        say("Error: Out of memory. Use fewer rows or fewer --jobs, or a larger machine.", "red")
        sys.exit(1)
