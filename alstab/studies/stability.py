"""`stability`: a resample study of one table, and what its figures mean.

A record is a row of the macro `series_stability`: one learner on one table.
"""

import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from alstab import checks, registry
from alstab.data.dataset import Dataset
from alstab.data.diagnostics import examine
from alstab.data.load import LoadedData, load
from alstab.data.options import Loading, Source, as_texts
from alstab.errors import AlstabError, AlstabWarning
from alstab.learners.builtin import find_learners
from alstab.queries import rules
from alstab.queries.labels import unseen_rows
from alstab.queries.parameters import SeriesFilter
from alstab.queries.rules import tolerance_text
from alstab.storage.datasets import store_dataset
from alstab.storage.sql import Record, Rows, literal, select
from alstab.storage.store import Store
from alstab.studies.add import add_loaded
from alstab.studies.execution import RunListener, make_listener, run
from alstab.studies.experiments import BY_GROUP, Resample, groups_of
from alstab.studies.labels import ANYWAY, require_sample
from alstab.studies.options import Request, ResampleSettings, StabilityOptions, as_stored
from alstab.studies.problem import random_stream
from alstab.studies.scope import MAX_RUNS, fixed_settings
from alstab.tables import Table, group_by, number, text
from alstab.terminal import busy
from alstab.text import counted, is_rare, share, told_apart

_MOST_SHUFFLES, _FEWEST_SHUFFLES = 19, 3
_CELLS_IN_ALL = 4_000_000

# Rules of thumb for the wording alone: the figures are always given beside it.
_STABLE, _PARTLY_STABLE = 0.8, 0.5
_NEAR_IN_ERROR, _NEAR_IN_BALANCED_ERROR = 0.02, 0.05
_LEAST_ERROR_REMOVED = 0.05
_LIFT = 1.5
_OFTEN_CONSTANT = 0.2
_MOST_ARE_FOUND = 0.8

_COMPARED = {
    "bootstrap": "{runs} trees, each grown on a bootstrap sample",
    "subsample": "{runs} trees, each grown on a random part of the rows",
    "halves": "{runs} pairs of trees, grown on disjoint halves of the rows",
    "one-row": "{runs} pairs of trees, grown before and after one more row",
    "growing": "{runs} runs of trees, grown before and after each of six batches",
    "by": "{runs} trees, one for each group",
}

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
    with make_listener(progress) as listener:
        run(store, request, listener, jobs=options.jobs)
    series = SeriesFilter(study=request.study, datasets=dataset.name, methods=request.perturbations)
    with store.read() as connection:
        rows = rules.stability(connection, options.epsilon, series)
    wanted = [learner.name for learner in request.learners]
    rows.records = [row for row in rows.records if row["criterion"] in wanted and row["split"] == 1]
    if (stored := rows.records[0]["runs"]) > (request.runs or stored):
        rows.notes.append(f"The study already has {stored} runs, and all of them count.")
    if by is not None:
        with busy("Shuffling the groups, to see what chance would give"):
            _add_shuffled_baseline(rows, dataset, request, options.jobs)
    findings = list(stability_findings(rows.records, request.settings))
    best = best_learner(rows.records)
    return StabilityResult(rows, best, dataset.target, loaded.summary, findings)


def stability_tables(records: list[Record]) -> Iterator[Table]:
    for group in group_by(records, "study", "dataset", "method", "split"):
        first = group[0]
        figures = {"Same rule": "region_stability", "Same class": "agreement", "Error": "error"}
        legend = (
            "Same rule: the share of the rows that two trees put under the same rule, with "
            f"{tolerance_text(first['epsilon'])}. Same class: the share that they give one class."
        )
        if has_rare_class(first):
            rare = {"Recall": "recall", "Precision": "precision", "Its rules": "rare_stability"}
            figures = rare | figures
            legend += (
                f" The first three are for the class {first['rare_class']} alone: how many of its "
                "rows are found, how often a tree that names it is right, and Same rule on its "
                "rows."
            )
        rows = [dict(row) for row in group]
        for name in figures.values():
            texts = told_apart(*(row[name] for row in group), decimals=1)
            for row, shown in zip(rows, texts, strict=True):
                row[name] = shown
        yield Table.of(
            [
                text("Learner", "criterion"),
                *(number(heading, name) for heading, name in figures.items()),
                number("Leaves", "leaves", ".1f"),
            ],
            rows,
            f"{first['dataset']}: {_COMPARED[first['method']].format(runs=first['runs'])}, "
            f"compared on {counted(first['evaluated'], 'held-out row')}",
            [legend],
        )


