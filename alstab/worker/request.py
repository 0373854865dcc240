"""Reconciles what a user asks `run` for with the study as it is stored."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from alstab import checks, registry
from alstab.errors import AlstabError, listing, unknown_name
from alstab.kinds import KINDS, RUNNABLE
from alstab.learners.learner import Classifier
from alstab.learners.settings import Settings
from alstab.plugins.loading import was_typed
from alstab.plugins.spelling import spelling_of
from alstab.studies.classifiers import find_classifiers
from alstab.studies.experiment import Method, name_of
from alstab.studies.request import METHOD_OPTIONS, RUN_OPTIONS, Request
from alstab.studies.settings import as_stored
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.methods import Recorded, finishing, recorded, run_command
from alstab.warehouse.storing.studies import REDO, Study, all_studies, study_with
from alstab.worker.provenance import changed_methods

DEFAULT_SEED = 0
MOST_RUNS = 1_000_000
_MAX_SPLITS = 1_000


@dataclass(frozen=True)
class Scope:
    """The study as it will be stored, and the part of it that is asked for."""

    study: Study
    settings: Settings
    methods: list[Method]
    learners: list[Classifier]
    runs: int
    splits: int
    notes: list[str]
    redone: list[Recorded]  # the methods and learners that --redo names
    changed: list[Recorded]  # those of them whose stored results are of other code

    def redoes(self, method: str, learner: str) -> bool:
        """Return whether the results of this method under this learner are to be replaced."""
        return any(one.name == (learner if one.is_learner else method) for one in self.redone)


def resolve(connection: Connection, request: Request) -> Scope:
    """Fill a request in from the stored study and the defaults, or refuse it. This only reads."""
    study, settings = _find_study(connection, request)
    asked_methods, runs = _methods_and_runs(request, study)
    splits = _splits(request, study)

    stored = recorded(connection, study)
    named = [*request.redo, *request.unchanged]
    if unknown := [name for name in named if all(one.name != name for one in stored)]:
        raise unknown_name("method", unknown[0], [one.name for one in stored])
    methods, learners, notes = _select(connection, request, study, settings, asked_methods, stored)
    if long := [name for name in map(name_of, methods) if "(" in name and len(name) > 24]:
        notes.append(f"Tables will say {long[0]!r}. For a shorter name, put NAME= before it.")

    changed, unverified = changed_methods(connection, study, methods, learners)
    for one in changed:
        if one.name not in (named if one.is_own else request.redo):
            raise _changed_error(connection, study, one)
    notes += [
        f"The stored results of {one.name!r} have no fingerprint of this release. They are taken "
        f"to be of this code: if they are not, pass --redo {shlex.quote(one.name)}."
        for one in unverified
        if one.name not in named
    ]
    changed = [one for one in changed if one.name not in request.unchanged or not one.is_own]
    redone = [one for one in stored if one.name in request.redo]

    [(scored_runs, begun_splits)] = connection.execute(
        "select max(scored_runs), max(split) from stored_series"
        f" semi join stored_units using (series_id) where study_id = {study.study_id}"
    ).fetchall()
    study = replace(
        study,
        methods=(*study.methods, *map(name_of, methods)),
        criteria=(*study.criteria, *(learner.name for learner in learners)),
        runs=max(runs, scored_runs or 0),
        splits=max(splits, begun_splits or 0),
    )
    return Scope(arranged(study), settings, methods, learners, runs, splits, notes, redone, changed)


def _find_study(connection: Connection, request: Request) -> tuple[Study, Settings]:
    """Return the stored study that a request means, or a new one, and its settings."""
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
    settings, seed = fixed_part(kind, request.settings, request.seed, stored, "--study NAME")
    return stored or Study(name, kind, (), seed=seed, settings=as_stored(settings)), settings


def _methods_and_runs(request: Request, study: Study) -> tuple[Sequence[Any], int]:
    """Read the two options that each kind has its own word for, and refuse the other kinds'."""
    kind = KINDS[study.kind]
    options = vars(request)
    given = {name: options[name] for name in METHOD_OPTIONS if options[name]}
    given |= {name: options[name] for name in RUN_OPTIONS if options[name] is not None}
    methods = given.pop(f"{kind.method_word}s", [])
    runs = given.pop(f"{kind.run_word}s", study.runs or kind.experiment_type.runs)
    if study.kind == "active":
        given.pop("classifiers", None)  # which are among its learners
    if given:
        raise AlstabError(
            f"A study of the kind {study.kind} has no {' or '.join(given)} to choose."
        )
    checks.whole(f"{kind.run_word}s", runs, 1, MOST_RUNS)
    return methods, int(runs)


