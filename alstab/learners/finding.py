"""From whatever a user names as a learner, to a `Learner`."""

import copy
from collections.abc import Mapping
from typing import Any

from alstab import checks, plugins, registry
from alstab.errors import AlstabError
from alstab.learners.learner import Learner


def find_learners(given: Any) -> list[Learner]:
    """From names, `module:object`s, objects and {name: object}s, alone or in a list."""
    found: dict[str, Learner] = {}
    for entry in checks.as_list(given):
        for name, thing in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
            learner = _learner(thing, name)
            if fingerprint(found.setdefault(learner.name, learner)) != fingerprint(learner):
                raise AlstabError(f"Two learners are called {learner.name!r}. Rename one.")
    return list(found.values())


def find_learner(given: Any) -> Learner:
    learners = find_learners(given)
    if len(learners) != 1:
        raise AlstabError(f"Name one learner here, not {len(learners)}.")
    return learners[0]


def fingerprint(learner: Learner) -> str | None:
    """None for one that is built in."""
    return None if learner.name in registry.LEARNERS else plugins.fingerprint(learner)


def _learner(thing: Any, name: str | None) -> Learner:
    reference = None
    if isinstance(thing, str):
        reference, thing = thing, plugins.find("learner", thing, registry.LEARNERS)
    if isinstance(thing, Learner):
        name = name or getattr(thing, "name", reference)
        if registry.LEARNERS.get(name or "") == f"{type(thing).__module__}:{type(thing).__name__}":
            return thing
        learner = copy.copy(thing)
    else:
        name = name or reference or " ".join(repr(thing).split())
        learner = _of_estimator(thing, name)
    if not isinstance(name, str) or not name.strip() or name in registry.LEARNERS:
        raise AlstabError(f"Give {type(thing).__name__} a `name` that no built-in learner has.")
    learner.name = name
    return learner


def _of_estimator(thing: Any, name: str) -> Learner:
    from sklearn.tree import DecisionTreeClassifier

    from alstab.learners.cart import Estimator, ScikitLearnTree

    if isinstance(thing, DecisionTreeClassifier):
        return ScikitLearnTree(name, thing)
    if hasattr(thing, "to_dict") and hasattr(thing, "get_params"):
        return Estimator(name, thing)
    raise AlstabError(
        f"A learner grows one tree: it is an alstab.Learner or a scikit-learn classification tree, "
        f"not a {type(thing).__name__}. To compare any other classifier, use `alstab run cv`."
    )
