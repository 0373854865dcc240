"""From whatever a user names as a learner, to a `Learner`."""

from typing import Any

from alstab import registry
from alstab.errors import AlstabError
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.plugins.finding import Role, made_from, renamed


def _learner(thing: Any, name: str) -> Learner:
    if isinstance(thing, Learner):
        return renamed(thing, name)
    from sklearn.tree import DecisionTreeClassifier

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


LEARNERS: Role[Learner] = Role(
    "learner",
    Learner,
    registry.LEARNERS,
    made_from(registry.LEARNERS),
    _learner,
    lambda _: dict.fromkeys(Settings.__dataclass_fields__, Settings),
    registry.LEARNERS,
)
find_learners, find_learner = LEARNERS.find_all, LEARNERS.find