def stability_findings(records: Sequence[Record], settings: Mapping[str, Any]) -> Iterator[str]:
    """Describe one dataset and perturbation, from its row for each learner."""
    best = best_learner(records)
    if has_rare_class(best):
        yield _on_rare_class(best)
    yield _on_rules(best)
    error, guess = told_apart(best["error"], best["majority_error"])
    yield (
        f"Two trees give the same class to {share(best['agreement'])} of the rows. A tree gets "
        f"{error} wrong; always answering with the commonest class would get {guess} wrong."
    )
    if best["group_column"] or best["time_column"]:
        yield f"A tree's figures are for {unseen_rows(best)}."
    if best.get("shuffles"):
        yield _on_chance(best)
    if best["left_out"]:
        yield (
            f"In a typical tree {best['left_out']:,.0f} of the {best['evaluated']:,} rows meet an "
            "unknown value, and so are left out of the figures on rules."
        )
    if len(records) > 1:
        yield (
            f"These figures are for the learner {best['criterion']}, which did best: of those "
            "that are nearly as accurate as any, its rules change least, class by class."
        )
    yield f"What to do: {_advice(best, settings)}"


def best_learner(records: Sequence[Record]) -> Record:
    """Pick the most stable learner, class by class, of those nearly as accurate as any."""

    def near(rivals: Sequence[Record], figure: str, gap: float) -> list[Record]:
        least = min(rival[figure] for rival in rivals)
        return [rival for rival in rivals if rival[figure] <= least + gap]

    varied = [record for record in records if not _is_often_constant(record)] or records
    best = near(near(varied, "balanced_error", _NEAR_IN_BALANCED_ERROR), "error", _NEAR_IN_ERROR)
    return max(best, key=lambda record: record["balanced_stability"] or 0)


def has_rare_class(record: Record) -> bool:
    return is_rare(record["rare_share"], 1 - record["majority_error"])


def wants_balance(record: Record, settings: Mapping[str, Any]) -> bool:
    """Tell whether a learner misses a class so often that --balance is worth advising."""
    is_missed = has_rare_class(record) and record["recall"] < _MOST_ARE_FOUND
    may_balance = not settings.get("balance") and record["criterion"] != "risk"
    return may_balance and (is_missed or _is_often_constant(record))


def _read_table(
    store: Store, source: Source, loading: Loading, by: str | None
) -> tuple[LoadedData, str | None]:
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
            if groups_of(named.dataset, by)[0] != groups_of(loaded.dataset, by)[0]:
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
    checks.whole("runs", 2 if options.runs is None else options.runs, 2, MAX_RUNS)
    checked, seed = fixed_settings("resample", settings, options.seed, None, "--study NAME")
    Resample(dataset, checked, seed)
    return Request(
        "resample",
        study=_study_name(settings, seed) if options.study is None else options.study,
        datasets=[dataset.name],
        perturbations=[BY_GROUP if "by" in settings else options.perturbation or "bootstrap"],
        learners=learners,
        runs=options.runs,
        seed=options.seed,
        settings=settings,
    )


def _study_name(settings: Mapping[str, Any], seed: int) -> str:
    """Name a study after its settings, so that other settings get another."""
    defaults = as_stored(ResampleSettings()) | {"seed": 0}
    stored: Record = as_stored(ResampleSettings(**settings)) | {"seed": seed}
    endings = {key: f"-{value}" for key, value in settings.items()}
    endings |= {"seed": f"-{seed}", "balance": "", "prefer": "-" + "-".join(stored["prefer"])}
    changed = sorted(key for key in stored if stored[key] != defaults[key])
    return "-".join(["resample", *(key.replace("_", "-") + endings[key] for key in changed)])


