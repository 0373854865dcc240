"""What a user asks `run` for, reconciled with the study as it is stored."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from alstab import checks, registry
from alstab.errors import AlstabError, listing, unknown_name
from alstab.kinds import KINDS, RUNNABLE
from alstab.learners.learner import Learner
from alstab.plugins.loading import was_typed
from alstab.plugins.spelling import spelling_of
from alstab.studies.classifiers.as_learner import as_learners
from alstab.studies.experiment import Method, name_of
from alstab.studies.settings import as_stored
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.methods import Recorded, finishing, recorded
from alstab.warehouse.storing.studies import REDO, Study, all_studies, study_with
from alstab.worker.provenance import changed_methods, refusal

DEFAULT_SEED = 0
MOST_RUNS = 1_000_000
MOST_SPLITS = 1_000


@dataclass(frozen=True)
class Request:
    """Whatever is left empty is taken from the stored study, or else from the kind's defaults."""

    kind: str | None = None
    study: str | None = None
    datasets: Sequence[str] = ()
    learners: Sequence[Any] = ()
    # The methods and the number of runs, under the kind's own words: samplers, trials and so on.
    extent: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    splits: int | None = None
    redo: Sequence[str] = ()
    unchanged: Sequence[str] = ()  # the user's word that an edit has left their results as they are


@dataclass(frozen=True)
class Scope:
    """The study as it will be stored, and the part of it that is asked for."""

    study: Study
    settings: Any
    methods: list[Method]
    learners: list[Learner]
    runs: int
    splits: int
    notes: list[str]
    redone: list[Recorded]
    changed: list[Recorded]  # those of the redone whose stored results are of other code

    def redoes(self, method: str, learner: str) -> bool:
        return any(one.name == (learner if one.is_learner else method) for one in self.redone)


def resolve(connection: Connection, request: Request) -> Scope:
    name = request.study if request.study is not None else request.kind or "active"
    named = [*request.redo, *request.unchanged]
    if named and request.study is None and request.kind is None:
        name = study_with(connection, named[0]).name
    if not name.strip() or name.endswith(REDO):
        raise AlstabError(f"A study's name cannot be blank, or end in {REDO.strip()}.")
    stored = all_studies(connection).get(name)
    kind = request.kind or (stored.kind if stored and stored.kind in RUNNABLE else "active")
    checks.choice("kind of study", kind, RUNNABLE)
    if stored and stored.kind != kind:
        raise AlstabError(
            f"The study {name!r} is of the kind {stored.kind}, not {kind}. Use another --study."
        )
    facts = KINDS[kind]
    experiment = facts.experiment_type
    settings, seed = fixed_part(kind, request.settings, request.seed, stored, "--study NAME")
    study = stored or Study(name, kind, (), seed=seed, settings=as_stored(settings))

    extent = dict(request.extent)
    asked_methods = extent.pop(f"{facts.method_word}s", [])
    classifiers = extent.pop("classifiers", []) if kind == "active" else []
    runs = extent.pop(f"{facts.run_word}s", study.runs or experiment.runs)
    if extent:
        raise AlstabError(f"A study of the kind {kind} has no {' or '.join(extent)} to choose.")

    checks.whole(f"{facts.run_word}s", runs, 1, MOST_RUNS)
    splits = _splits(request, study)

    held = recorded(connection, study)
    again = [one for name in named for one in _named(held, name)]
    redone = [one for one in again if one.name in request.redo]
    methods, learners, notes = _chosen(
        connection, study, settings, held, again, asked_methods, request.learners, classifiers
    )
    if long := [name for name in map(name_of, methods) if "(" in name and len(name) > 24]:
        notes.append(f"Tables will say {long[0]!r}. For a shorter name, put NAME= before it.")
    changed, unsure = changed_methods(connection, study, methods, learners)
    for one in changed:
        if one.name not in (named if one.is_own else request.redo):
            raise refusal(connection, study, one)
    notes += [
        f"The stored results of {one.name!r} have no fingerprint of this release. They are taken "
        f"to be of this code: if they are not, pass --redo {shlex.quote(one.name)}."
        for one in unsure
        if one.name not in named
    ]
    changed = [one for one in changed if one.name not in request.unchanged or not one.is_own]
    [(scored_runs, begun_splits)] = connection.execute(
        "select max(scored_runs), max(split) from stored_series"
        f" semi join stored_units using (series_id) where study_id = {study.study_id}"
    ).fetchall()
    study = replace(
        study,
        methods=(*study.methods, *map(name_of, methods)),
        criteria=(*study.criteria, *(learner.name for learner in learners)),
        runs=max(int(runs), scored_runs or 0),
        splits=max(splits, begun_splits or 0),
    )
    study = arranged(study)
    return Scope(study, settings, methods, learners, int(runs), splits, notes, redone, changed)


