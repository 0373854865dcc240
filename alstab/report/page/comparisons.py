"""The sections that compare methods: ranks, diagrams, scores, verdicts and rejection rates."""

from dataclasses import replace
from functools import partial
from typing import Any

from alstab.report.figures.matrix import matrix_figure
from alstab.report.figures.null import null_figure
from alstab.report.figures.ranks import rank_figure
from alstab.report.figures.verdicts import verdict_figure
from alstab.report.layout import distinct, grouped
from alstab.report.names import COMPARISON, statistic_label
from alstab.report.page import findings
from alstab.report.page.parts import Block, Drawing, tabled
from alstab.report.page.source import Source
from alstab.report.tables import rank_tables, score_tables, verdict_tables
from alstab.warehouse.queries import figures, folds, ranks, scores
from alstab.warehouse.queries import options as opt
from alstab.warehouse.rows import Rows
from alstab.warehouse.storing.scoring import FOLD_KINDS

_MOST_IN_MATRIX = 12
RANKS_EXPLAINED = (
    "The methods are ranked on each dataset, 1 being best, and the ranks are averaged. "
    "A significant difference is one that chance would seldom give."
)


def diagrams(source: Source, rows: Rows) -> Block:
    """A critical-difference diagram for each comparison that has something to compare."""
    return Block(
        drawings=[
            Drawing(
                f"Average ranks by {statistic_label(group[0])}",
                partial(rank_figure, group, source.palette),
            )
            for group in grouped(rows.records, *COMPARISON, "criterion")
            if len(group) > 1
        ],
        sql=rows.sql,
    )


def add_ranking(source: Source, *, across: str = "methods", **about: Any) -> None:
    """Open a chapter with the ranking: in words, as a table and a diagram, and pair by pair.

    `about` may name a statistic, a measure and an epsilon. The first statistic is the one drawn.
    """
    connection, chapter = source.connection, source.chapter
    asked = {"alpha": source.alpha, "across": across, **source.options, **about}
    ranked = chapter.noting(ranks.ranks(connection, **asked))
    if not ranked.records:
        return
    chapter.findings += [*findings.on_order(ranked.records), *findings.on_ranks(ranked.records)]
    if across == "learners":
        source = replace(source, study=replace(source.study, methods=source.study.criteria))
    first, *others = (
        replace(ranked, records=group) for group in grouped(ranked.records, *COMPARISON)
    )
    block = tabled(ranked, rank_tables.rank_tables)
    block.drawings = diagrams(source, first).drawings
    rest = [drawing for rows in others for drawing in diagrams(source, rows).drawings]
    folded = Block(drawings=rest, summary="Diagrams of the other statistics")
    chapter.add("Ranks", RANKS_EXPLAINED, block, folded)
    pairs = figures.matrix(connection, **asked | {"statistic": first.records[0]["statistic"]})
    if pairs.records and len(distinct(pairs.records, "method")) <= _MOST_IN_MATRIX:
        drawing = Drawing("Every pair of methods", partial(matrix_figure, pairs.records))
        chapter.add(
            "Pair by pair",
            "Unlike a rank, a cell does not depend on which other methods took part.",
            Block(drawings=[drawing], sql=pairs.sql),
        )


def write_table_of_scores(source: Source) -> None:
    """An ensemble or cv study, or an imported table: scores by method and dataset, or by fold."""
    connection = source.connection
    add_ranking(source)
    scored = scores.scores(connection, **source.options)
    first, *others = grouped(scored.records, "statistic") or [[]]
    layout = score_tables.score_tables
    source.chapter.add(
        "Scores",
        "",
        tabled(replace(scored, records=first), layout),
        *(Block(list(layout(rows)), summary=statistic_label(rows[0])) for rows in others),
    )
    has_folds = source.study.name in folds.imported_fold_studies(connection)
    if len(source.study.methods) > 1 and (has_folds or source.study.kind in FOLD_KINDS):
        _add_verdicts(source)


def _add_verdicts(source: Source) -> None:
    baseline, choice = opt.BASELINE, ""
    if baseline not in source.study.methods:
        baseline, choice = source.study.methods[0], ", the study's first method,"
    rows = source.chapter.noting(
        folds.verdicts(source.connection, baseline=baseline, alpha=source.alpha, **source.options)
    )
    if not rows.records:
        return
    source.chapter.findings += findings.on_verdicts(rows.records)
    grid = Drawing(f"Wins and losses against {baseline}", partial(verdict_figure, rows.records))
    source.chapter.add(
        "Verdicts",
        f"Each method is tested against {baseline}{choice} on the folds of each dataset.",
        Block(drawings=[grid]),
        tabled(rows, verdict_tables.verdict_tables, "As tables"),
    )


def write_null(source: Source) -> None:
    rows = source.chapter.noting(
        folds.rejections(source.connection, study=source.study.name, alpha=source.alpha)
    )
    source.chapter.findings += findings.on_rejections(rows.records)
    if rows.records:
        block = tabled(rows, verdict_tables.rejection_tables)
        block.drawings = [Drawing("Type I error and power", partial(null_figure, rows.records))]
        source.chapter.add(
            "Type I error and power",
            "Two learners are compared on fresh samples. They start equally good, so that every "
            "rejection is a false alarm; then one is given a growing advantage.",
            block,
        )
