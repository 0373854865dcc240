"""The settings that every learner is given. A learner ignores those that it has no use for."""

from dataclasses import dataclass, fields

from alstab import checks
from alstab.flags import setting
from alstab.trees.options import TreeOptions


@dataclass(frozen=True)
class Settings:
    min_cases: int = setting(2, "Rows that two branches of a test must have.", "N")
    confidence: float = setting(0.25, "C4.5 prunes more as this gets lower.", "SHARE")
    prune: bool = setting(True, "Trees are pruned, except in ensembles.", flag="--prune/--no-prune")
    gain_ratio: bool | None = setting(
        None, "Entropy takes a ratio, and DKM does not.", flag="--gain-ratio/--plain-gain"
    )
    dkm_penalty: float = setting(1.0, "Scales the cost of a threshold under DKM.", "X")
    balance: bool = setting(False, "Weigh the rows so that every class counts alike.")
    max_leaves: int | None = setting(None, "Cut each tree back to this many leaves.", "N")
    prefer: tuple[str, ...] = setting(
        (), "A column for the stable learner to use where others do as well.", "COL"
    )

    def __post_init__(self) -> None:
        self.tree_options("entropy")
        checks.choice("balance", self.balance, (True, False))
        if self.max_leaves is not None:
            checks.whole("max_leaves", self.max_leaves, 2)
        for entry in fields(self):
            if check := entry.metadata.get("check"):
                check(entry.name, getattr(self, entry.name))
        object.__setattr__(self, "prefer", tuple(map(str, checks.as_list(self.prefer))))

    def tree_options(self, criterion: str) -> TreeOptions:
        shared = (entry.name for entry in fields(TreeOptions) if entry.name != "criterion")
        return TreeOptions(criterion, **{name: getattr(self, name) for name in shared})