def _add_shuffled_baseline(rows: Rows, dataset: Dataset, asked: Request, jobs: int | None) -> None:
    """Add to the rows of `stability --by` what the same study gives on shuffled groups.

    The shuffled tables and their trees go into a temporary warehouse.
    """
    position = [attribute.name for attribute in dataset.attributes].index(asked.settings["by"])
    shuffles = min(max(_CELLS_IN_ALL // dataset.cells.size, _FEWEST_SHUFFLES), _MOST_SHUFFLES)
    with tempfile.TemporaryDirectory(prefix="alstab-") as folder:
        store = Store(Path(folder) / "chance.duckdb")
        with store.write(create=True) as connection:
            for shuffle in range(shuffles):
                cells = dataset.cells.copy()
                rng = random_stream(asked.seed or 0, "chance", shuffle)
                cells[:, position] = dataset.splitter.permute(cells[:, position], rng)
                shuffled = replace(dataset, name=str(shuffle), cells=cells, suites=())
                store_dataset(connection, shuffled)
        with warnings.catch_warnings(action="ignore", category=AlstabWarning):
            run(store, replace(asked, study=None, datasets=()), RunListener(), jobs=jobs)
        with store.read() as connection:
            every = "(select list(series_id) from series)"
            sql = f"from _chance_stability({every}, {literal(rows.records[0]['epsilon'])})"
            found = select(connection, sql).records
    by_learner = {record.pop("criterion"): record for record in found}
    rows.columns += ["chance_stability", "chance_agreement", "chance_low", "shuffles"]
    for record in rows.records:
        record |= by_learner[record["criterion"]]


def _is_often_constant(record: Record) -> bool:
    """Tell whether many of a learner's trees give every row the same class."""
    return bool(record["one_class_share"] >= _OFTEN_CONSTANT)


def _level(record: Record) -> float:
    """Return the stability for the verdict: the lower of that on all rows and that by class."""
    others = record["rare_stability" if has_rare_class(record) else "balanced_stability"]
    return float(min(record["region_stability"] or 0, others or 0))


def _on_rare_class(record: Record) -> str:
    name = record["rare_class"]
    opening = f"The class {name} is rare: {share(record['rare_share'])} of the rows."
    if not record["recall"]:
        return f"{opening} The trees find none of them."
    recall, precision = told_apart(record["recall"], record["precision"])
    return (
        f"{opening} A tree finds {recall} of them (recall). When it says {name}, it is right "
        f"{precision} of the time (precision)."
    )


def _on_rules(record: Record) -> str:
    if _is_often_constant(record):
        return (
            f"{share(record['one_class_share'])} of the trees give every row the same class. Such "
            "trees are alike only because they say nothing."
        )
    if record["region_stability"] is None:
        return "The rules cannot be compared: every held-out row meets an unknown value."
    level = _level(record)
    verdict = "stable" if level >= _STABLE else "partly stable" if level >= _PARTLY_STABLE else None
    opening = f"The rules are {verdict or 'unstable'}: two trees put"
    if has_rare_class(record) and record["rare_stability"] is not None:
        rare, whole = told_apart(record["rare_stability"], record["region_stability"])
        return f"{opening} {rare} of that class's rows under the same rule, and {whole} of all."
    whole, by_class = told_apart(record["region_stability"], record["balanced_stability"])
    if abs(record["region_stability"] - (record["balanced_stability"] or 0)) < 0.05:
        return f"{opening} {share(record['region_stability'])} of the rows under the same rule."
    return (
        f"{opening} {whole} of the rows under the same rule, and {by_class} of an average class's."
    )


def _on_chance(record: Record) -> str:
    rules, chance_rules = told_apart(record["region_stability"], record["chance_stability"])
    alike, chance_alike = told_apart(record["agreement"], record["chance_agreement"])
    opening = (
        f"Groups of these sizes drawn at random would put {chance_rules} of the rows under the "
        f"same rule (here {rules}), and give {chance_alike} the same class (here {alike})."
    )
    if record["agreement"] >= record["chance_low"]:
        return f"{opening} So mere sampling can explain how the groups' trees differ."
    explained = (1 - record["chance_agreement"]) / (1 - record["agreement"])
    return (
        f"{opening} Sampling explains about {share(explained)} of the disagreement, and none of "
        f"{record['shuffles']} shuffles gave as much. So the groups themselves seem to differ."
    )


def _advice(record: Record, settings: Mapping[str, Any]) -> str:
    if record["criterion"] == "risk":
        return (
            "go by the rules alone. Here a risk tree names the class only above a risk of one "
            "half, and the command fit says what it finds under a --budget."
        )
    if wants_balance(record, settings):
        balance = (
            f"run this again with --balance, which makes the class {record['rare_class']} count as "
            "much as the others."
        )
        if has_rare_class(record):
            return f"{balance} It finds more of those rows, at the price of more false alarms."
        return f"these trees are hardly better than a guess. Before you blame the data, {balance}"
    # With a rare class, a useful tree may well make more errors than one that ignores it.
    lifted = _LIFT * record["rare_share"]
    finds_rare = has_rare_class(record) and (record["precision"] or 0) > lifted
    is_useful = record["error"] < record["majority_error"] * (1 - _LEAST_ERROR_REMOVED)
    if _is_often_constant(record) or not (is_useful or finds_rare):
        return (
            "do not rely on these trees: they are hardly better than a guess. More telling columns "
            "or more rows may help."
        )
    if _level(record) >= _STABLE:
        if record["method"] == "one-row":
            return "one row seldom matters. Before you present the rules, try bootstrap samples."
        return "you can present one tree's rules. Other data like this would give much the same."
    return (
        "keep one tree with the command fit, and present only those of its rules that recur. More "
        "rows, or a smaller tree by --max-leaves, may steady the rest."
    )
