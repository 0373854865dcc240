"""`stability`: a resample study of one table, and what it comes to."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from alstab import checks, registry
from alstab.data.dataset import Dataset
from alstab.data.examining import examine
from alstab.data.loading import Loaded, load
from alstab.data.options import Loading, Source, as_texts
from alstab.errors import AlstabError
from alstab.learners.finding import find_learners
from alstab.report.stability_words import best_learner, stability_findings
from alstab.studies.resample import BY_GROUP, Resample, group_names, study_name
from alstab.terminal import busy
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries import rules
from alstab.warehouse.queries.options import SeriesFilter
from alstab.warehouse.rows import Rows
from alstab.worker.progress import listener
from alstab.worker.request import MOST_RUNS, Request, fixed_part
from alstab.worker.running import run
from alstab.workflows.chance import add_chance
from alstab.workflows.labels import ANYWAY, require_sample

_USUAL_LEARNERS = (*registry.PAPER_LEARNERS, "stable")


def read(
    store: Store, source: Source, loading: Loading, settings: dict[str, Any], by: str | None
) -> tuple[Loaded, Any]:
    """The table, and the settings of its study."""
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
        settings["by"] = by
        if attributes[by] is None:
            # As numbers, dates would lose their names and batch 1.10 would be batch 1.1.
            name = loading.name or f"{loaded.dataset.name}-by-{by}"
            named = load(source, replace(as_names, name=name))
            if group_names(named.dataset, by) != group_names(loaded.dataset, by):
                loaded = named
    with busy("Examining the table"):
        return require_sample(store, examine(loaded, loading, by), ANYWAY), settings


def request(
    dataset: Dataset,
    settings: Mapping[str, Any],
    learners: list[Any],
    perturbation: str | None,
    runs: int | None,
    study: str | None,
    seed: int | None,
) -> Request:
    """What the study would refuse is found here, before the table is stored."""
    if "by" in settings and (perturbation or runs):
        raise AlstabError("--by grows one tree per group. Drop --perturbation and --runs.")
    chosen = find_learners(learners or _USUAL_LEARNERS)
    checks.whole("runs", 2 if runs is None else runs, 2, MOST_RUNS)
    fixed = fixed_part("resample", settings, seed, None, "--study NAME")
    Resample(dataset, *fixed)
    study = study_name({**settings, "seed": fixed[1]}) if study is None else study
    method = BY_GROUP if "by" in settings else perturbation or "bootstrap"
    extent = {"perturbations": [method]} | ({} if runs is None else {"runs": runs})
    return Request("resample", study, [dataset.name], chosen, extent, seed, settings)


def measure(
    store: Store, dataset: Dataset, asked: Request, epsilon: float, jobs: int | None, progress: bool
) -> Rows:
    with listener(progress) as hearing:
        run(store, asked, hearing, jobs=jobs)
    with store.read() as connection:
        methods = asked.extent["perturbations"]
        series = SeriesFilter(study=asked.study, datasets=dataset.name, methods=methods)
        rows = rules.stability(connection, epsilon, series)
    wanted = [learner.name for learner in asked.learners]
    rows.records = [row for row in rows.records if row["criterion"] in wanted and row["split"] == 1]
    if (stored := rows.records[0]["runs"]) > asked.extent.get("runs", stored):
        rows.notes.append(f"The study already has {stored} runs, and all of them count.")
    if "by" in asked.settings:
        with busy("Shuffling the groups, to see what chance would give"):
            add_chance(rows, dataset, asked, jobs)
    findings = list(stability_findings(rows.records, asked.settings))
    rows.attrs = {"findings": findings, "best": best_learner(rows.records)["criterion"]}
    return rows
