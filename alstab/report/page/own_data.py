"""The chapters on a user's own table or trees, and the recurring rules of any study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from alstab.report import round_words, stability_words
from alstab.report.figures.trees import deepest_fit, diff_figure, tree_figure
from alstab.report.layout import Table, distinct, grouped, number, percent
from alstab.report.names import statistic_label
from alstab.report.page.comparisons import add_ranking
from alstab.report.page.parts import MOST_DRAWN_NODES, Block, Finding, Illustration, table_block
from alstab.report.page.source import StudyContext
from alstab.report.tables.score_tables import score_tables
from alstab.report.tables.tree_tables import (
    MOST_RULES,
    main_rules,
    rule_tables,
    split_tables,
    tolerance_text,
)
from alstab.shares import percent_text
from alstab.text import counted
from alstab.warehouse.queries.options import Metric, SeriesFilter
from alstab.warehouse.queries.rules import DEFAULT_MIN_SHARE, rules, splits, stability
from alstab.warehouse.queries.scores import scores
from alstab.warehouse.queries.tree_names import find_tree
from alstab.warehouse.queries.trees import diff, first_trees, tree_nodes
from alstab.warehouse.rows import Record, select
from alstab.warehouse.sql import literal

# These perturbations grow trees in sequence, so each tree is compared with the one before.
_SEQUENTIAL_PERTURBATIONS = ("halves", "one-row", "growing")
_ROUND_COLUMNS = [
    *map(number, ("round", "labelled", "leaves")),
    percent("same rule", "prevstab_5", 1),
    percent("same class", "agreement", 1),
]


def add_rules(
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
    for of_dataset in grouped((row for row in rows.records if row["split"] == 1), "dataset"):
        series = grouped(of_dataset, "criterion", "method")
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
    groups = grouped(compared, "dataset", "method")
    findings = [list(stability_words.stability_findings(g, context.study.settings)) for g in groups]
    tables = list(stability_words.stability_tables(compared))
    if min(len(distinct(compared, name)) for name in ("dataset", "criterion")) > 1:
        statistic = "prevstab" if compared[0]["method"] in _SEQUENTIAL_PERTURBATIONS else "runstab"
        add_ranking(context, Metric(statistic, epsilon=context.rule_epsilon), "learners")
        for table, sentences in zip(tables, findings, strict=True):
            table.legend = sentences
    else:
        for group, sentences in zip(groups, findings, strict=True):
            basis = " ".join(filter(None, [group[0]["method"], context.study.settings.get("by")]))
            chapter.findings.append(Finding(group[0]["dataset"], "\n".join(sentences), basis))
    best = [stability_words.best_learner(group) for group in groups]
    rare = {
        row["dataset"]: row["rare_class"] for row in best if stability_words.has_rare_class(row)
    }
    add_rules(context, rare_classes=rare, first_learners=[row["criterion"] for row in best])
    chapter.add("How alike the trees are", "", Block(tables, sql=rows.sql))
    _add_trees(context, best)
    _add_splits(context)


def write_imported_trees(context: StudyContext) -> None:
    """Write the chapter on trees that were fitted elsewhere."""
    connection, chapter = context.connection, context.chapter
    metric = Metric("runstab", epsilon=context.rule_epsilon)
    runstab = scores(connection, metric, series=context.series)
    if len(context.study.methods) > 1 and len(distinct(runstab.records, "dataset")) > 1:
        add_ranking(context, metric)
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
    add_rules(context)
    _add_trees(context, [group[0] for group in grouped(sizes.records, "dataset", "method")])
    _add_splits(context)


def write_suggest(context: StudyContext) -> None:
    """Write the chapter on the rounds of `suggest`."""
    rows = select(
        context.connection, f"from suggest_rounds({literal(context.study.name)})\norder by round"
    )
    if not rows.records:
        return
    sentences = "\n".join(round_words.round_findings(rows.records))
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
        for group in grouped(rows.records, "dataset")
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
        regions = diff(context.connection, ids[0], ids[1], epsilon)
        draw = partial(diff_figure, shown, nodes, regions.records, depth)
        figures.append(Illustration("Two trees, with their shared regions shaded", draw))
    return Block(figures=figures)


def _fold_blocks(blocks: list[Block], sql: str = "") -> Block:
    """One block that holds all of these, with all but the first folded away."""
    if len(blocks) == 1:
        return replace(blocks[0], summary="", sql=sql)
    opened = [replace(block, is_open=block is blocks[0]) for block in blocks]
    return Block(blocks=opened, sql=sql)