def _splits(request: Request, study: Study) -> int:
    if request.splits is None:
        return study.splits
    checks.whole("splits", request.splits, 1, MOST_SPLITS)
    if request.splits > 1 and not KINDS[study.kind].stores_trees:
        raise AlstabError(
            f"A study of the kind {study.kind} holds out no evaluation set, so it takes no "
            "--splits. That is for active and resample studies. For other folds or trials, start "
            "another study with another --seed."
        )
    return int(request.splits)


def fixed_part(
    kind: str,
    given: Mapping[str, Any],
    seed: int | None,
    stored: Study | None,
    way_out: str,
) -> tuple[Any, int]:
    """The settings and the seed, which an existing study does not let change."""
    settings_type = KINDS[kind].settings_type
    for name in given:
        checks.choice(f"{kind} setting", name, [entry.name for entry in fields(settings_type)])
    if seed is not None:
        checks.whole("seed", seed, 0, 2**63 - 1)
    if stored is None:
        return settings_type(**given), int(seed or DEFAULT_SEED)
    settings = settings_type(**{**stored.settings, **given})
    held = as_stored(settings_type(**stored.settings)) | {"seed": stored.seed}
    asked = as_stored(settings) | {"seed": stored.seed if seed is None else seed}
    if changes := [f"{k} = {held[k]} (not {asked[k]})" for k in held if held[k] != asked[k]]:
        raise AlstabError(
            f"The study {stored.name!r} has {' and '.join(changes)}, and a study's settings are "
            f"fixed. Start another with {way_out}, or delete this one with `alstab remove`."
        )
    return settings, stored.seed or DEFAULT_SEED


def _named(held: Sequence[Recorded], name: str) -> list[Recorded]:
    if not (found := [one for one in held if one.name == name]):
        raise unknown_name("method", name, [one.name for one in held])
    return found


def _chosen(
    connection: Connection,
    study: Study,
    settings: Any,
    held: Sequence[Recorded],
    named: Sequence[Recorded],
    samplers: Sequence[Any],
    learners: Sequence[Any],
    classifiers: Sequence[Any],
) -> tuple[list[Method], list[Learner], list[str]]:
    """What was asked for; or else those that are `named`; or else all that are built in.

    A warehouse may come from anyone, so code is never imported on its word.
    """
    experiment = KINDS[study.kind].experiment_type

    def find(is_learner: bool, kind: str, given: Sequence[Any]) -> list[Any]:
        if not is_learner:
            return list(experiment.find_methods(given, settings))
        return as_learners(given) if kind == "classifier" else list(experiment.find_learners(given))

    found = {False: find(False, "", samplers), True: find(True, "classifier", classifiers)}
    found[True] = [*(find(True, "learner", learners) if learners else ()), *found[True]]
    left_out = []
    for is_learner, own in found.items():
        is_asked, names = bool(own), set(map(name_of, own))
        if len(names) < len(own) and is_learner:
            raise AlstabError("A learner and a classifier have one name. Rename one of them.")
        again = [one for one in named if one.is_learner == is_learner]
        for one in (
            again if again or is_asked else (one for one in held if one.is_learner == is_learner)
        ):
            if one.name in names:
                continue
            is_trusted = one in again and one.call and was_typed(spelling_of(one.call))
            if is_trusted or not one.is_own:
                own += find(
                    is_learner,
                    one.kind,
                    [one.name if one.call == one.name else {one.name: one.call}],
                )
            elif one in again:
                raise AlstabError(
                    f"Code is never imported on a warehouse's word, so name the {one.kind} too: "
                    f"add {one._replace(call=one.call or 'module:object').flag}"
                )
            else:
                left_out.append(one.name)
    methods = (
        found[False]
        if study.methods or samplers
        else find(False, "", experiment.default_methods(settings))
    )
    chosen = (
        found[True] if study.criteria or found[True] else find(True, "learner", experiment.learners)
    )
    notes = []
    if left_out:
        notes.append(
            f"Left out {listing(left_out)}, since code of your own runs only when you name it. "
            + finishing(connection, study)
        )
    if not (methods and chosen):
        raise AlstabError(" ".join(notes))
    return list({name_of(method): method for method in methods}.values()), chosen, notes


def arranged(study: Study) -> Study:
    """The study with its methods and learners in the order that `resolve` gives them."""
    if study.kind not in RUNNABLE:
        return study
    return replace(
        study,
        methods=_in_order(study.methods, KINDS[study.kind].methods),
        criteria=_in_order(study.criteria, list(registry.LEARNERS)),
    )


def _in_order(names: Sequence[str], built_in: Sequence[str]) -> tuple[str, ...]:
    """The built-in ones in their usual order, however they were asked for, then any others."""
    return (*(name for name in built_in if name in names), *sorted(set(names) - set(built_in)))
