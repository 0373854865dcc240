"""The chapter on an active-learning study."""

from functools import partial

from alstab.metrics import STABILITIES, STATISTICS, USUAL_STATISTICS
from alstab.report.figures.curves import curve_tile, legend_figure, tile_figure
from alstab.report.figures.palette import Palette
from alstab.report.figures.tradeoff import tradeoff_figure
from alstab.report.layout import distinct, grouped, plain_table
from alstab.report.names import statistic_label
from alstab.report.page.comparisons import RANKS_EXPLAINED, rank_diagrams
from alstab.report.page.findings import leader_findings, learner_findings, order_findings
from alstab.report.page.own_data import add_rules
from alstab.report.page.parts import Block, Illustration, table_block
from alstab.report.page.source import StudyContext
from alstab.report.tables.rank_tables import compare_tables, rank_tables
from alstab.report.tables.score_tables import efficiency_tables, score_tables
from alstab.warehouse.queries.compare import compare
from alstab.warehouse.queries.costs import BASELINE_SAMPLER, efficiency
from alstab.warehouse.queries.options import Metric, RankTest
from alstab.warehouse.queries.ranks import ranks
from alstab.warehouse.queries.scores import pool_curve, scores, tradeoff

_RANKED_STATISTICS = ("error", "runstab", "finalstab", "size")
_CURVE_STATISTICS = ("error", "runstab", "finalstab")
_TERMS = {
    "learner": "A way to grow one tree. entropy and dkm are C4.5 under its two split criteria.",
    **{name: STATISTICS[name].meaning for name in USUAL_STATISTICS},
    "regions": "Alike in rules: the share of held-out rows that two trees put under the same rule.",
    "epsilon, ε": "How far two such rules' thresholds may differ, in percent of their range.",
    "agreement": "Alike in predictions: the share of those rows that get the same class.",
    "score": "The average of a curve over the batches, in which later ones count for more.",
}


def write_active(context: StudyContext) -> None:
    """Write the chapter on an active-learning study."""
    chapter, test = context.chapter, RankTest(alpha=context.alpha)
    rank = partial(ranks, context.connection, series=context.series, test=test)
    overview = chapter.keep_notes(rank(Metric()))
    if overview.records:
        terms = plain_table(["term", "meaning"], _TERMS.items())
        glossary = Block([terms], summary="What the terms mean")
        chapter.add("Ranks", RANKS_EXPLAINED, glossary, table_block(overview, rank_tables))
    rankings = {name: rank(_metric(context, name)) for name in _RANKED_STATISTICS}
    chapter.findings += order_findings(rankings["error"].records)
    for rows in rankings.values():
        chapter.findings += leader_findings(rows.records)
    diagrams = (Block(figures=rank_diagrams(rows), sql=rows.sql) for rows in rankings.values())
    chapter.add("Rank diagrams", "", *diagrams)
    _add_tradeoff(context)
    _add_learner_pairs(context)
    _add_scores(context)
    _add_curves(context)
    if by_runstab := rankings["runstab"].records:
        steadiest = min(by_runstab, key=lambda row: row["average_rank"])["method"]
        choice = f"From each run's last tree with {steadiest}, which has the best RunStab rank. "
        add_rules(context, steadiest, choice)


def _metric(context: StudyContext, statistic: str) -> Metric:
    return Metric(statistic, epsilon=context.epsilon if statistic in STABILITIES else None)


def _add_tradeoff(context: StudyContext) -> None:
    rows = tradeoff(context.connection, _metric(context, "runstab"), series=context.series)
    if rows.records:
        figure = Illustration("RunStab against error", partial(tradeoff_figure, rows))
        context.chapter.add(
            "Stability against error",
            "The bars show how far each mean would move with other runs on these same datasets.",
            Block(figures=[figure], sql=rows.sql),
        )


def _add_learner_pairs(context: StudyContext) -> None:
    usual, *rivals = context.study.criteria
    for rival in rivals:
        compare_pair = partial(
            compare, context.connection, rival, usual, series=context.series, alpha=context.alpha
        )
        on_runstab = compare_pair(metric=_metric(context, "runstab"))
        context.chapter.findings += learner_findings(on_runstab.records)
        context.chapter.add(
            f"{rival} against {usual}",
            "The two learners, head to head over the datasets.",
            table_block(compare_pair(), compare_tables, "Wins and losses by sampler"),
        )


def _add_scores(context: StudyContext) -> None:
    blocks = []
    for statistic in _RANKED_STATISTICS:
        rows = scores(context.connection, _metric(context, statistic), series=context.series)
        if rows.records:
            blocks.append(table_block(rows, score_tables, statistic_label(rows.records[0])))
    if BASELINE_SAMPLER in context.study.methods and len(context.study.methods) > 1:
        labels = efficiency(context.connection, series=context.series)
        summary = f"Labels needed to match {BASELINE_SAMPLER}"
        blocks.append(table_block(labels, efficiency_tables, summary))
    context.chapter.add("Scores by dataset", "", *blocks)


def _add_curves(context: StudyContext) -> None:
    results = [
        pool_curve(context.connection, _metric(context, name), series=context.series)
        for name in _CURVE_STATISTICS
    ]
    records = [record for rows in results for record in rows.records]
    if not records:
        return
    palette, tile = Palette(context.study.methods), tile_figure()
    legend = Illustration("Legend", partial(legend_figure, distinct(records, "method"), palette))
    blocks: list[Block] = []
    for of_dataset in grouped(records, "dataset"):
        dataset = of_dataset[0]["dataset"]
        by_learner = [
            Block(
                heading=group[0]["criterion"],
                figures=[
                    Illustration(
                        f"{statistic_label(curves[0])} on {dataset}",
                        partial(curve_tile, curves, palette, tile),
                    )
                    for curves in grouped(group, "statistic")
                ],
            )
            for group in grouped(of_dataset, "criterion")
        ]
        blocks.append(
            Block(figures=[legend], blocks=by_learner, summary=dataset, is_open=not blocks)
        )
    context.chapter.add(
        "Curves by dataset",
        "Each line is a mean over the runs, with a band of one standard error. Each panel has its "
        "own scale.",
        Block(blocks=blocks, sql="\nunion all\n".join(f"({rows.sql})" for rows in results)),
    )
