"""The sections of the report on each kind of study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from operator import itemgetter

from duckdb import DuckDBPyConnection

from alstab.flags import format_flag
from alstab.queries import parameters, ranks, rules, scores, verdicts
from alstab.queries.coverage import SelectedRows
from alstab.queries.labels import STATISTIC_KEY, statistic_label
from alstab.queries.parameters import DatasetFilter, RankTest, ScoreFilter
from alstab.registry import STABILITIES, STATISTICS, USUAL_STATISTICS
from alstab.report import charts, diagrams, page
from alstab.report.page import Block, Chapter, Finding, Illustration, table_block
from alstab.report.show import DiffResult
from alstab.report.tree_plot import MOST_REPORTED_NODES, deepest_fit, diff_figure, tree_figure
from alstab.storage.scores import FOLD_KINDS
from alstab.storage.sql import Record, literal, select
from alstab.storage.studies import Study, study_datasets
from alstab.tables import Table, distinct, group_by, number, percent, plain_table
from alstab.text import counted, percent_text

# A threshold seldom recurs exactly, so at epsilon 0 numeric data would show no stable rule.
_RULE_EPSILON = 5.0
_MOST_IN_MATRIX = 12
_MOST_WITH_CURVES = 3
# These perturbations grow trees in sequence, so each tree is compared with the one before.
_SEQUENTIAL_PERTURBATIONS = ("halves", "one-row", "growing")
_RANKED_STATISTICS = ("error", "runstab", "finalstab", "size")
_CURVE_STATISTICS = ("error", "runstab", "finalstab")
_RANKS_EXPLAINED = (
    "The methods are ranked on each dataset, 1 being best, and the ranks are averaged. "
    "A significant difference is one that chance would seldom give."
)
_TERMS = {
    "learner": "A way to grow one tree. entropy and dkm are C4.5 under its two split criteria.",
    **{name: STATISTICS[name].meaning for name in USUAL_STATISTICS},
    "regions": "Alike in rules: the share of held-out rows that two trees put under the same rule.",
    "epsilon, ε": "How far two such rules' thresholds may differ, in percent of their range.",
    "agreement": "Alike in predictions: the share of those rows that get the same class.",
    "score": "The average of a curve over the batches, in which later ones count for more.",
}


@dataclass(kw_only=True)
class StudyChapter(Chapter):
    """The chapter on one study, with what the queries of its sections need."""

    connection: DuckDBPyConnection
    study: Study
    datasets: list[str]  # those that were asked for; none means all
    alpha: float
    epsilon: float | None

    @property
    def series(self) -> DatasetFilter:
        return DatasetFilter(study=self.study.name, datasets=self.datasets)

    @property
    def rule_epsilon(self) -> float:
        """The epsilon at which rules count as the same."""
        return _RULE_EPSILON if self.epsilon is None else self.epsilon

    def filter(self, statistic: str | None = None) -> ScoreFilter:
        """The options that select one statistic of the chapter's series, or the usual ones."""
        epsilon = self.rule_epsilon
        if self.epsilon is None and self.study.kind == "active":  # a stored one is quick
            epsilon = float(min(self.study.settings.get("epsilons", [0])))
        metric = parameters.Metric(statistic, epsilon=epsilon if statistic in STABILITIES else None)
        return ScoreFilter.of(metric, self.series)

    def ranks(self, options: ScoreFilter) -> SelectedRows:
        return ranks.ranks(self.connection, options, RankTest(alpha=self.alpha))

    def scores(self, statistic: str | None = None) -> SelectedRows:
        return scores.scores(self.connection, self.filter(statistic))


