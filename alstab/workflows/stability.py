"""`stability`: a resample study of one table, and what it comes to."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from alstab import checks, registry
from alstab.data.dataset import Dataset
from alstab.data.examining import examine
from alstab.data.loading import Loaded, load
from alstab.data.options import Loading, Source, as_texts
from alstab.errors import AlstabError, AlstabWarning
from alstab.learners.finding import find_learners
from alstab.report.stability_words import best_learner, stability_findings
from alstab.studies.options import StabilityOptions
from alstab.studies.request import Request
from alstab.studies.resample import BY_GROUP, Resample, group_names, study_name
from alstab.terminal import busy
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import rules
from alstab.warehouse.queries.options import SeriesFilter
from alstab.warehouse.rows import Record, Rows
from alstab.worker.progress import listener
from alstab.worker.request import MOST_RUNS, fixed_part
from alstab.worker.running import run
from alstab.workflows.adding import add_loaded
from alstab.workflows.chance import add_chance
from alstab.workflows.labels import ANYWAY, require_sample

_USUAL_LEARNERS = (*registry.PAPER_LEARNERS, "stable")


@dataclass(frozen=True)
class StabilityResult:
    """The answer of `stability`."""

    learners: Rows  # a row of the macro `series_stability` for each
    best: Record  # the row of the learner that did best
    target: str
    summary: list[str]  # what was read
    findings: list[str]  # what the figures mean


def measure_stability(
    store: Store,
    source: Source,
    loading: Loading,
    options: StabilityOptions,
    settings: Mapping[str, Any],
    progress: bool,
) -> StabilityResult:
    """Store a table, run a resample study on it, and say how alike each learner's trees are."""
    loaded, by = _read_table(store, source, loading, options.by)
    dataset = loaded.dataset
    request = _make_request(dataset, options, {**settings} | ({} if by is None else {"by": by}))
    added = add_loaded(store, [loaded], options.replace)
    for note in added.rows.notes:  # at once, since the study may take long, or fail
        warnings.warn(note, AlstabWarning, stacklevel=4)
    with listener(progress) as progress_listener:
        run(store, request, progress_listener, jobs=options.jobs)
    with store.read() as connection:
        series = SeriesFilter(
            study=request.study, datasets=dataset.name, methods=request.perturbations
        )
        rows = rules.stability(connection, options.epsilon, series)
    wanted = [learner.name for learner in request.learners]
    rows.records = [row for row in rows.records if row["criterion"] in wanted and row["split"] == 1]
    if (stored := rows.records[0]["runs"]) > (request.runs or stored):
        rows.notes.append(f"The study already has {stored} runs, and all of them count.")
    if by is not None:
        with busy("Shuffling the groups, to see what chance would give"):
            add_chance(rows, dataset, request, options.jobs)
    findings = list(stability_findings(rows.records, request.settings))
    return StabilityResult(
        rows, best_learner(rows.records), dataset.target, loaded.summary, findings
    )


def _read_table(
    store: Store, source: Source, loading: Loading, by: str | None
) -> tuple[Loaded, str | None]:
    """Read and examine the table, and return it with the column of --by as it spells that."""
    as_names = replace(loading, nominal=[*as_texts(loading.nominal), *as_texts(by)])
    with busy("Reading the table"):
        try:
            loaded = load(source, loading)
        except AlstabError:
            if by is None:
                raise
            # Batches such as 1.1 and 1.10 are no numbers.
            loaded = load(source, loading := as_names)
    if by is not None:
        by, attributes = loaded.table.column(by).name, dict(loaded.dataset.attributes)
        if by not in attributes:
            raise AlstabError("--by needs a column that is not the target, nor left out.")
        if attributes[by] is None:
            # As numbers, dates would lose their names and batch 1.10 would be batch 1.1.
            name = loading.name or f"{loaded.dataset.name}-by-{by}"
            named = load(source, replace(as_names, name=name))
            if group_names(named.dataset, by) != group_names(loaded.dataset, by):
                loaded = named
    with busy("Examining the table"):
        return require_sample(store, examine(loaded, loading, by), ANYWAY), by


def _make_request(
    dataset: Dataset, options: StabilityOptions, settings: Mapping[str, Any]
) -> Request:
    """Describe the study. What it would refuse is found here, before the table is stored."""
    if "by" in settings and (options.perturbation or options.runs):
        raise AlstabError("--by grows one tree per group. Drop --perturbation and --runs.")
    learners = find_learners(options.named_learners or _USUAL_LEARNERS)
    checks.whole("runs", 2 if options.runs is None else options.runs, 2, MOST_RUNS)
    checked, seed = fixed_part("resample", settings, options.seed, None, "--study NAME")
    Resample(dataset, checked, seed)
    return Request(
        "resample",
        study=study_name({**settings, "seed": seed}) if options.study is None else options.study,
        datasets=[dataset.name],
        perturbations=[BY_GROUP if "by" in settings else options.perturbation or "bootstrap"],
        learners=learners,
        runs=options.runs,
        seed=options.seed,
        settings=settings,
    )
