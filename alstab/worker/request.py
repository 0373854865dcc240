"""What a user asks `run` for, reconciled with the study as it is stored."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from alstab import checks, registry
from alstab.errors import AlstabError, listing
from alstab.kinds import KINDS, RUNNABLE
from alstab.learners.learner import Learner
from alstab.studies.experiment import Method, name_of
from alstab.studies.settings import as_stored
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.studies import Study, all_studies
from alstab.worker.fingerprints import check_unchanged, namesakes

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


def resolve(connection: Connection, request: Request) -> Scope:
    name = request.study if request.study is not None else request.kind or "active"
    if not name.strip():
        raise AlstabError("A study's name cannot be blank.")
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
    runs = extent.pop(f"{facts.run_word}s", study.runs or experiment.runs)
    if extent:
        raise AlstabError(f"A study of the kind {kind} has no {' or '.join(extent)} to choose.")

    checks.whole(f"{facts.run_word}s", runs, 1, MOST_RUNS)
    splits = _splits(request, study)

    notes: list[str] = []
    if not asked_methods:
        known = {*experiment.known_methods(settings)} - namesakes(connection, study)
        held = _built_in(study.methods, known, facts.method_word, notes)
        asked_methods = held if study.methods else experiment.default_methods(settings)
    found = experiment.find_methods(asked_methods, settings)
    methods = list({name_of(method): method for method in found}.values())
    known = {*registry.LEARNERS, *experiment.learners}
    learners = experiment.find_learners(
        request.learners
        or _built_in(study.criteria or experiment.learners, known, "learner", notes)
    )
    if not (methods and learners):
        raise AlstabError(" ".join(notes))
    for plugin in (*learners, *methods):
        check_unchanged(connection, study, plugin)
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
    return Scope(arranged(study), settings, methods, learners, int(runs), splits, notes)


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
    held = as_stored(settings_type(**stored.settings), in_full=True) | {"seed": stored.seed}
    asked = as_stored(settings, in_full=True) | {"seed": stored.seed if seed is None else seed}
    if changes := [f"{k} = {held[k]} (not {asked[k]})" for k in held if held[k] != asked[k]]:
        raise AlstabError(
            f"The study {stored.name!r} has {' and '.join(changes)}, and a study's settings are "
            f"fixed. Start another with {way_out}, or delete this one with `alstab remove`."
        )
    return settings, stored.seed or DEFAULT_SEED


def _built_in(
    stored: Sequence[str], known: Container[str], word: str, notes: list[str]
) -> list[str]:
    """A warehouse may come from anyone, so code that it names is never imported."""
    if own := [name for name in stored if name not in known]:
        notes.append(
            f"Left out {listing(own)}. A {word} of your own runs only when you pass it again, "
            f"with --{word} or from Python."
        )
    return [name for name in stored if name in known]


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
