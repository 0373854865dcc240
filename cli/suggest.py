"""`alstab suggest`."""

from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import TREE_SETTINGS, Format, Plain, calls, settings_of
from alstab.cli.next_steps import fit_command, say_next
from alstab.cli.output import print_stream
from alstab.cli.reading import notes_last, say_understood
from alstab.studies.settings import SuggestSettings
from alstab.terminal import say
from alstab.text import counted
from alstab.warehouse.rows import frame_cells


@calls(Warehouse.suggest, settings_of({"": SuggestSettings}, ["committee"]), TREE_SETTINGS)
def suggest(warehouse: Plain, format: Format = "table", **options: Any) -> None:
    """Say which rows to label next, of those whose target is empty.

    alstab suggest parts.csv --target faulty --batch 20 -o next.csv

    Type their labels into next.csv, and run it again with --labels next.csv and another -o. Or
    type them into FILE itself. Each round says how far the tree has settled. That is the tree that
    `fit` would keep. The rows are chosen by dkm on two classes, and otherwise by entropy.
    """
    output = options.get("output")
    with notes_last():
        picked = warehouse.suggest(progress=True, **options)
        ((table, summary),) = picked.attrs["summary"].items()
        say_understood(f"Table {table}", summary)
    say("")
    if output is None:
        print_stream(list(picked.columns), frame_cells(picked), format)
    else:
        say(f"Wrote {counted(len(picked), 'row')} to {output}.")
    for sentence in picked.attrs["findings"]:
        say(sentence)
    if picked.attrs["rounds"]:
        rounds = table if picked.attrs["typed_labels"] else None
        flags = {"target": picked.attrs["target"], "rounds": rounds}
        flags["learner"] = options.get("learner") or options.get("criterion")
        fit = fit_command(warehouse, options, **flags)
        say_next("To keep a tree, which the unlabelled rows help to steady:", [fit])
