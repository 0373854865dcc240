"""The sections that compare methods: ranks, diagrams, scores, verdicts and rejection rates."""

from functools import partial

from alstab.report.figures.null import null_figure
from alstab.report.figures.ranks import rank_figure
from alstab.report.figures.verdicts import verdict_figure
from alstab.report.layout import grouped
from alstab.report.names import COMPARISON, statistic_label
from alstab.report.page import findings
from alstab.report.page.parts import Block, Drawing, tabled
from alstab.report.page.source import Source
from alstab.report.tables import rank_tables, score_tables, verdict_tables
from alstab.warehouse.queries import folds, ranks, scores
from alstab.warehouse.rows import Rows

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


def write_table_of_scores(source: Source) -> None:
    """An ensemble study or an imported table: each has one score per method and dataset."""
    connection, chapter = source.connection, source.chapter
    ranked = chapter.noting(ranks.ranks(connection, alpha=source.alpha, **source.options))
    chapter.findings += findings.on_ranks(ranked.records)
    block = tabled(ranked, rank_tables.rank_tables)
    block.drawings = diagrams(source, ranked).drawings
    chapter.add("Ranks", RANKS_EXPLAINED, block)
    scored = scores.scores(connection, **source.options)
    chapter.add("Scores", "", tabled(scored, score_tables.score_tables))
    has_folds = source.study.name in folds.imported_fold_studies(connection)
    if len(source.study.methods) > 1 and (has_folds or source.study.kind == "ensembles"):
        _add_verdicts(source)


def _add_verdicts(source: Source) -> None:
    baseline, choice = folds.BASELINE, ""
    if baseline not in source.study.methods:
        # Not the best-ranked: a baseline that is picked by its results would bias the tests.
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
