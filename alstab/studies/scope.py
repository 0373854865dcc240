"""Reconciles a request with the stored study, and with the code that made its results."""

import json
import shlex
import subprocess
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from duckdb import DuckDBPyConnection

from alstab import checks, registry
from alstab.errors import AlstabError, listing, unknown_name
from alstab.fingerprints import without_addresses
from alstab.flags import format_flag
from alstab.learners.learner import Classifier, Learner
from alstab.learners.settings import Settings
from alstab.plugins import MethodOrigin, origin_of, parse_method_spec, was_typed
from alstab.registry import KINDS, RUNNABLE
from alstab.storage.methods import Recorded, finishing, imported_methods, recorded, run_command
from alstab.storage.sql import literal, scalar, statement
from alstab.storage.studies import REDO, Study, all_studies, study_with
from alstab.storage.write import insert_row
from alstab.studies.classifiers import find_classifiers
from alstab.studies.experiments import Method, name_of
from alstab.studies.options import METHOD_OPTIONS, RUN_OPTIONS, Request, as_stored

MAX_RUNS = 1_000_000
_MAX_SPLITS = 1_000

_ALWAYS_USED = ("alstab", "numpy", "numba")
_IS_RELEASE_1 = "starts_with(package_version, '1.')"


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


def resolve_scope(connection: DuckDBPyConnection, request: Request) -> Scope:
    """Fill a request in from the stored study and the defaults, or refuse it. This only reads."""
    study, settings = _find_study(connection, request)
    asked_methods, runs = _methods_and_runs(request, study)
    if study.settings.get("disjoint"):  # its runs come in pairs
        runs += runs % 2
    splits = study.splits if request.splits is None else request.splits
    checks.whole("splits", splits, 1, _MAX_SPLITS)
    if splits > 1 and not KINDS[study.kind].stores_trees:
        raise AlstabError(
            f"A study of the kind {study.kind} holds out no evaluation set, so it takes no "
            "--splits. That is for active and resample studies. For other folds or trials, start "
            "another study with another --seed."
        )

    stored = recorded(connection, study)
    named = [*request.redo, *request.unchanged]
    if unknown := [name for name in named if all(one.name != name for one in stored)]:
        raise unknown_name("method", unknown[0], [one.name for one in stored])
    methods, learners, left_out = _select(request, study, settings, asked_methods, stored)
    if taken := {*map(name_of, [*methods, *learners])} & {*imported_methods(connection, study)}:
        raise AlstabError(
            f"The study has imported trees called {listing(taken)}. Use another name."
        )
    notes = []
    if left_out:
        notes.append(
            f"Left out {listing(left_out)}, since code of your own runs only when you name it. "
            + finishing(connection, study)
        )
    if not (methods and learners):
        raise AlstabError(" ".join(notes))
    if long := [name for name in map(name_of, methods) if "(" in name and len(name) > 24]:
        notes.append(f"Tables will say {long[0]!r}. For a shorter name, put NAME= before it.")

    changed, unverified = changed_methods(connection, study, methods, learners)
    changed = [one for one in changed if not (one.is_own and one.name in request.unchanged)]
    if refused := [one for one in changed if one.name not in request.redo]:
        raise _changed_error(connection, study, refused[0])
    notes += [
        f"The stored results of {one.name!r} have no fingerprint of this release. They are taken "
        f"to be of this code: if they are not, pass --redo {shlex.quote(one.name)}."
        for one in unverified
        if one.name not in named
    ]
    redone = [one for one in stored if one.name in request.redo]

    [(scored_runs, begun_splits)] = connection.execute(
        "select max(scored_runs), max(split) from stored_series"
        f" semi join stored_units using (series_id) where study_id = {study.study_id}"
    ).fetchall()
    sizes = {"runs": max(runs, scored_runs or 0), "splits": max(int(splits), begun_splits or 0)}
    study = order_methods(study.widened(map(name_of, methods), map(name_of, learners), **sizes))
    return Scope(study, settings, methods, learners, runs, splits, notes, redone, changed)


