"""Turns whatever a user names as a learner into a `Learner`."""

from dataclasses import fields
from functools import partial
from typing import Any

from alstab import registry
from alstab.errors import AlstabError
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.plugins.finding import Role, copy_with_name, instantiate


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
