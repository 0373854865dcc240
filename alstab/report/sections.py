"""The sections of the report on each kind of study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from duckdb import DuckDBPyConnection

from alstab.queries.coverage import SelectedRows
from alstab.queries.labels import STATISTIC_KEY, statistic_label
from alstab.queries.parameters import (
    ACROSS,
    DEFAULT_ENSEMBLE,
    DatasetFilter,
    FoldTest,
    Metric,
    RankTest,
    ReportOptions,
    SeriesFilter,
)
from alstab.queries.ranks import compare, compare_all_pairs, compare_tables, rank_tables, ranks
from alstab.queries.rules import (
    DEFAULT_MIN_SHARE,
    MOST_RULES,
    diff_trees,
    find_tree,
    first_trees,
    main_rules,
    rule_tables,
    rules,
    split_tables,
    splits,
    stability,
    tolerance_text,
    tree_nodes,
)
from alstab.queries.scores import (
    BASELINE_SAMPLER,
    efficiency,
    efficiency_tables,
    pool_curve,
    score_tables,
    scores,
    tradeoff,
)
from alstab.queries.verdicts import (
    imported_fold_studies,
    rejection_tables,
    rejections,
    verdict_tables,
    verdicts,
)
from alstab.registry import STABILITIES, STATISTICS, USUAL_STATISTICS
from alstab.report.canvas import Palette
from alstab.report.charts import (
    curve_tile,
    legend_figure,
    null_figure,
    tile_figure,
    tradeoff_figure,
)
from alstab.report.diagrams import matrix_figure, rank_figure, verdict_figure
from alstab.report.page import (
    MOST_DRAWN_NODES,
    Block,
    Chapter,
    Finding,
    Illustration,
    leader_findings,
    learner_findings,
    order_findings,
    rejection_findings,
    table_block,
    verdict_findings,
)
from alstab.report.tree_plot import deepest_fit, diff_figure, tree_figure
from alstab.storage.scores import FOLD_KINDS
from alstab.storage.sql import Record, literal, select
from alstab.storage.studies import Study
from alstab.studies import stability as studies_stability
from alstab.studies import suggest
from alstab.tables import Table, distinct, group_by, number, percent, plain_table
from alstab.text import counted, percent_text

# A threshold seldom recurs exactly, so at epsilon 0 numeric data would show no stable rule.
_RULE_EPSILON = 5.0


@dataclass(frozen=True)
class StudyContext:
    """What the sections on one study need, and the chapter that they are added to."""

    connection: DuckDBPyConnection
    study: Study
    datasets: list[str]  # those that were asked for; none means all
    options: ReportOptions
    chapter: Chapter

    @property
    def series(self) -> DatasetFilter:
        return DatasetFilter(study=self.study.name, datasets=self.datasets)

    @property
    def alpha(self) -> float:
        return self.options.alpha

    @property
    def epsilon(self) -> float:
        """The epsilon of ranks and curves. The default is one that is stored, and so quick."""
        if self.options.epsilon is None:
            return float(min(self.study.settings.get("epsilons", [0])))
        return self.options.epsilon

    @property
    def rule_epsilon(self) -> float:
        """The epsilon at which rules count as the same."""
        return _RULE_EPSILON if self.options.epsilon is None else self.options.epsilon


_MOST_IN_MATRIX = 12
_RANKS_EXPLAINED = (
    "The methods are ranked on each dataset, 1 being best, and the ranks are averaged. "
    "A significant difference is one that chance would seldom give."
)


def _rank_diagrams(rows: SelectedRows) -> list[Illustration]:
    """A critical-difference diagram for each comparison of two methods or more."""
    return [
        Illustration(
            f"Average ranks by {statistic_label(group[0])}",
            partial(rank_figure, replace(rows, records=group)),
        )
        for group in group_by(rows.records, *STATISTIC_KEY, "criterion")
        if len(group) > 1
    ]


def _add_ranking(context: StudyContext, metric: Metric, across: str = ACROSS[0]) -> None:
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
        _rank_diagrams(replace(rows, records=group))
        for group in group_by(rows.records, *STATISTIC_KEY)
    )
    rest = [diagram for diagrams in others for diagram in diagrams]
    chapter.add(
        "Ranks",
        _RANKS_EXPLAINED,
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
    _add_ranking(context, Metric())
    rows = scores(context.connection, Metric(), series=context.series)
    first, *others = group_by(rows.records, "statistic") or [[]]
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


# These perturbations grow trees in sequence, so each tree is compared with the one before.
_SEQUENTIAL_PERTURBATIONS = ("halves", "one-row", "growing")
_ROUND_COLUMNS = [
    *map(number, ("round", "labelled", "leaves")),
    percent("same rule", "prevstab_5", 1),
    percent("same class", "agreement", 1),
]


def _add_rules(
    context: StudyContext,
    method: str | None = None,
    introduction: str = "",
    *,
    rare_classes: Mapping[str, str] | None = None,
    first_learners: Sequence[str] = (),
) -> None:
    """Add the rules that recur among the runs' last trees, for one method or for each.

    On a dataset that has an entry in `rare_classes`, the rules of that class come first.
    """
    selected = SeriesFilter(study=context.study.name, datasets=context.datasets, methods=method)
    rows = rules(context.connection, epsilon=context.rule_epsilon, series=selected)
    blocks = []
    for of_dataset in group_by((row for row in rows.records if row["split"] == 1), "dataset"):
        series = group_by(of_dataset, "criterion", "method")
        series.sort(key=lambda group: group[0]["criterion"] not in first_learners)
        rare = (rare_classes or {}).get(of_dataset[0]["dataset"])
        if main := [rule for group in series for rule in main_rules(group, rare)]:
            blocks.append(Block(list(rule_tables(main)), summary=main[0]["dataset"]))
    text = (
        f"{introduction}Of the rules that at least {DEFAULT_MIN_SHARE:.0%} of the runs hold, "
        f"each table has up to {MOST_RULES}: those that recur most and cover most rows."
    )
    context.chapter.add("Rules, and how often they recur", text, _fold_blocks(blocks, rows.sql))


def write_resample(context: StudyContext) -> None:
    """Write the chapter on a study of how trees change when the rows are resampled."""
    chapter = context.chapter
    rows = chapter.keep_notes(stability(context.connection, context.rule_epsilon, context.series))
    compared = [row for row in rows.records if row["agreement"] is not None and row["split"] == 1]
    if not compared:
        chapter.notes.append("No finished dataset has two trees to compare yet.")
        return
    groups = group_by(compared, "dataset", "method")
    findings = [
        list(studies_stability.stability_findings(g, context.study.settings)) for g in groups
    ]
    tables = list(studies_stability.stability_tables(compared))
    if min(len(distinct(compared, name)) for name in ("dataset", "criterion")) > 1:
        statistic = "prevstab" if compared[0]["method"] in _SEQUENTIAL_PERTURBATIONS else "runstab"
        _add_ranking(context, Metric(statistic, epsilon=context.rule_epsilon), "learners")
        for table, sentences in zip(tables, findings, strict=True):
            table.legend = sentences
    else:
        for group, sentences in zip(groups, findings, strict=True):
            basis = " ".join(filter(None, [group[0]["method"], context.study.settings.get("by")]))
            chapter.findings.append(Finding(group[0]["dataset"], "\n".join(sentences), basis))
    best = [studies_stability.best_learner(group) for group in groups]
    rare = {
        row["dataset"]: row["rare_class"] for row in best if studies_stability.has_rare_class(row)
    }
    _add_rules(context, rare_classes=rare, first_learners=[row["criterion"] for row in best])
    chapter.add("How alike the trees are", "", Block(tables, sql=rows.sql))
    _add_trees(context, best)
    _add_splits(context)


def write_imported_trees(context: StudyContext) -> None:
    """Write the chapter on trees that were fitted elsewhere."""
    connection, chapter = context.connection, context.chapter
    metric = Metric("runstab", epsilon=context.rule_epsilon)
    runstab = scores(connection, metric, series=context.series)
    if len(context.study.methods) > 1 and len(distinct(runstab.records, "dataset")) > 1:
        _add_ranking(context, metric)
    else:
        for row in chapter.keep_notes(runstab).records:
            if row["score"] is not None:
                text = (
                    f"Two of its {row['runs']:,} trees put {percent_text(row['score'])} of the "
                    f"rows under the same rule, with {tolerance_text(row['epsilon'])}."
                )
                chapter.findings.append(Finding(row["method"], text, row["dataset"]))
    errors, sizes = (
        scores(connection, Metric(name), series=context.series) for name in ("error", "size")
    )
    chapter.add(
        "Scores",
        "",
        *(
            table_block(rows, score_tables, statistic_label(rows.records[0]))
            for rows in (runstab, errors, sizes)
            if any(row["score"] is not None for row in rows.records)
        ),
    )
    _add_rules(context)
    _add_trees(context, [group[0] for group in group_by(sizes.records, "dataset", "method")])
    _add_splits(context)


def write_suggest(context: StudyContext) -> None:
    """Write the chapter on the rounds of `suggest`."""
    rows = select(
        context.connection, f"from suggest_rounds({literal(context.study.name)})\norder by round"
    )
    if not rows.records:
        return
    sentences = "\n".join(suggest.round_findings(rows.records))
    context.chapter.findings.append(Finding("Has the tree settled?", sentences))
    context.chapter.add(
        "Rounds",
        "Each round's tree is compared with the one before: the share of the rows under the same "
        "rule, with thresholds within 5% of their range, and with the same class.",
        Block([Table.of(_ROUND_COLUMNS, rows.records)], sql=rows.sql),
    )
    last = find_tree(context.connection, rows.records[-1]["tree_id"])
    context.chapter.add("The latest tree", "", _tree_block(context, [last]))


def _add_splits(context: StudyContext) -> None:
    rows = splits(context.connection, epsilon=context.rule_epsilon, series=context.series)
    blocks = [
        Block(
            [replace(table, legend=()) for table in split_tables(group)],
            summary=group[0]["dataset"],
        )
        for group in group_by(rows.records, "dataset")
    ]
    context.chapter.add(
        "Columns in use",
        "The share of runs whose tree tests each column, tests it first, and tests it with "
        f"{tolerance_text(context.rule_epsilon)}.",
        _fold_blocks(blocks, rows.sql),
    )


def _add_trees(context: StudyContext, series: list[Record]) -> None:
    blocks = []
    for each in series:
        first = first_trees(context.connection, each, 2)
        summary = f"{each['dataset']}, {each['method']}"
        blocks.append(replace(_tree_block(context, first), summary=summary))
    context.chapter.add(
        "Trees",
        "The first tree, and then the first two side by side. Of a large tree, only the top.",
        _fold_blocks(blocks),
    )


def _tree_block(context: StudyContext, shown: list[Record]) -> Block:
    """A figure of the first tree, and one of its difference from the second if there are two."""
    epsilon, ids = context.rule_epsilon, [tree["tree_id"] for tree in shown]
    nodes = [tree_nodes(context.connection, tree_id, epsilon).records for tree_id in ids]
    depths = [deepest_fit(own, MOST_DRAWN_NODES) for own in nodes]
    cuts = [d for d, own in zip(depths, nodes, strict=True) if len(own) > MOST_DRAWN_NODES]
    depth = min(cuts, default=None)
    draw = partial(tree_figure, shown[0], nodes[0], epsilon, depths[0])
    figures = [Illustration(f"A tree of {counted(shown[0]['leaves'], 'leaf', 'leaves')}", draw)]
    if len(shown) > 1:
        regions = diff_trees(context.connection, ids[0], ids[1], epsilon)
        draw = partial(diff_figure, shown, nodes, regions.records, depth)
        figures.append(Illustration("Two trees, with their shared regions shaded", draw))
    return Block(figures=figures)


def _fold_blocks(blocks: list[Block], sql: str = "") -> Block:
    """One block that holds all of these, with all but the first folded away."""
    if len(blocks) == 1:
        return replace(blocks[0], summary="", sql=sql)
    opened = [replace(block, is_open=block is blocks[0]) for block in blocks]
    return Block(blocks=opened, sql=sql)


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
        chapter.add("Ranks", _RANKS_EXPLAINED, glossary, table_block(overview, rank_tables))
    rankings = {name: rank(_metric(context, name)) for name in _RANKED_STATISTICS}
    chapter.findings += order_findings(rankings["error"].records)
    for rows in rankings.values():
        chapter.findings += leader_findings(rows.records)
    diagrams = (Block(figures=_rank_diagrams(rows), sql=rows.sql) for rows in rankings.values())
    chapter.add("Rank diagrams", "", *diagrams)
    _add_tradeoff(context)
    _add_learner_pairs(context)
    _add_scores(context)
    _add_curves(context)
    if by_runstab := rankings["runstab"].records:
        steadiest = min(by_runstab, key=lambda row: row["average_rank"])["method"]
        choice = f"From each run's last tree with {steadiest}, which has the best RunStab rank. "
        _add_rules(context, steadiest, choice)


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
    for of_dataset in group_by(records, "dataset"):
        dataset = of_dataset[0]["dataset"]
        by_learner = [
            Block(
                heading=group[0]["criterion"],
                figures=[
                    Illustration(
                        f"{statistic_label(curves[0])} on {dataset}",
                        partial(curve_tile, curves, palette, tile),
                    )
                    for curves in group_by(group, "statistic")
                ],
            )
            for group in group_by(of_dataset, "criterion")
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
