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
    """The same with the impurity of Dietterich, Kearns & Mansour (1996)."""

    name = criterion = "dkm"
    max_classes = 2


def steadier_c45(class_count: int) -> Learner:
    """Dwyer & Holte's advice: DKM wherever it can be used."""
    return DKM() if DKM().takes(class_count) else Entropy()