def write_active(chapter: StudyChapter) -> None:
    overview = chapter.keep_notes(chapter.ranks(chapter.filter()))
    if overview.records:
        terms = plain_table(["term", "meaning"], _TERMS.items())
        glossary = Block([terms], summary="What the terms mean")
        chapter.add("Ranks", _RANKS_EXPLAINED, glossary, table_block(overview, ranks.rank_tables))
    rankings = {name: chapter.ranks(chapter.filter(name)) for name in _RANKED_STATISTICS}
    chapter.findings += page.order_findings(rankings["error"].records)
    for rows in rankings.values():
        chapter.findings += page.leader_findings(rows.records)
    drawn = (Block(figures=_rank_diagrams(rows), sql=rows.sql) for rows in rankings.values())
    chapter.add("Rank diagrams", "", *drawn)
    by_runstab = rankings["runstab"]
    chapter.add("RunStab, overlap and error", "", table_block(by_runstab, ranks.rank_tables))
    _add_tradeoff(chapter)
    _add_learner_pairs(chapter)
    _add_scores(chapter)
    _add_curves(chapter)
    if by_runstab.records:
        most_stable = min(by_runstab.records, key=lambda row: row["average_rank"])["method"]
        choice = f"From each run's last tree with {most_stable}, which has the best RunStab rank. "
        _add_rules(chapter, most_stable, choice)


def write_scores(chapter: StudyChapter) -> None:
    """Write the chapter on an ensemble study, a cv study or an imported table of scores."""
    _add_ranking(chapter, chapter.filter())
    rows, study = chapter.scores(), chapter.study
    first, *others = group_by(rows.records, "statistic") or [[]]
    folded = [Block([*scores.score_tables(one)], summary=statistic_label(one[0])) for one in others]
    shown = table_block(replace(rows, records=first), scores.score_tables)
    chapter.add("Scores", "", shown, *folded)
    with_folds = verdicts.imported_fold_studies(chapter.connection)
    if (study.kind in FOLD_KINDS or study.name in with_folds) and len(study.methods) > 1:
        _add_verdicts(chapter)


def write_null(chapter: StudyChapter) -> None:
    test = parameters.StudyTest(study=chapter.study.name, alpha=chapter.alpha)
    rows = chapter.keep_notes(verdicts.rejections(chapter.connection, test))
    if not rows.records:
        return
    chapter.findings += page.rejection_findings(rows.records)
    figure = Illustration("Type I error and power", partial(charts.rejections_figure, rows))
    chapter.add(
        "Type I error and power",
        "Two learners are compared on fresh samples. They start equally good, so that every "
        "rejection is a false alarm; then one is given a growing advantage.",
        table_block(rows, verdicts.rejection_tables, figure),
    )


def write_resample(chapter: StudyChapter) -> None:
    from alstab.studies import stability  # it loads Numba, which other chapters do without

    settings = chapter.study.settings
    rows = rules.stability(chapter.connection, chapter.rule_epsilon, chapter.series)
    compared = [row for row in rows.records if row["agreement"] is not None and row["split"] == 1]
    if not compared:
        chapter.notes.append("No finished dataset has two trees to compare yet.")
        return
    groups = group_by(compared, "dataset", "method")
    tables = list(stability.stability_tables(compared))
    is_ranked = min(len(distinct(compared, name)) for name in ("dataset", "criterion")) > 1
    if is_ranked:
        statistic = "prevstab" if compared[0]["method"] in _SEQUENTIAL_PERTURBATIONS else "runstab"
        _add_ranking(chapter, replace(chapter.filter(statistic), across="learners"))
    for table, group in zip(tables, groups, strict=True):
        sentences = list(stability.stability_findings(group, settings))
        if is_ranked:
            table.legend = sentences
        else:
            basis = " ".join(filter(None, [group[0]["method"], settings.get("by")]))
            chapter.findings.append(Finding(group[0]["dataset"], "\n".join(sentences), basis))
    best = [stability.best_learner(group) for group in groups]
    rare = {row["dataset"]: row["rare_class"] for row in best if stability.has_rare_class(row)}
    _add_drivers(chapter, best)
    _add_rules(chapter, rare_classes=rare, first_learners=distinct(best, "criterion"))
    chapter.add("How alike the trees are", "", Block(tables, sql=rows.sql))
    _add_trees_and_splits(chapter, best)


