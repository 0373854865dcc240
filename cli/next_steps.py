"""Commands to paste, which work as they are printed."""

import shlex
from collections.abc import Iterable
from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.checks import as_list
from alstab.data.options import Reading
from alstab.flags import parameters_of
from alstab.terminal import say


def command(warehouse: Warehouse, verb: str, *arguments: object, **flags: Any) -> str:
    """Spell a command to paste. A flag that is True stands alone, and a list is repeated."""
    if warehouse.path != Warehouse().path:
        flags["db"] = warehouse.path
    words = []
    for name, given in flags.items():
        flag = "--" + name.replace("_", "-")
        for value in as_list(given):
            words += [flag] if value is True else [] if value is False else [flag, str(value)]
    named = list(map(str, arguments))
    is_like_a_flag = any(word.startswith("-") for word in named)
    return f"alstab {verb} " + shlex.join(
        [*words, "--", *named] if is_like_a_flag else named + words
    )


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
