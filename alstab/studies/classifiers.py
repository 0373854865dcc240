"""The ensembles as classifiers, and how a study finds any classifier that a user names."""

from dataclasses import fields, replace
from typing import Any

from numpy.random import Generator

from alstab import registry
from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.kernels.committees import ENSEMBLES, count_votes
from alstab.learners.learner import ROUTING_COST, Classifier, Learner, Predictions, Size
from alstab.learners.settings import Settings
from alstab.plugins import Role, copy_with_name, instantiate, settings_for
from alstab.studies.options import ClassifierSettings
from alstab.trees.coding import CodedTable

# An active study has no --trees. It grows an ensemble at each iteration, and a committee ten more.
_ACTIVE_TREES = 100


class Ensemble(Classifier):
    """One of the built-in ensembles of C4.5 trees. Its probabilities are shares of the vote."""

    learner_name = "entropy"

    def __init__(self, name: str, *, prune: bool = False) -> None:
        self.name, self._recipe, self._prune = name, ENSEMBLES[name], prune

    @property
    def random_purpose(self) -> tuple[str, ...]:
        return "ensemble", self._recipe.stream or self.name

    def fit_size(self, shape: tuple[int, ...], settings: Settings) -> Size:
        trees = self._recipe.size(self._own_settings(settings).trees)
        features = self._recipe.features_per_node(shape[1]) or shape[1]
        return Size(trees, trees * (features + ROUTING_COST))

    def predict_held_out(
        self, table: CodedTable, settings: Settings, train: Array, test: Array, rng: Generator
    ) -> Predictions:
        own = self._own_settings(settings)
        options, splitter = own.tree_options(self.learner_name), table.splitter.take(train)
        members = self._recipe.grow(table.coded, train, options, own.trees, rng, None, splitter)
        votes = count_votes(members, table.coded, test)
        return Predictions(votes.argmax(axis=1), votes / votes.sum(axis=1, keepdims=True))

    def _own_settings(self, settings: Settings) -> ClassifierSettings:
        if not isinstance(settings, ClassifierSettings):
            shared = {field.name: getattr(settings, field.name) for field in fields(Settings)}
            settings = ClassifierSettings(**shared, trees=_ACTIVE_TREES)
        return replace(settings_for(self, settings), prune=self._prune)


def _make_classifier(name: str) -> Classifier:
    if name in registry.ENSEMBLES:
        return Ensemble(name)
    classifier: Classifier = instantiate(registry.LEARNERS | registry.BASELINES, name)
    return classifier


def _classifier_arguments(name: str) -> list[str]:
    if name in registry.LEARNERS:
        return [field.name for field in fields(Settings)]
    return ["trees", "min_cases"] if name in registry.ENSEMBLES else ["balance"]


def _adapt_classifier(thing: Any, name: str) -> Classifier:
    if isinstance(thing, Learner):
        return copy_with_name(thing, name)
    from sklearn.base import BaseEstimator, is_regressor  # which takes seconds to import

    from alstab.studies.scikit_classifiers import UserClassifier

    if isinstance(thing, type):
        raise AlstabError(f"Pass {thing.__name__}(), with its brackets, as the classifier.")
    can_predict = hasattr(thing, "fit") and hasattr(thing, "predict")
    if not can_predict or (isinstance(thing, BaseEstimator) and is_regressor(thing)):
        raise AlstabError(
            f"{name!r} is a {type(thing).__name__}, which is no classifier. It needs the methods "
            "fit and predict, and must predict classes."
        )
    try:
        return UserClassifier(name, thing)
    except Exception as error:
        raise AlstabError(
            f"The classifier {name!r} cannot be copied for each fold ({error}). Its __init__ "
            "should only store its arguments, as scikit-learn's do."
        ) from None


_CLASSIFIER_ROLE: Role[Classifier] = Role(
    word="classifier",
    base=Learner,
    built_in=registry.CLASSIFIERS,
    make=_make_classifier,
    adapt=_adapt_classifier,
    arguments=_classifier_arguments,
    check_argument=ClassifierSettings,
)
find_classifiers = _CLASSIFIER_ROLE.find_all