def write_imported_trees(chapter: StudyChapter) -> None:
    runstab, errors, sizes = map(chapter.scores, ("runstab", "error", "size"))
    if len(chapter.study.methods) > 1 and len(distinct(runstab.records, "dataset")) > 1:
        _add_ranking(chapter, chapter.filter("runstab"))
    else:
        for row in chapter.keep_notes(runstab).records:
            if row["score"] is not None:
                which = "the rows" if row["measure"] == "region" else "a class's rows, on average,"
                text = (
                    f"Two of its {row['runs']:,} trees put {percent_text(row['score'])} of {which} "
                    f"under the same rule, with {rules.tolerance_text(row['epsilon'])}."
                )
                chapter.findings.append(Finding(row["method"], text, row["dataset"]))
    chapter.add("Scores", "", *_score_blocks(runstab, errors, sizes))
    _add_rules(chapter)
    series = [row for row, *_ in group_by(sizes.records, "dataset", "method")]
    _add_trees_and_splits(chapter, series)


def write_suggest(chapter: StudyChapter) -> None:
    from alstab.studies.suggest import round_findings

    sql = f"from suggest_rounds({literal(chapter.study.name)})\norder by round"
    if not (rounds := select(chapter.connection, sql).records):
        return
    sentences = "\n".join(round_findings(rounds))
    chapter.findings.append(Finding("Has the tree settled?", sentences))
    columns = [
        *map(number, ("round", "labelled", "leaves")),
        percent("same rule", "prevstab_5", 1),
        percent("same class", "agreement", 1),
    ]
    chapter.add(
        "Rounds",
        "Each round's tree is compared with the one before: the share of the rows under the same "
        "rule, with thresholds within 5% of their range, and with the same class.",
        Block([Table.of(columns, rounds)], sql=sql),
    )
    last = rules.find_tree(chapter.connection, rounds[-1]["tree_id"])
    chapter.add("The latest tree", "", Block(figures=_tree_figures(chapter, [last])))


WRITERS = {
    "active": write_active,
    "ensembles": write_scores,
    "cv": write_scores,
    "resample": write_resample,
    "suggest": write_suggest,
    "trees": write_imported_trees,
    "scores": write_scores,
    "null": write_null,
}


def _add_ranking(chapter: StudyChapter, options: ScoreFilter) -> None:
    """Add the ranking in words, as a table and a diagram, and pair by pair.

    If `options` select several statistics, the diagrams of all but the first are folded away.
    """
    rows = chapter.keep_notes(chapter.ranks(options))
    if not rows.records:
        return
    chapter.findings += [*page.order_findings(rows.records), *page.leader_findings(rows.records)]
    groups = group_by(rows.records, *STATISTIC_KEY)
    first, *others = (_rank_diagrams(replace(rows, records=group)) for group in groups)
    shown = table_block(rows, ranks.rank_tables, *first)
    folded = Block(figures=[*chain(*others)], summary="Diagrams of the other statistics")
    chapter.add("Ranks", _RANKS_EXPLAINED, shown, folded)
    options = options.or_statistic(rows.records[0]["statistic"])
    pairs = ranks.compare_all_pairs(chapter.connection, options, chapter.alpha)
    if 0 < len(distinct(pairs.records, "method")) <= _MOST_IN_MATRIX:
        matrix = Illustration("Every pair of methods", partial(diagrams.matrix_figure, pairs))
        text = "Unlike a rank, a cell does not depend on which other methods took part."
        chapter.add("Pair by pair", text, Block(figures=[matrix], sql=pairs.sql))


def _rank_diagrams(rows: SelectedRows) -> list[Illustration]:
    """A critical-difference diagram for each comparison of two methods or more."""
    return [
        Illustration(
            f"Average ranks by {statistic_label(group[0])}",
            partial(diagrams.rank_figure, replace(rows, records=group)),
        )
        for group in group_by(rows.records, *STATISTIC_KEY, "criterion")
        if len(group) > 1
    ]


def _add_verdicts(chapter: StudyChapter) -> None:
    study, baseline, choice = chapter.study, parameters.DEFAULT_ENSEMBLE, ""
    if baseline not in study.methods:
        baseline, choice = study.methods[0], ", the study's first method,"
    test = parameters.FoldTest(
        alpha=chapter.alpha, study=study.name, baseline=baseline, datasets=chapter.datasets
    )
    rows = chapter.keep_notes(verdicts.verdicts(chapter.connection, test=test))
    if not rows.records:
        return
    chapter.findings += page.verdict_findings(rows.records)
    draw = partial(diagrams.verdict_figure, rows)
    chapter.add(
        "Verdicts",
        f"Each method is tested against {baseline}{choice} on the folds of each dataset.",
        Block(figures=[Illustration(f"Wins and losses against {baseline}", draw)]),
        table_block(rows, verdicts.verdict_tables, summary="As tables"),
    )


