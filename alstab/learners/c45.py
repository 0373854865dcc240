"""C4.5 under each of its split criteria."""

from alstab.kernels.c45.grower import C45
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable
from alstab.trees.grower import Grower


class Entropy(Learner):
    """C4.5 Release 8 (Quinlan, 1993 and 1996)."""

    name = criterion = "entropy"

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return C45(table.coded, settings.tree_options(self.criterion))


class DKM(Entropy):
    """C4.5 with the impurity of Dietterich, Kearns & Mansour (1996)."""

    name = criterion = "dkm"
    max_classes = 2


def default_c45(class_count: int) -> Learner:
    """Return DKM wherever it can be used, as Dwyer & Holte advise, and otherwise entropy."""
    return DKM() if DKM().takes(class_count) else Entropy()
