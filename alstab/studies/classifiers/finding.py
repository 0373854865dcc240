"""From whatever a user names as a classifier, to a `Classifier`."""

from typing import Any

from alstab import registry
from alstab.errors import AlstabError
from alstab.learners.finding import find_learner
from alstab.learners.learner import Learner
from alstab.learners.settings import Settings
from alstab.plugins.finding import Role, made_from, renamed
from alstab.studies.classifiers.classifier import Classifier
from alstab.studies.classifiers.trees import Ensemble, OneTree
from alstab.studies.settings import CrossValidationSettings


def _built_in(name: str) -> Classifier:
    if name in registry.BASELINES:
        baseline: Classifier = made_from(registry.BASELINES)(name)
        return baseline
    return OneTree(find_learner(name)) if name in registry.LEARNERS else Ensemble(name)


def _arguments(name: str) -> dict[str, Any]:
    names = [*Settings.__dataclass_fields__] if name in registry.LEARNERS else ["balance"]
    return dict.fromkeys(
        ["trees", "min_cases"] if name in registry.ENSEMBLES else names, CrossValidationSettings
    )


def _own(thing: Any, name: str) -> Classifier:
    if isinstance(thing, Learner):
        return OneTree(renamed(thing, name))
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


_NAMES = registry.CLASSIFIERS
_ROLE: Role[Classifier] = Role("classifier", Learner, _NAMES, _built_in, _own, _arguments, _NAMES)
find_classifiers = _ROLE.find_all
