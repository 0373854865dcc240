"""Writes commands.md from the commands' own help: `make commands`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

from alstab.cli.main import application

PAGE = Path(__file__).with_name("commands.md")

_INTRODUCTION = """# Commands

Each section is the command's `--help`. Rows go to stdout; progress, notes and errors go to stderr.
A failure ends with one message and a status other than 0. `--format json` is an array of flat
objects with unrounded numbers, where an infinite one is null. `--format latex` needs booktabs.
The default format, `table`, shows a table's first 1,000 rows. The others show them all.
"""


def _sections(command: Any, name: str, parent: Any = None) -> Iterator[str]:
    context = typer.Context(
        command, parent, name, terminal_width=100, help_option_names=["-h", "--help"]
    )
    below = getattr(command, "commands", {})
    if parent is None or not below:
        yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    for own_name, subcommand in below.items():
        yield from _sections(subcommand, own_name, context)


def page() -> str:
    return "\n".join([_INTRODUCTION, *_sections(typer.main.get_command(application()), "alstab")])


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
