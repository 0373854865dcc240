"""`alstab run`."""

from typing import Any

from alstab.api.warehouse import Warehouse
from alstab.cli.building import calls, settings_of
from alstab.kinds import KINDS, RUNNABLE
from alstab.terminal import say
from alstab.text import counted


@calls(Warehouse.run, settings_of({name: KINDS[name].settings_type for name in RUNNABLE}))
def run(warehouse: Warehouse, **options: Any) -> None:
    """Compute what is missing from a study.

    alstab run --runs 5 --sampler random --sampler qbag

    alstab run cv --classifier logistic --classifier mine:model

    A method may have a name and arguments: 'low=mine:Dense(beta=0.5)', 'q20=qbag(committee=20)'.

    A new study has the paper's five samplers and two learners, unless you name others. It can gain
    datasets, methods, learners, runs and splits. Its other settings are fixed, and a later run uses
    them.
    """
    summary = warehouse.run(progress=True, **options)
    if (summary.units or summary.discarded) and not options["dry_run"]:
        stored = counted(summary.units, KINDS[summary.kind].run_word)
        say(f"Stored {stored} in {summary.seconds:,.0f} s.")
