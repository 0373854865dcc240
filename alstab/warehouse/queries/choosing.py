"""Checks the options of a query against the warehouse, and makes its Selection."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from alstab import checks
from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.kinds import KINDS, SCORED_KINDS
from alstab.metrics import MEASURES, REGION_MEASURES, STABILITIES, STATISTICS
from alstab.warehouse.queries import arguments
from alstab.warehouse.queries.arguments import choose_names
from alstab.warehouse.queries.options import ACROSS, SCHEMES, SUMMARIES
from alstab.warehouse.queries.selection import Selection, choose_datasets
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing.scoring import FOLD_KINDS
from alstab.warehouse.storing.studies import Study, all_studies


def choose(
    connection: Connection,
    options: Mapping[str, Any],
    statistic: str | None = None,
    kinds: Sequence[str] = SCORED_KINDS,
) -> Selection:
    """Without a statistic, select those of Table 2 and any that the study was started with."""
    measure, epsilon = options.get("measure"), options.get("epsilon")
    decimals, scheme = options.get("decimals"), options.get("scheme")
    [across] = choose_names("choice for --across", options.get("across") or ACROSS[0], ACROSS)
    statistics = choose_names("statistic", statistic, STATISTICS)
    choose_names("measure", measure, MEASURES)
    choose_names("scheme", scheme, SCHEMES)
    epsilon = None if epsilon is None else arguments.check_epsilon(epsilon)
    if not statistics and (measure or epsilon is not None):
        statistics = list(STABILITIES)
    name, datasets = options.get("study"), options.get("datasets")
    able = [kind for kind in kinds if set(statistics) <= set(KINDS[kind].statistics)]
    if (
        statistics == ["auc"]
        and "cv" in able
        and any(one.kind == "cv" for one in all_studies(connection).values())
    ):
        able = ["cv"]  # which answered before an active study could
    study = arguments.choose_study(
        connection, name, able if able and name is None else kinds, datasets
    )
    check_statistics(study, statistics)
    if scheme and study.kind not in FOLD_KINDS:
        raise AlstabError(
            f"--scheme is for ensemble and cv studies, and {study.name!r} is neither."
        )
    if across == "learners" and len(study.criteria) < 2:
        raise AlstabError(
            f"The study {study.name!r} has no two learners to rank. Leave out --across."
        )
    summary, at_labels = options.get("summary"), options.get("at_labels")
    choose_names("summary", summary, SUMMARIES)
    if at_labels is not None:
        checks.whole("--at-labels", at_labels, 1)
    if (summary and at_labels) or ((summary or at_labels) and not KINDS[study.kind].stores_trees):
        raise AlstabError(
            "Pass one of --summary and --at-labels, and only for a study that has curves."
        )
    learners = [*as_list(options.get("criterion")), *as_list(options.get("learner"))]
    selection = Selection(
        study,
        statistics,
        criteria=choose_names("learner", learners, study.criteria),
        datasets=choose_datasets(connection, [study], datasets),
        methods=choose_names("method", options.get("methods"), study.methods),
        decimals=None if decimals is None else arguments.check_decimals(decimals),
        scheme=scheme,
        is_across_learners=across == "learners",
        summary="at" if at_labels else None if summary == SUMMARIES[0] else summary,
        at_labels=at_labels and int(at_labels),
    )
    return _with_measure(selection, measure, epsilon)


def check_statistics(study: Study, statistics: Sequence[str]) -> None:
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


def _with_measure(selection: Selection, measure: str | None, epsilon: float | None) -> Selection:
    if not selection.statistics:
        listed = selection.study.settings.get("measures") or ()
        return replace(selection, measures=["agreement", "region", *listed])
    if selection.statistics[0] not in STABILITIES:
        if measure or epsilon is not None:
            selection.notes.append("--measure and --epsilon apply only to stability.")
        return selection
    measure = measure or "region"
    if measure not in REGION_MEASURES and epsilon is not None:
        selection.notes.append("--epsilon applies only to the measures of regions.")
        epsilon = None
    if measure in REGION_MEASURES and epsilon is None and len(selection.statistics) == 1:
        epsilon = 0.0
    return replace(selection, measures=[measure], epsilon=epsilon)
