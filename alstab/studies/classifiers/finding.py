"""From whatever a user names as a classifier, to a `Classifier`."""

from collections.abc import Mapping, Sequence
from typing import Any

from alstab import plugins, registry
from alstab.errors import AlstabError, unknown_name
from alstab.learners.finding import find_learner
from alstab.learners.learner import Learner
from alstab.studies.classifiers.classifier import Classifier
from alstab.studies.classifiers.trees import Ensemble, OneTree


def find_classifiers(given: Sequence[Any]) -> list[Classifier]:
    """From names, `module:object`s, `NAME=module:object`s, objects and {name: object}s."""
    found: dict[str, Classifier] = {}
    for entry in given:
        for name, thing in _named(entry):
            one = _classifier(thing, name)
            if found.setdefault(one.name, one).fingerprint != one.fingerprint:
                raise AlstabError(f"Two classifiers are called {one.name!r}. Rename one.")
    return list(found.values())


def _named(entry: Any) -> list[tuple[Any, Any]]:
    if isinstance(entry, Mapping):
        return list(entry.items())
    if isinstance(entry, str) and "=" in entry:
        name, _, reference = entry.rpartition("=")
        return [(name, reference)]
    return [(None, entry)]


def _classifier(thing: Any, name: Any) -> Classifier:
    reference = None
    if isinstance(thing, str):
        if thing in registry.CLASSIFIERS:
            if name not in (None, thing):
                raise AlstabError(f"The classifier {thing!r} is built in, and keeps its name.")
            return _built_in(thing)
        if not plugins.is_reference(thing):
            error = unknown_name("classifier", thing, registry.CLASSIFIERS)
            raise AlstabError(f"{error} For your own, write module:object, as in mine:model.")
        reference, thing = thing, plugins.find("classifier", thing, {})
    if isinstance(thing, Learner):
        name = name or getattr(thing, "name", reference)
    elif name is None:
        name = reference or " ".join(repr(thing).split())
    if not isinstance(name, str) or not name.strip() or name in registry.CLASSIFIERS:
        raise AlstabError(
            f"A classifier of your own cannot be called {name!r}. Give it a name that is text, and "
            "that no built-in classifier has."
        )
    return OneTree(find_learner({name: thing})) if isinstance(thing, Learner) else _own(name, thing)


def _built_in(name: str) -> Classifier:
    if name in registry.BASELINES:
        baseline: Classifier = plugins.find("classifier", name, registry.BASELINES)
        return baseline
    return OneTree(find_learner(name)) if name in registry.LEARNERS else Ensemble(name)


def _own(name: str, thing: Any) -> Classifier:
    from sklearn.base import BaseEstimator, is_regressor  # which takes seconds to import

    from alstab.studies.classifiers.estimators import Own

    if isinstance(thing, type):
        raise AlstabError(f"Pass {thing.__name__}(), with its brackets, as the classifier.")
    can_predict = hasattr(thing, "fit") and hasattr(thing, "predict")
    if not can_predict or (isinstance(thing, BaseEstimator) and is_regressor(thing)):
        raise AlstabError(
            f"{name!r} is a {type(thing).__name__}, which is no classifier. It needs the methods "
            "fit and predict, and must predict classes."
        )
    try:
        return Own(name, thing)
    except Exception as error:
        raise AlstabError(
            f"The classifier {name!r} cannot be copied for each fold ({error}). Its __init__ "
            "should only store its arguments, as scikit-learn's do."
        ) from None
