"""The built-in learners, and how any learner that a user names is found."""

from copy import copy
from dataclasses import fields
from functools import partial
from typing import Any, Self

from alstab import registry
from alstab.errors import AlstabError
from alstab.kernels.c45.grower import C45
from alstab.kernels.stable.builder import Penalties
from alstab.kernels.stable.grower import StableGrower
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.plugins import Role, copy_with_name, instantiate
from alstab.trees.coding import CodedTable
from alstab.trees.tree import Grower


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


class Stable(Learner):
    """A tree that fresh rows would give again. A forest labels the pool for it, if there is one."""

    name = "stable"
    is_anchored = False
    penalties: Penalties | None = None

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return self._grower(table, settings, prune=settings.prune)

    def _grower(self, table: CodedTable, settings: Settings, **own: Any) -> Grower:
        own |= {"is_anchored": self.is_anchored, "penalties": self.penalties}
        own |= {"max_leaves": settings.max_leaves, "is_balanced": settings.balance}
        return StableGrower(table, settings.prefer, settings.min_cases, **own)

    def committee(self, table: CodedTable, settings: Settings) -> Grower:
        return default_c45(len(table.classes)).on(table, settings)


class Anchored(Stable):
    """The previous tree, changed only where the rows demand it. The first is a stable tree."""

    name = "anchored"
    is_anchored = True


class Risk(Stable):
    """A tree that ranks rows by their risk of one class."""

    name = "risk"
    max_classes = 2
    budget: float | None = None

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        risks = {"positive": table.positive, "budget": self.budget}
        return self._grower(table, settings, **risks)

    def for_budget(self, budget: float | None) -> Self:
        """Return a copy whose riskiest rules hold nearly this share of the rows."""
        changed = copy(self)
        changed.budget = budget
        return changed


class AnchoredRisk(Risk):
    """The previous risk tree, changed only where the rows demand it."""

    is_anchored = True


def _adapt_learner(thing: Any, name: str) -> Learner:
    if isinstance(thing, Learner):
        return copy_with_name(thing, name)
    from sklearn.tree import DecisionTreeClassifier  # which takes seconds to import

    from alstab.learners.cart import Estimator, ScikitLearnTree

    if isinstance(thing, DecisionTreeClassifier):
        return ScikitLearnTree(name, thing)
    if hasattr(thing, "to_dict") and hasattr(thing, "get_params"):
        return Estimator(name, thing)
    raise AlstabError(
        f"A learner grows one tree: it is an alstab.Learner or a scikit-learn classification tree, "
        f"not a {type(thing).__name__}. Pass any other classifier with --classifier, to `alstab "
        "run` or `alstab run cv`."
    )


_LEARNER_ROLE: Role[Learner] = Role(
    word="learner",
    base=Learner,
    built_in=registry.LEARNERS,
    make=partial(instantiate, registry.LEARNERS),
    adapt=_adapt_learner,
    arguments=lambda _name: [field.name for field in fields(Settings)],
    check_argument=Settings,
)
find_learners, find_learner = _LEARNER_ROLE.find_all, _LEARNER_ROLE.find