def _splits(request: Request, study: Study) -> int:
    if request.splits is None:
        return study.splits
    checks.whole("splits", request.splits, 1, _MAX_SPLITS)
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
    name_flag: str,
) -> tuple[Any, int]:
    """Return a study's settings and seed, and refuse any that differ from the `stored` study's.

    `name_flag` is the flag by which the user can start another study.
    """
    settings_type = KINDS[kind].settings_type
    for name in given:
        checks.choice(f"{kind} setting", name, [entry.name for entry in fields(settings_type)])
    if seed is not None:
        checks.whole("seed", seed, 0, 2**63 - 1)
    if stored is None:
        return settings_type(**given), int(seed or DEFAULT_SEED)
    settings = settings_type(**{**stored.settings, **given})
    fixed = as_stored(settings_type(**stored.settings)) | {"seed": stored.seed}
    asked = as_stored(settings) | {"seed": stored.seed if seed is None else seed}
    if changes := [f"{k} = {fixed[k]} (not {asked[k]})" for k in fixed if fixed[k] != asked[k]]:
        raise AlstabError(
            f"The study {stored.name!r} has {' and '.join(changes)}, and a study's settings are "
            f"fixed. Start another with {name_flag}, or delete this one with `alstab remove`."
        )
    return settings, stored.seed or DEFAULT_SEED


def _select(
    connection: Connection,
    request: Request,
    study: Study,
    settings: Settings,
    asked_methods: Sequence[Any],
    stored: Sequence[Recorded],
) -> tuple[list[Method], list[Classifier], list[str]]:
    """Return the methods and the learners to run, and a note on any that are left out."""
    experiment = KINDS[study.kind].experiment_type
    methods = list(experiment.find_methods(asked_methods, settings))
    classifiers = find_classifiers(request.classifiers if study.kind == "active" else [])
    asked_learners = [*request.criteria, *request.learners]
    learners = [*(experiment.find_learners(asked_learners) if asked_learners else ()), *classifiers]
    if len(set(map(name_of, learners))) < len(learners):
        raise AlstabError("A learner and a classifier have one name. Rename one of them.")

    named = [*request.redo, *request.unchanged]
    more_methods, left_out = _add_stored([m for m in stored if not m.is_learner], methods, named)
    more_learners, also_left = _add_stored([m for m in stored if m.is_learner], learners, named)
    for one in more_methods:
        methods += experiment.find_methods([_as_given(one)], settings)
    for one in more_learners:
        find = find_classifiers if one.kind == "classifier" else experiment.find_learners
        learners += find([_as_given(one)])
    if not (study.methods or methods):
        methods += experiment.find_methods(experiment.default_methods(settings), settings)
    if not (study.criteria or learners):
        learners += experiment.find_learners(experiment.learners)

    notes = []
    if left_out := [*left_out, *also_left]:
        notes.append(
            f"Left out {listing(left_out)}, since code of your own runs only when you name it. "
            + finishing(connection, study)
        )
    if not (methods and learners):
        raise AlstabError(" ".join(notes))
    return list({name_of(method): method for method in methods}.values()), learners, notes


def _add_stored(
    stored: Sequence[Recorded], asked: Sequence[Method], named: Sequence[str]
) -> tuple[list[Recorded], list[str]]:
    """Return the stored methods to run beside those `asked` for, and the names of those left out.

    These are the ones `named` by --redo or --unchanged, or all if nothing is asked for or named. A
    warehouse may come from anyone, so a user's code is never imported on its word alone.
    """
    wanted = [one for one in stored if one.name in named]
    asked_names, added, left_out = set(map(name_of, asked)), [], []
    for one in wanted if wanted or asked else stored:
        if one.name in asked_names:
            continue
        if not one.is_own or (one in wanted and one.call and was_typed(spelling_of(one.call))):
            added.append(one)
        elif one in wanted:
            raise AlstabError(
                f"Code is never imported on a warehouse's word, so name the {one.kind} too: "
                f"add {one._replace(call=one.call or 'module:object').flag}"
            )
        else:
            left_out.append(one.name)
    return added, left_out


def _as_given(method: Recorded) -> Any:
    return method.name if method.call == method.name else {method.name: method.call}


def _changed_error(connection: Connection, study: Study, method: Recorded) -> AlstabError:
    name = shlex.quote(method.name)
    redo, unchanged = f"redo={method.name!r}", f"unchanged={method.name!r}"
    if method.call:
        redo = f"`{run_command(connection, study, f'--redo {name}', method.flag)}`"
        unchanged = f"--unchanged {name}"
    message = (
        f"The {method.kind} {method.name!r} has changed since the study {study.name!r} stored its "
        f"results. To compute them again: {redo}. To keep both, give this one a new name."
    )
    if method.is_own:
        message += f" If the edit cannot affect its results, pass {unchanged}."
    return AlstabError(message)


def arranged(study: Study) -> Study:
    """Return the study with its methods and learners in their standard order, each once."""
    if study.kind not in RUNNABLE:
        return study
    return replace(
        study,
        methods=_in_order(study.methods, KINDS[study.kind].methods),
        criteria=_in_order(study.criteria, list(registry.LEARNERS)),
    )


def _in_order(names: Sequence[str], built_in: Sequence[str]) -> tuple[str, ...]:
    """Sort names: the built-in ones in their usual order, and then any others by the alphabet."""
    return (*(name for name in built_in if name in names), *sorted(set(names) - set(built_in)))
