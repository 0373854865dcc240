"""Checks the options of a query against the warehouse, and makes its Selection."""

from collections.abc import Sequence
from dataclasses import replace

from alstab import checks
from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.kinds import KINDS, SCORED_KINDS
from alstab.metrics import MEASURES, REGION_MEASURES, STABILITIES, STATISTICS, of_families
from alstab.warehouse.queries.arguments import (
    check_epsilon,
    choose_datasets,
    choose_names,
    choose_study,
)
from alstab.warehouse.queries.options import (
    ACROSS,
    DEFAULT_AGGREGATION,
    DEFAULT_METRIC,
    SCHEMES,
    SUMMARIES,
    Aggregation,
    Metric,
    SeriesFilter,
)
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.scoring import FOLD_KINDS
from alstab.warehouse.storing.studies import Study


def make_selection(
    connection: Connection,
    series: SeriesFilter,
    metric: Metric = DEFAULT_METRIC,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    across: str = ACROSS[0],
    *,
    kinds: Sequence[str] = SCORED_KINDS,
) -> Selection:
    """Check a query's options, and choose the study that answers it, which is of one of `kinds`.

    Without a statistic it selects those of Table 2 and any that the study was started with.
    """
    choose_names("choice for --across", across, ACROSS)
    statistics = choose_names("statistic", metric.statistic, STATISTICS)
    choose_names("measure", metric.measure, MEASURES)
    epsilon = None if metric.epsilon is None else check_epsilon(metric.epsilon)
    if not statistics and (metric.measure or epsilon is not None):
        statistics = list(STABILITIES)
    if series.study is None:
        kinds = _kinds_with(statistics, kinds)
    study = choose_study(connection, series.study, kinds, series.datasets)
    check_statistics(study, statistics)
    if across == "learners" and len(study.criteria) < 2:
        raise AlstabError(
            f"The study {study.name!r} has no two learners to rank. Leave out --across."
        )
    learners = [*as_list(series.criterion), *as_list(series.learner)]
    selection = Selection(
        study,
        statistics,
        learners=choose_names("learner", learners, study.criteria),
        datasets=choose_datasets(connection, [study], series.datasets),
        methods=choose_names("method", series.methods, study.methods),
        is_across_learners=across == "learners",
    )
    return _with_aggregation(_with_measure(selection, metric.measure, epsilon), aggregation)


def check_statistics(study: Study, statistics: Sequence[str]) -> None:
    """Refuse statistics that a study of this kind does not have."""
    offered = KINDS[study.kind].statistics
    if set(statistics) <= set(offered):
        return
    cure = "Name one with --statistic."
    if statistics[0] in STABILITIES:
        cure = "Name one with --statistic, and leave out --measure and --epsilon."
    elif study.kind == "scores":
        cure = "Leave out --statistic."
    elif STATISTICS[statistics[0]].family == "probabilities":
        cure = f"For {statistics[0]}, which needs probabilities, use `alstab run cv`."
    plural = "s" if len(offered) > 1 else ""
    raise AlstabError(
        f"The study {study.name!r} has only the statistic{plural} {listing(offered)}. {cure}"
    )


def _kinds_with(statistics: Sequence[str], kinds: Sequence[str]) -> Sequence[str]:
    """The kinds of study that have these statistics, the likeliest first. If none has, all."""
    able = [kind for kind in kinds if set(statistics) <= set(KINDS[kind].statistics)]
    if set(statistics) & set(of_families("probabilities")):
        able.sort(key=lambda kind: kind != "cv")  # other studies seldom store probabilities
    return able or kinds


def _with_measure(selection: Selection, measure: str | None, epsilon: float | None) -> Selection:
    if not selection.statistics:
        listed = selection.study.settings.get("measures") or ()
        return replace(selection, measures=["agreement", "region", *listed])
    if selection.statistics[0] not in STABILITIES:
        if measure or epsilon is not None:
            return replace(selection, notes=["--measure and --epsilon apply only to stability."])
        return selection
    selection = replace(selection, measures=[measure or "region"])
    if selection.measures[0] not in REGION_MEASURES:
        if epsilon is not None:
            return replace(selection, notes=["--epsilon applies only to the measures of regions."])
        return selection
    if epsilon is None and len(selection.statistics) == 1:
        epsilon = 0.0
    return replace(selection, epsilon=epsilon)


def _with_aggregation(selection: Selection, aggregation: Aggregation) -> Selection:
    study, summary, at_labels = selection.study, aggregation.summary, aggregation.at_labels
    choose_names("scheme", aggregation.scheme, SCHEMES)
    choose_names("summary", summary, SUMMARIES)
    if aggregation.scheme and study.kind not in FOLD_KINDS:
        raise AlstabError(
            f"--scheme is for ensemble and cv studies, and {study.name!r} is neither."
        )
    if at_labels is not None:
        checks.whole("--at-labels", at_labels, 1)
    if (summary and at_labels) or ((summary or at_labels) and not KINDS[study.kind].stores_trees):
        raise AlstabError(
            "Pass one of --summary and --at-labels, and only for a study that has curves."
        )
    if aggregation.decimals is not None:
        checks.whole("--round", aggregation.decimals, 0, 15)
        selection = replace(selection, decimals=int(aggregation.decimals))
    if at_labels:
        return replace(selection, summary="at", at_labels=int(at_labels))
    summary = None if summary == SUMMARIES[0] else summary
    return replace(selection, scheme=aggregation.scheme, summary=summary)