def _add_tradeoff(chapter: StudyChapter) -> None:
    rows = scores.tradeoff(chapter.connection, chapter.filter("runstab"), "error")
    if rows.records:
        figure = Illustration("RunStab against error", partial(charts.tradeoff_figure, rows))
        text = "The bars show how far each mean would move with other runs on these same datasets."
        chapter.add("Stability against error", text, Block(figures=[figure], sql=rows.sql))


def _add_learner_pairs(chapter: StudyChapter) -> None:
    usual, *rivals = chapter.study.criteria
    compare = partial(
        ranks.compare,
        chapter.connection,
        series=chapter.series,
        aggregation=parameters.Aggregation(),
        alpha=chapter.alpha,
    )
    for rival in rivals:
        on_runstab = compare(rival, usual, metric=chapter.filter("runstab"))
        chapter.findings += page.learner_findings(on_runstab.records)
        rows = compare(rival, usual, metric=chapter.filter())
        block = table_block(rows, ranks.compare_tables, summary="Wins and losses by sampler")
        text = "The two learners, head to head over the datasets."
        chapter.add(f"{rival} against {usual}", text, block)


def _add_scores(chapter: StudyChapter) -> None:
    blocks = _score_blocks(*map(chapter.scores, _RANKED_STATISTICS))
    if scores.BASELINE_SAMPLER in chapter.study.methods and len(chapter.study.methods) > 1:
        labels = scores.efficiency(chapter.connection, series=chapter.series)
        summary = f"Labels needed to match {scores.BASELINE_SAMPLER}"
        blocks.append(table_block(labels, scores.efficiency_tables, summary=summary))
    chapter.add("Scores by dataset", "", *blocks)


def _score_blocks(*results: SelectedRows) -> list[Block]:
    return [
        table_block(rows, scores.score_tables, summary=statistic_label(rows.records[0]))
        for rows in results
        if any(row["score"] is not None for row in rows.records)
    ]


def _add_curves(chapter: StudyChapter) -> None:
    """Add the curves of a few datasets. Many would be slow to draw, so they get the commands."""
    datasets = chapter.datasets or study_datasets(chapter.connection, [chapter.study])
    if len(datasets) > _MOST_WITH_CURVES:
        flags = format_flag("--study", chapter.study.name) + format_flag("--dataset", datasets[0])
        verbs = [*(f"plot curve --statistic {name}" for name in _CURVE_STATISTICS), "report"]
        commands = "\n".join(" ".join(["alstab", verb, *flags]) for verb in verbs)
        text = (
            f"A report draws the curves of up to {_MOST_WITH_CURVES} datasets. These commands draw "
            "those of any one, as figures or in a report of its own."
        )
        chapter.add("Curves by dataset", text, Block(command=commands))
        return
    blocks = []
    for statistic in _CURVE_STATISTICS:
        if (rows := scores.pool_curve(chapter.connection, chapter.filter(statistic))).records:
            description = f"Curves of {statistic_label(rows.records[0])}"
            figure = Illustration(description, partial(charts.curve_figure, rows))
            blocks.append(Block(figures=[figure], sql=rows.sql))
    text = "Each line is a mean over the runs. Each dataset has its own scale."
    chapter.add("Curves by dataset", text, *blocks)


def _add_drivers(chapter: StudyChapter, series: list[Record]) -> None:
    """Add the columns that drive the outcome in the trees of each of `series`."""
    rows = rules.study_drivers(chapter.connection, chapter.series)
    key, blocks = itemgetter("dataset", "criterion", "method", "split"), []
    wanted = set(map(key, series))
    for own in group_by((row for row in rows.records if key(row) in wanted), "dataset"):
        blocks.append(Block(list(rules.driver_tables(own)), summary=own[0]["dataset"]))
    chapter.add("Drivers", "", _fold_blocks(blocks, rows.sql))


