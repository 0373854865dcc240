"""The chapter on an active-learning study."""

from functools import partial
from typing import Any

from alstab.metrics import STABILITIES, STATISTICS, USUAL_STATISTICS
from alstab.report.figures.canvas import house_style, new_figure
from alstab.report.figures.curves import curve_tile, legend_figure
from alstab.report.figures.tradeoff import tradeoff_figure
from alstab.report.layout import distinct, grouped, plain_table
from alstab.report.names import statistic_label
from alstab.report.page import findings
from alstab.report.page.comparisons import RANKS_EXPLAINED, diagrams
from alstab.report.page.own_data import add_rules
from alstab.report.page.parts import Block, Drawing, tabled
from alstab.report.page.source import Source
from alstab.report.tables import rank_tables, score_tables
from alstab.warehouse.queries import compare, costs, figures, ranks, scores

_RANKED = ("error", "runstab", "finalstab", "size")
_CURVES = ("error", "runstab", "finalstab")
_TERMS = {
    "learner": "A way to grow one tree. entropy and dkm are C4.5 under its two split criteria.",
    **{name: STATISTICS[name].meaning for name in USUAL_STATISTICS},
    "regions": "Alike in rules: the share of held-out rows that two trees put under the same rule.",
    "epsilon, ε": "How far two such rules' thresholds may differ, in percent of their range.",
    "agreement": "Alike in predictions: the share of those rows that get the same class.",
    "score": "The average of a curve over the batches, in which later ones count for more.",
}


def write_active(source: Source) -> None:
    _add_ranks(source)
    ranked = {
        name: ranks.ranks(source.connection, alpha=source.alpha, **_about(source, name))
        for name in _RANKED
    }
    source.chapter.findings += findings.on_order(ranked[_RANKED[0]].records)
    for rows in ranked.values():
        source.chapter.findings += findings.on_ranks(rows.records)
    source.chapter.add("Rank diagrams", "", *(diagrams(source, rows) for rows in ranked.values()))
    _add_tradeoff(source)
    _add_criteria(source)
    _add_scores(source)
    _add_curves(source)
    if stable := ranked["runstab"].records:
        steadiest = min(stable, key=lambda row: row["average_rank"])["method"]
        choice = f"From each run's last tree with {steadiest}, which has the best RunStab rank. "
        add_rules(source, steadiest, choice)


def _about(source: Source, statistic: str) -> dict[str, Any]:
    epsilon = source.epsilon if statistic in STABILITIES else None
    return {**source.options, "statistic": statistic, "epsilon": epsilon}


def _add_ranks(source: Source) -> None:
    connection, chapter = source.connection, source.chapter
    every = chapter.noting(ranks.ranks(connection, alpha=source.alpha, **source.options))
    if not every.records:
        return
    terms = Block([plain_table(["term", "meaning"], _TERMS.items())], summary="What the terms mean")
    chapter.add("Ranks", RANKS_EXPLAINED, terms, tabled(every, rank_tables.rank_tables))


def _add_tradeoff(source: Source) -> None:
    rows = figures.tradeoff(source.connection, **_about(source, "runstab"))
    if rows.records:
        draw = partial(tradeoff_figure, rows.records, source.palette)
        source.chapter.add(
            "Stability against error",
            "The bars show how far each mean would move with other runs on these same datasets.",
            Block(drawings=[Drawing("RunStab against error", draw)], sql=rows.sql),
        )


def _add_criteria(source: Source) -> None:
    if len(source.study.criteria) < 2:
        return
    usual, *rivals = source.study.criteria
    for rival in rivals:
        ask = partial(compare.compare, source.connection, rival, usual, alpha=source.alpha)
        source.chapter.findings += findings.on_criteria(ask(**_about(source, "runstab")).records)
        source.chapter.add(
            f"{rival} against {usual}",
            "The two learners, head to head over the datasets.",
            tabled(ask(**source.options), rank_tables.compare_tables, "Wins and losses by sampler"),
        )


def _add_scores(source: Source) -> None:
    blocks = []
    for statistic in _RANKED:
        rows = scores.scores(source.connection, **_about(source, statistic))
        if rows.records:
            blocks.append(tabled(rows, score_tables.score_tables, statistic_label(rows.records[0])))
    if costs.BASELINE in source.study.methods and len(source.study.methods) > 1:
        rows = costs.efficiency(source.connection, **source.options)
        summary = f"Labels needed to match {costs.BASELINE}"
        blocks.append(tabled(rows, score_tables.efficiency_tables, summary))
    source.chapter.add("Scores by dataset", "", *blocks)


def _add_curves(source: Source) -> None:
    asked = [figures.pool_curve(source.connection, **_about(source, name)) for name in _CURVES]
    records = [record for rows in asked for record in rows.records]
    if not records:
        return
    palette, tile = source.palette, house_style()(new_figure)(1, 1)
    legend = Drawing("Legend", partial(legend_figure, distinct(records, "method"), palette))
    blocks: list[Block] = []
    for of_dataset in grouped(records, "dataset"):
        dataset = of_dataset[0]["dataset"]
        by_criterion = [
            Block(
                heading=group[0]["criterion"],
                drawings=[
                    Drawing(
                        f"{statistic_label(curves[0])} on {dataset}",
                        partial(curve_tile, curves, palette, tile),
                    )
                    for curves in grouped(group, "statistic")
                ],
            )
            for group in grouped(of_dataset, "criterion")
        ]
        folded = Block(drawings=[legend], blocks=by_criterion, summary=dataset, is_open=not blocks)
        blocks.append(folded)
    source.chapter.add(
        "Curves by dataset",
        "Each line is a mean over the runs, with a band of one standard error. Each panel has its "
        "own scale.",
        Block(blocks=blocks, sql="\nunion all\n".join(f"({rows.sql})" for rows in asked)),
    )
