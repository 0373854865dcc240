"""`alstab suggest`."""

from typing import Any

from alstab.api.options import TableFile
from alstab.api.warehouse import Warehouse
from alstab.cli.building import TREE_SETTINGS, Format, calls, settings_of
from alstab.cli.next_steps import command, flags_of, say_next
from alstab.cli.output import print_stream
from alstab.cli.reading import say_understood
from alstab.data.options import Loading
from alstab.studies.options import SuggestOptions
from alstab.studies.settings import SuggestSettings
from alstab.terminal import say
from alstab.text import counted
from alstab.warehouse.rows import frame_cells


@calls(settings_of({"": SuggestSettings}, ["committee"]), TREE_SETTINGS)
def suggest(
    warehouse: Warehouse,
    source: TableFile,
    loading: Loading,
    options: SuggestOptions,
    format: Format = "table",
    **settings: Any,
) -> None:
    """Say which rows to label next, of those whose target is empty.

    alstab suggest parts.csv --target faulty --batch 20 -o next.csv

    Type their labels into next.csv, and run it again with --labels next.csv and another -o. Or
    type them into FILE itself. Each round says how far the tree has settled. That is the tree that
    `fit` would keep. The rows are chosen by dkm on two classes, and otherwise by entropy.
    """
    from alstab.workflows.suggesting import suggest

    result = suggest(warehouse._store, source, loading, options, settings, say)
    say_understood(f"Table {result.table}", result.summary, result.notes)
    say("")
    if options.output is None:
        print_stream(list(result.rows.columns), frame_cells(result.rows), format)
    else:
        say(f"Wrote {counted(len(result.rows), 'row')} to {options.output}.")
    for sentence in result.findings:
        say(sentence)
    if result.rounds:
        settings.pop("committee", None)
        flags = flags_of(loading, target=result.target) | {"seed": options.seed} | settings
        flags["rounds"] = result.table if result.typed_labels else None
        flags["learner"] = options.learner or options.criterion
        fit = command(warehouse, "fit", source, **flags)
        say_next("To keep a tree, which the unlabelled rows help to steady:", [fit])