def fixed_settings(
    kind: str, given: Mapping[str, Any], seed: int | None, stored: Study | None, name_flag: str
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
        return settings_type(**given), int(seed or 0)
    settings = settings_type(**{**stored.settings, **given})
    fixed = as_stored(settings_type(**stored.settings)) | {"seed": stored.seed}
    asked = as_stored(settings) | {"seed": stored.seed if seed is None else seed}
    if changes := [f"{k} = {fixed[k]} (not {asked[k]})" for k in fixed if fixed[k] != asked[k]]:
        raise AlstabError(
            f"The study {stored.name!r} has {' and '.join(changes)}, and a study's settings are "
            f"fixed. Start another with {name_flag}, or delete this one with `alstab remove`."
        )
    return settings, stored.seed or 0


def order_methods(study: Study) -> Study:
    """Return the study with its methods and learners in their standard order, each once."""
    if study.kind not in RUNNABLE:
        return study
    methods = _in_order(study.methods, KINDS[study.kind].methods)
    return replace(study, methods=methods, criteria=_in_order(study.criteria, [*registry.LEARNERS]))


def changed_methods(
    connection: DuckDBPyConnection,
    study: Study,
    methods: Sequence[Method],
    learners: Sequence[Classifier],
) -> tuple[list[Recorded], list[Recorded]]:
    """Return the methods whose stored results are of other code, and those that cannot be checked.

    A changed one carries the `call` that makes it now.
    """
    given = {(False, name_of(one)): one for one in methods}
    given |= {(True, one.name): one for one in learners}
    changed, unverified = [], []
    for stored in recorded(connection, study):
        current = given.get((stored.is_learner, stored.name))
        if current is None or not _has_results(connection, study, stored):
            continue
        origin = origin_of(current)
        is_comparable = stored.row.get("source_digest") is not None or not origin.digest
        if is_comparable:
            # A user's method may be stored, with no digest, under what is now a built-in name.
            is_identified = bool(stored.call or origin.digest)
            is_same = is_identified and stored.row.get("code_digest") == origin.digest
        else:  # an earlier release took its digest in another way, or took none
            parameters = without_addresses(stored.row.get("parameters") or _parameters_json(origin))
            is_same = stored.is_own != origin.is_built_in and parameters == _parameters_json(origin)
        if not is_same or _is_outdated(connection, study, stored, origin):
            changed.append(stored._replace(call=origin.call))
        elif not is_comparable and not origin.is_built_in:
            unverified.append(stored)
    return changed, unverified


def record_methods(
    connection: DuckDBPyConnection, study: Study, scope: Scope, skipped: Collection[str] = ()
) -> None:
    """Store the origin of each method and learner. A record stands while its digest does."""
    kinds = [(KINDS[study.kind].method_word, one) for one in scope.methods]
    kinds += [("learner" if isinstance(x, Learner) else "classifier", x) for x in scope.learners]
    for kind, one in kinds:
        name, origin = name_of(one), origin_of(one)
        if name == registry.NO_LEARNER or name in skipped:
            continue
        mine = f"study_id = {study.study_id} and kind = '{kind}' and method = {literal(name)}"
        same = f"source is not null and code_digest is not distinct from {literal(origin.digest)}"
        if scalar(connection, f"select 1 from stored_methods where {mine} and {same}"):
            if origin.call and origin.digest:
                call = literal(origin.call)
                connection.execute(f'update stored_methods set "call" = {call} where {mine}')
            continue
        connection.execute(f"delete from stored_methods where {mine}")
        insert_row(
            connection,
            "stored_methods",
            study_id=study.study_id,
            kind=kind,
            method=name,
            source=origin.source,
            parameters=_parameters_json(origin),
            source_digest=origin.source_digest,
            code_digest=origin.digest,
            git_commit=None if origin.is_built_in else _git_commit(origin),
            packages=json.dumps(package_versions(origin)),
            call=origin.call or (None if origin.digest else name),
            max_classes=getattr(one, "max_classes", None),
        )


def package_versions(origin: MethodOrigin) -> dict[str, str]:
    """Return the version of each loaded package that a method's results depend on."""
    names = {*_ALWAYS_USED, *origin.packages}
    if origin.source in ("cart", *registry.BASELINES):
        names.add("sklearn")
    outside = sorted(names - sys.stdlib_module_names)
    found = {name: getattr(sys.modules.get(name), "__version__", None) for name in outside}
    return {name: str(version) for name, version in found.items() if version}


def _find_study(connection: DuckDBPyConnection, request: Request) -> tuple[Study, Settings]:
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
    settings, seed = fixed_settings(kind, request.settings, request.seed, stored, "--study NAME")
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
    checks.whole(f"{kind.run_word}s", runs, 1, MAX_RUNS)
    return methods, int(runs)


def _select(
    request: Request, study: Study, settings: Settings, asked: Sequence[Any], stored: list[Recorded]
) -> tuple[list[Method], list[Classifier], list[str]]:
    """Return the methods and the learners to run, and the names of stored ones that are left out.

    Beside those that are given, it runs the stored ones that --redo or --unchanged names, or else
    all of them. A warehouse may come from anyone, so it never imports code on its word alone.
    """
    experiment = KINDS[study.kind].experiment_type
    methods = list(experiment.find_methods(asked, settings))
    classifiers = find_classifiers(request.classifiers if study.kind == "active" else [])
    asked_learners = [*request.criteria, *request.learners]
    learners = [*(experiment.find_learners(asked_learners) if asked_learners else ()), *classifiers]
    if len(set(map(name_of, learners))) < len(learners):
        raise AlstabError("A learner and a classifier have one name. Rename one of them.")

    named, left_out = [one for one in stored if one.name in (*request.redo, *request.unchanged)], []
    given = {False: set(map(name_of, methods)), True: set(map(name_of, learners))}
    for one in stored:
        is_narrowed = given[one.is_learner] or any(n.is_learner == one.is_learner for n in named)
        if one.name in given[one.is_learner] or (is_narrowed and one not in named):
            continue
        spelled = [one.name if one.call == one.name else {one.name: one.call}]
        if one.is_own and one not in named:
            left_out.append(one.name)
        elif one.is_own and not (one.call and was_typed(parse_method_spec(one.call))):
            typed = one._replace(call=one.call or "module:object").typed
            raise AlstabError(
                f"Code is never imported on a warehouse's word, so name the {one.kind} too: "
                f"add {format_flag(f'--{one.kind}', typed)[0]}"
            )
        elif one.is_learner:
            find = find_classifiers if one.kind == "classifier" else experiment.find_learners
            learners += find(spelled)
        else:
            methods += experiment.find_methods(spelled, settings)

    if not (study.methods or methods):
        methods += experiment.find_methods(experiment.default_methods(settings), settings)
    if not (study.criteria or learners):
        learners += experiment.find_learners(experiment.learners)
    return list({name_of(method): method for method in methods}.values()), learners, left_out


def _changed_error(connection: DuckDBPyConnection, study: Study, method: Recorded) -> AlstabError:
    name = shlex.quote(method.name)
    redo, unchanged = f"redo={method.name!r}", f"unchanged={method.name!r}"
    if method.call:
        redo = f"`{run_command(connection, study, [method], redo=method.name)}`"
        unchanged = f"--unchanged {name}"
    message = (
        f"The {method.kind} {method.name!r} has changed since the study {study.name!r} stored its "
        f"results. To compute them again: {redo}. To keep both, give this one a new name."
    )
    if method.is_own:
        message += f" If the edit cannot affect its results, pass {unchanged}."
    return AlstabError(message)


def _in_order(names: Sequence[str], built_in: Sequence[str]) -> tuple[str, ...]:
    """Sort names: the built-in ones in their usual order, and then any others by the alphabet."""
    return (*(name for name in built_in if name in names), *sorted(set(names) - set(built_in)))


def _is_outdated(
    connection: DuckDBPyConnection, study: Study, method: Recorded, origin: MethodOrigin
) -> bool:
    """Tell whether it has results from before release 2.0, which would now come out otherwise."""
    if not _has_results(connection, study, method, _IS_RELEASE_1):
        return False
    if origin.source in registry.REVISED:
        return True
    respelled = f"select study, name from ({statement('respelled_methods', prefix='')})"
    return method.is_learner and (study.name, method.name) in connection.sql(respelled).fetchall()


def _has_results(
    connection: DuckDBPyConnection, study: Study, method: Recorded, condition: str = "true"
) -> bool:
    sql = (
        "select count(*) from stored_series join stored_units using (series_id)"
        f" where study_id = {study.study_id} and {method.condition} and {condition}"
    )
    return bool(scalar(connection, sql))


def _parameters_json(origin: MethodOrigin) -> str:
    plain = {name: _plain(value) for name, value in origin.parameters.items()}
    return without_addresses(json.dumps(plain))


def _plain(value: Any) -> Any:
    """Return a value as JSON holds it, or else its repr on one line."""
    with suppress(TypeError, ValueError):
        return json.loads(json.dumps(value, allow_nan=False))
    return " ".join(repr(value).split())


def _git_commit(origin: MethodOrigin) -> str | None:
    """Return the commit of the repository that holds a user's method, with -dirty if edited."""
    folder = next((Path(file).parent for file, _ in origin.files.values()), Path.cwd())
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=10)
        return done.stdout.strip() or None
    return None
