"""The settings that every learner is given. A learner ignores those that it has no use for."""

from dataclasses import dataclass, fields
from functools import partial
from typing import Annotated

from alstab import checks
from alstab.flags import REPEATABLE, TREE, Flag
from alstab.trees.options import TreeOptions

_flag = partial(Flag, panel=TREE)
Prune = Annotated[bool, _flag("--prune/--no-prune", "", "Trees are pruned, except in ensembles.")]


@dataclass(frozen=True)
class Settings:
    """The options of growing one tree. Each kind of study adds its own, in a subclass."""

    min_cases: Annotated[
        int, _flag("--min-cases", "N", "Rows that two branches of a test must have.")
    ] = 2
    confidence: Annotated[
        float, _flag("--confidence", "SHARE", "C4.5 prunes more as this gets lower.")
    ] = 0.25
    prune: Prune = True
    gain_ratio: Annotated[
        bool | None,
        _flag("--gain-ratio/--plain-gain", "", "Entropy takes a ratio, and DKM does not."),
    ] = None
    dkm_penalty: Annotated[
        float, _flag("--dkm-penalty", "X", "Scales the cost of a threshold under DKM.")
    ] = 1.0
    balance: Annotated[
        bool, _flag("--balance", "", "Weigh the rows so that every class counts alike.")
    ] = False
    max_leaves: Annotated[
        int | None, _flag("--max-leaves", "N", "Cut each tree back to this many leaves.")
    ] = None
    prefer: Annotated[
        tuple[str, ...],
        _flag(
            "--prefer",
            "COL",
            "A column for the stable learner to use where others do as well.",
            REPEATABLE,
        ),
    ] = ()

    def __post_init__(self) -> None:
        self.tree_options("entropy")
        checks.choice("balance", self.balance, (True, False))
        if self.max_leaves is not None:
            checks.whole("max_leaves", self.max_leaves, 2)
        object.__setattr__(self, "prefer", tuple(map(str, checks.as_list(self.prefer))))

    def tree_options(self, criterion: str) -> TreeOptions:
        """Return those of the settings that C4.5 takes."""
        shared = (entry.name for entry in fields(TreeOptions) if entry.name != "criterion")
        return TreeOptions(criterion, **{name: getattr(self, name) for name in shared})
