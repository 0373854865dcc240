"""Keeps the results of two pieces of code from being stored under one name.

A series' fingerprint is that of the user's learner or classifier, if it has one. A built-in sampler
whose name a user's may share adds a mark, after a space.
"""

from alstab import registry
from alstab.errors import AlstabError
from alstab.learners.finding import fingerprint
from alstab.learners.learner import Learner
from alstab.sampling.sampler import Sampler
from alstab.sampling.samplers import is_built_in
from alstab.studies.classifiers.classifier import Classifier
from alstab.studies.experiment import Method
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.studies import Study

_MARK = " built-in"
_IS_MARKED = f"ends_with(coalesce(fingerprint, ''), '{_MARK}')"
_SHARED_NAMES = registry.SAMPLERS.keys() - registry.PAPER_SAMPLERS


def series_fingerprint(method: Method, learner: Learner) -> str | None:
    if isinstance(method, Classifier) and learner.name == registry.NO_LEARNER:
        return method.fingerprint
    if isinstance(method, Sampler) and method.name in _SHARED_NAMES and is_built_in(method):
        return (fingerprint(learner) or "") + _MARK
    return fingerprint(learner)


def namesakes(connection: Connection, study: Study) -> set[str]:
    """The user's own samplers in a study that are called as one of ours is."""
    if study.kind != "active" or _SHARED_NAMES.isdisjoint(study.methods):
        return set()
    condition = f"study_id = {study.study_id} and not {_IS_MARKED}"
    return _SHARED_NAMES & set(
        column(connection, f"select method from stored_series where {condition}")
    )


def check_unchanged(connection: Connection, study: Study, plugin: Learner | Method) -> None:
    if isinstance(plugin, str):
        return
    name, since = plugin.name, f"since the study {study.name!r} stored its results"
    if isinstance(plugin, Sampler):
        if name not in _SHARED_NAMES:
            return
        differs = f"method = {literal(name)} and {_IS_MARKED} <> {is_built_in(plugin)}"
        problem = f"The study {study.name!r} has results of another sampler called {name!r}"
    elif isinstance(plugin, Classifier) and plugin.fingerprint:
        differs = f"method = {literal(name)} and fingerprint <> {literal(plugin.fingerprint)}"
        problem = f"The classifier {name!r} has changed {since}"
    elif isinstance(plugin, Learner) and study.kind != "cv" and (digest := fingerprint(plugin)):
        differs = f"criterion = {literal(name)} and not starts_with(fingerprint, '{digest}')"
        problem = f"The learner {name!r} has changed {since}"
    else:
        return
    if column(
        connection,
        "select 1 from stored_series semi join stored_units using (series_id)"
        f" where study_id = {study.study_id} and {differs} limit 1",
    ):
        raise AlstabError(
            f"{problem}. Give yours a new name, use another --study, or `alstab remove` this one."
        )
