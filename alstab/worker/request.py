"""What a user asks `run` for, reconciled with the study as it is stored."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

from alstab import checks
from alstab.errors import AlstabError
from alstab.sampling.samplers import find_sampler
from alstab.studies.experiment import Method, name_of
from alstab.studies.kinds import KINDS
from alstab.trees.options import CRITERIA
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.studies import Study, all_studies

DEFAULT_SEED = 0
MOST_RUNS = 1_000_000


@dataclass(frozen=True)
class Request:
    """Whatever is left empty is taken from the stored study, or else from the kind's defaults."""

    kind: str | None = None
    study: str | None = None
    datasets: Sequence[str] = ()
    criteria: Sequence[str] = ()
    # The methods and the number of runs, under the kind's own words: samplers, trials and so on.
    extent: Mapping[str, Any] = field(default_factory=dict)
    seed: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Scope:
    """The study as it will be stored, and the part of it that is asked for."""

    study: Study
    settings: Any
    methods: list[Method]
    criteria: list[str]
    runs: int
    notes: list[str]


def resolve(connection: Connection, request: Request) -> Scope:
    name = request.study if request.study is not None else request.kind or "active"
    if not name.strip():
        raise AlstabError("A study's name cannot be blank.")
    stored = all_studies(connection).get(name)
    kind = request.kind or (stored.kind if stored and stored.kind in KINDS else "active")
    checks.choice("kind of study", kind, list(KINDS))
    if stored and stored.kind != kind:
        raise AlstabError(
            f"The study {name!r} is of the kind {stored.kind}, not {kind}. Use another --study."
        )
    experiment = KINDS[kind]
    settings, seed = fixed_part(
        kind, experiment.settings_type, request.settings, request.seed, stored, "--study NAME"
    )
    study = stored or Study(name, kind, (), seed=seed, settings=as_stored(settings))

    extent = dict(request.extent)
    asked_methods = extent.pop(f"{experiment.method_word}s", [])
    runs = extent.pop(experiment.runs_word, study.runs or experiment.runs)
    if extent:
        raise AlstabError(f"A study of the kind {kind} has no {' or '.join(extent)} to choose.")

    known = experiment.known_methods(settings)
    notes = []
    for method in asked_methods:
        _check_method(method, kind, known)
    methods = list(asked_methods or study.methods or experiment.default_methods(settings))
    if not asked_methods and (own := [method for method in methods if method not in known]):
        notes.append(f"Only Python can run {', '.join(map(name_of, own))}: pass it as a sampler.")
        methods = [method for method in methods if method in known]
    methods = list({name_of(method): method for method in methods}.values())

    criteria = list(dict.fromkeys(request.criteria or study.criteria or experiment.criteria))
    for criterion in criteria:
        checks.choice("criterion", criterion, experiment.criteria)
    checks.whole(experiment.runs_word, runs, 1, MOST_RUNS)
    scored = scalar(
        connection, f"select max(scored_runs) from stored_series where study_id = {study.study_id}"
    )
    study = replace(
        study,
        methods=(*study.methods, *map(name_of, methods)),
        criteria=(*study.criteria, *criteria),
        runs=max(runs, scored or 0),
    )
    return Scope(arranged(study), settings, methods, criteria, runs, notes)


def fixed_part(
    kind: str,
    settings_type: type[Any],
    given: Mapping[str, Any],
    seed: int | None,
    stored: Study | None,
    way_out: str,
) -> tuple[Any, int]:
    """The settings and the seed, which an existing study does not let change."""
    for name in given:
        checks.choice(f"{kind} setting", name, [entry.name for entry in fields(settings_type)])
    if seed is not None:
        checks.whole("seed", seed, 0, 2**63 - 1)
    if stored is None:
        return settings_type(**given), seed or DEFAULT_SEED
    settings = settings_type(**{**stored.settings, **given})
    held = as_stored(settings_type(**stored.settings)) | {"seed": stored.seed}
    asked = as_stored(settings) | {"seed": stored.seed if seed is None else seed}
    if changes := [f"{k} = {held[k]} (not {asked[k]})" for k in held if held[k] != asked[k]]:
        raise AlstabError(
            f"The study {stored.name!r} has {' and '.join(changes)}, and a study's settings are "
            f"fixed. Start another with {way_out}, or delete this one with `alstab remove`."
        )
    return settings, stored.seed or DEFAULT_SEED


def as_stored(settings: Any) -> dict[str, Any]:
    stored: dict[str, Any] = json.loads(json.dumps(asdict(settings), default=lambda n: n.item()))
    return stored


def _check_method(method: Method, kind: str, known: Sequence[str]) -> None:
    if kind == "active":
        find_sampler(method)
    else:
        checks.choice(KINDS[kind].method_word, method, known)


def arranged(study: Study) -> Study:
    """The study with its methods and criteria in the order that `resolve` gives them."""
    if study.kind not in KINDS:
        return study
    kind = KINDS[study.kind]
    known = kind.known_methods(kind.settings_type(**study.settings))
    return replace(
        study, methods=_in_order(study.methods, known), criteria=_in_order(study.criteria, CRITERIA)
    )


def _in_order(names: Sequence[str], built_in: Sequence[str]) -> tuple[str, ...]:
    """The built-in ones in their usual order, however they were asked for, then any others."""
    return (*(name for name in built_in if name in names), *sorted(set(names) - set(built_in)))