def _add_rules(
    chapter: StudyChapter,
    method: str | None = None,
    introduction: str = "",
    *,
    rare_classes: Mapping[str, str] | None = None,
    first_learners: Sequence[str] = (),
) -> None:
    """Add the rules that recur among the runs' last trees, for one method or for each.

    On a dataset that has an entry in `rare_classes`, the rules of that class come first.
    """
    selected = replace(chapter.filter(), methods=method)
    rows = rules.rules(chapter.connection, epsilon=chapter.rule_epsilon, series=selected)
    blocks = []
    for of_dataset in group_by((row for row in rows.records if row["split"] == 1), "dataset"):
        series = group_by(of_dataset, "criterion", "method")
        series.sort(key=lambda group: group[0]["criterion"] not in first_learners)
        rare = (rare_classes or {}).get(of_dataset[0]["dataset"])
        if main := [rule for group in series for rule in rules.main_rules(group, rare)]:
            blocks.append(Block(list(rules.rule_tables(main)), summary=main[0]["dataset"]))
    text = (
        f"{introduction}Of the rules that at least {rules.DEFAULT_MIN_SHARE:.0%} of the runs hold, "
        f"each table has up to {rules.MOST_RULES}: those that recur most and cover most rows."
    )
    chapter.add("Rules, and how often they recur", text, _fold_blocks(blocks, rows.sql))


def _add_trees_and_splits(chapter: StudyChapter, series: list[Record]) -> None:
    """Add the first two trees of each of `series`, and the columns that the study's trees test."""
    blocks = []
    for each in series:
        keys = [f"{key} = {literal(each[key])}" for key in ("study", "dataset", "criterion")]
        own = f"from trees where {' and '.join(keys)} and sampler = {literal(each['method'])}"
        first = select(chapter.connection, f"{own} order by split, run, iteration limit 2").records
        summary = f"{each['dataset']}, {each['method']}"
        blocks.append(Block(figures=_tree_figures(chapter, first), summary=summary))
    text = "The first tree, and then the first two side by side. Of a large tree, only the top."
    chapter.add("Trees", text, _fold_blocks(blocks))
    rows = rules.splits(chapter.connection, epsilon=chapter.rule_epsilon, series=chapter.series)
    blocks = []
    for group in group_by(rows.records, "dataset"):
        tables = [replace(table, legend=()) for table in rules.split_tables(group)]
        blocks.append(Block(tables, summary=group[0]["dataset"]))
    text = (
        "The share of runs whose tree tests each column, tests it first, and tests it with "
        f"{rules.tolerance_text(chapter.rule_epsilon)}."
    )
    chapter.add("Columns in use", text, _fold_blocks(blocks, rows.sql))


def _tree_figures(chapter: StudyChapter, shown: list[Record]) -> list[Illustration]:
    """A figure of the first tree, and one of its difference from the second if there are two."""
    epsilon, ids = chapter.rule_epsilon, [tree["tree_id"] for tree in shown]
    nodes = [rules.tree_nodes(chapter.connection, tree_id, epsilon).records for tree_id in ids]
    draw = partial(tree_figure, shown[0], nodes[0], epsilon, deepest_fit(nodes[0]))
    figures = [Illustration(f"A tree of {counted(shown[0]['leaves'], 'leaf', 'leaves')}", draw)]
    if len(shown) > 1:
        cuts = [deepest_fit(own) for own in nodes if len(own) > MOST_REPORTED_NODES]
        regions = rules.diff_trees(chapter.connection, ids[0], ids[1], epsilon)
        draw = partial(diff_figure, DiffResult(regions, shown, nodes), min(cuts, default=None))
        figures.append(Illustration("Two trees, with their shared regions shaded", draw))
    return figures


def _fold_blocks(blocks: list[Block], sql: str = "") -> Block:
    """One block that holds all of these, with all but the first folded away."""
    if len(blocks) == 1:
        return replace(blocks[0], summary="", sql=sql)
    return Block(blocks=[replace(block, is_open=block is blocks[0]) for block in blocks], sql=sql)
