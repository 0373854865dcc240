"""The sections that compare methods: ranks, diagrams, scores, verdicts and rejection rates."""

from dataclasses import replace
from functools import partial

from alstab.report.figures.matrix import matrix_figure
from alstab.report.figures.null import null_figure
from alstab.report.figures.ranks import rank_figure
from alstab.report.figures.verdicts import verdict_figure
from alstab.report.layout import distinct, grouped
from alstab.report.names import STATISTIC_KEY, statistic_label
from alstab.report.page.findings import (
    leader_findings,
    order_findings,
    rejection_findings,
    verdict_findings,
)
from alstab.report.page.parts import Block, Illustration, table_block
from alstab.report.page.source import StudyContext
from alstab.report.tables.rank_tables import rank_tables
from alstab.report.tables.score_tables import score_tables
from alstab.report.tables.verdict_tables import rejection_tables, verdict_tables
from alstab.warehouse.queries.compare import compare_all_pairs
from alstab.warehouse.queries.folds import imported_fold_studies, rejections, verdicts
from alstab.warehouse.queries.options import ACROSS, DEFAULT_ENSEMBLE, FoldTest, Metric, RankTest
from alstab.warehouse.queries.ranks import ranks
from alstab.warehouse.queries.scores import scores
from alstab.warehouse.queries.steps import SelectedRows
from alstab.warehouse.storing.scoring import FOLD_KINDS

_MOST_IN_MATRIX = 12
RANKS_EXPLAINED = (
    "The methods are ranked on each dataset, 1 being best, and the ranks are averaged. "
    "A significant difference is one that chance would seldom give."
)


def rank_diagrams(rows: SelectedRows) -> list[Illustration]:
    """A critical-difference diagram for each comparison of two methods or more."""
    return [
        Illustration(
            f"Average ranks by {statistic_label(group[0])}",
            partial(rank_figure, replace(rows, records=group)),
        )
        for group in grouped(rows.records, *STATISTIC_KEY, "criterion")
        if len(group) > 1
    ]


def add_ranking(context: StudyContext, metric: Metric, across: str = ACROSS[0]) -> None:
    """Add the ranking in words, as a table and a diagram, and pair by pair.

    If `metric` selects several statistics, the diagrams of all but the first are folded away.
    """
    connection, chapter, series = context.connection, context.chapter, context.series
    rows = ranks(
        connection, metric, series=series, across=across, test=RankTest(alpha=context.alpha)
    )
    if not chapter.keep_notes(rows).records:
        return
    chapter.findings += [*order_findings(rows.records), *leader_findings(rows.records)]
    first, *others = (
        rank_diagrams(replace(rows, records=group))
        for group in grouped(rows.records, *STATISTIC_KEY)
    )
    rest = [diagram for diagrams in others for diagram in diagrams]
    chapter.add(
        "Ranks",
        RANKS_EXPLAINED,
        replace(table_block(rows, rank_tables), figures=first),
        Block(figures=rest, summary="Diagrams of the other statistics"),
    )
    metric = metric.or_statistic(rows.records[0]["statistic"])
    pairs = compare_all_pairs(connection, metric, series=series, across=across, alpha=context.alpha)
    if pairs.records and len(distinct(pairs.records, "method")) <= _MOST_IN_MATRIX:
        matrix = Illustration("Every pair of methods", partial(matrix_figure, pairs))
        chapter.add(
            "Pair by pair",
            "Unlike a rank, a cell does not depend on which other methods took part.",
            Block(figures=[matrix], sql=pairs.sql),
        )


def write_scores(context: StudyContext) -> None:
    """Write the chapter on an ensemble study, a cv study or an imported table of scores."""
    add_ranking(context, Metric())
    rows = scores(context.connection, Metric(), series=context.series)
    first, *others = grouped(rows.records, "statistic") or [[]]
    context.chapter.add(
        "Scores",
        "",
        table_block(replace(rows, records=first), score_tables),
        *(Block(list(score_tables(group)), summary=statistic_label(group[0])) for group in others),
    )
    study = context.study
    has_folds = study.kind in FOLD_KINDS or study.name in imported_fold_studies(context.connection)
    if has_folds and len(study.methods) > 1:
        _add_verdicts(context)


def _add_verdicts(context: StudyContext) -> None:
    study, chapter = context.study, context.chapter
    baseline, choice = DEFAULT_ENSEMBLE, ""
    if baseline not in study.methods:
        baseline, choice = study.methods[0], ", the study's first method,"
    test = FoldTest(
        alpha=context.alpha, study=study.name, baseline=baseline, datasets=context.datasets
    )
    rows = chapter.keep_notes(verdicts(context.connection, test=test))
    if not rows.records:
        return
    chapter.findings += verdict_findings(rows.records)
    grid = Illustration(f"Wins and losses against {baseline}", partial(verdict_figure, rows))
    chapter.add(
        "Verdicts",
        f"Each method is tested against {baseline}{choice} on the folds of each dataset.",
        Block(figures=[grid]),
        table_block(rows, verdict_tables, "As tables"),
    )


def write_null(context: StudyContext) -> None:
    """Write the chapter on a study of the tests under a true null hypothesis."""
    rows = rejections(context.connection, study=context.study.name, alpha=context.alpha)
    if not context.chapter.keep_notes(rows).records:
        return
    context.chapter.findings += rejection_findings(rows.records)
    figure = Illustration("Type I error and power", partial(null_figure, rows))
    context.chapter.add(
        "Type I error and power",
        "Two learners are compared on fresh samples. They start equally good, so that every "
        "rejection is a false alarm; then one is given a growing advantage.",
        replace(table_block(rows, rejection_tables), figures=[figure]),
    )
