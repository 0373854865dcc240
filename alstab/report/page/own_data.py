"""The chapters on a user's own table or trees, and the recurring rules of any study."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from alstab.report import round_words, stability_words
from alstab.report.figures.trees import deepest_fit, diff_figure, tree_figure
from alstab.report.layout import Record, Table, cell, distinct, grouped, percent
from alstab.report.names import statistic_label
from alstab.report.page.comparisons import add_ranking
from alstab.report.page.parts import Block, Drawing, Finding, tabled
from alstab.report.page.source import Source
from alstab.report.tables import score_tables, tree_tables
from alstab.text import counted
from alstab.warehouse.queries import figures, rules, scores, trees
from alstab.warehouse.queries.tree_names import find_tree
from alstab.warehouse.rows import select
from alstab.warehouse.sql import literal

_MOST_NODES = 60
_PAIRED = ("halves", "one-row", "growing")
_FIGURES_OF_ROUND = ("prevstab_5", "agreement")


def add_rules(
    source: Source,
    method: str | None = None,
    introduction: str = "",
    *,
    rare_classes: Mapping[str, str] | None = None,
    first: Sequence[str] = (),
) -> None:
    """The rules that recur among the last trees of the runs, of one method or of each."""
    rows = rules.rules(
        source.connection, epsilon=source.rule_epsilon, methods=method, **source.options
    )
    blocks = []
    for of_dataset in grouped((row for row in rows.records if row["split"] == 1), "dataset"):
        series = grouped(of_dataset, "criterion", "method")
        series.sort(key=lambda group: group[0]["criterion"] not in first)
        rare = (rare_classes or {}).get(of_dataset[0]["dataset"])
        if main := [rule for group in series for rule in tree_tables.main_rules(group, rare)]:
            blocks.append(Block(list(tree_tables.rule_tables(main)), summary=main[0]["dataset"]))
    text = (
        f"{introduction}Of the rules that at least {rules.DEFAULT_MIN_SHARE:.0%} of the runs hold, "
        f"each table has up to {tree_tables.MOST_RULES}: those that recur most and cover most rows."
    )
    source.chapter.add("Rules, and how often they recur", text, _first_open(blocks, rows.sql))


def write_resample(source: Source) -> None:
    chapter = source.chapter
    rows = chapter.noting(rules.stability(source.connection, source.rule_epsilon, source.options))
    compared = [row for row in rows.records if row["agreement"] is not None and row["split"] == 1]
    if not compared:
        chapter.notes.append("No finished dataset has two trees to compare yet.")
        return
    groups = grouped(compared, "dataset", "method")
    said = [list(stability_words.stability_findings(g, source.study.settings)) for g in groups]
    tables = list(stability_words.stability_tables(compared))
    if min(len(distinct(compared, name)) for name in ("dataset", "criterion")) > 1:
        statistic = "prevstab" if compared[0]["method"] in _PAIRED else "runstab"
        add_ranking(source, across="learners", statistic=statistic, epsilon=source.rule_epsilon)
        for table, sentences in zip(tables, said, strict=True):
            table.legend = sentences
    else:
        for group, sentences in zip(groups, said, strict=True):
            basis = " ".join(filter(None, [group[0]["method"], source.study.settings.get("by")]))
            chapter.findings.append(Finding(group[0]["dataset"], "\n".join(sentences), basis))
    best = [stability_words.best_learner(group) for group in groups]
    rare = {
        row["dataset"]: row["rare_class"] for row in best if stability_words.has_rare_class(row)
    }
    add_rules(source, rare_classes=rare, first=[row["criterion"] for row in best])
    chapter.add("How alike the trees are", "", Block(tables, sql=rows.sql))
    _add_trees(source, best)
    _add_splits(source)


def write_imported_trees(source: Source) -> None:
    connection, chapter = source.connection, source.chapter
    stable = scores.scores(
        connection, statistic="runstab", epsilon=source.rule_epsilon, **source.options
    )
    if len(source.study.methods) > 1 and len(distinct(stable.records, "dataset")) > 1:
        add_ranking(source, statistic="runstab", epsilon=source.rule_epsilon)
    else:
        for row in chapter.noting(stable).records:
            if row["score"] is not None:
                text = (
                    f"Two of its {row['runs']:,} trees put {percent(row['score']).text} of the "
                    f"rows under the same rule, with {tree_tables.tolerance_text(row['epsilon'])}."
                )
                chapter.findings.append(Finding(row["method"], text, row["dataset"]))
    others = [scores.scores(connection, statistic=s, **source.options) for s in ("error", "size")]
    chapter.add(
        "Scores",
        "",
        *(
            tabled(rows, score_tables.score_tables, statistic_label(rows.records[0]))
            for rows in (stable, *others)
            if any(row["score"] is not None for row in rows.records)
        ),
    )
    add_rules(source)
    _add_trees(source, [group[0] for group in grouped(others[1].records, "dataset", "method")])
    _add_splits(source)


def write_suggest(source: Source) -> None:
    rows = select(
        source.connection, f"from suggest_rounds({literal(source.study.name)})\norder by round"
    )
    if not rows.records:
        return
    sentences = "\n".join(round_words.round_findings(rows.records))
    source.chapter.findings.append(Finding("Has the tree settled?", sentences))
    source.chapter.add(
        "Rounds",
        "Each round's tree is compared with the one before: the share of the rows under the same "
        "rule, with thresholds within 5% of their range, and with the same class.",
        tabled(rows, _round_tables),
    )
    last = find_tree(source.connection, rows.records[-1]["tree_id"])
    source.chapter.add("The latest tree", "", _tree_block(source, [last]))


def _round_tables(records: list[Record]) -> list[Table]:
    header = ["round", "labelled", "leaves", "same rule", "same class"]
    body = [
        [
            *(cell(row[name]) for name in ("round", "labelled", "leaves")),
            *(percent(row[name], 1) for name in _FIGURES_OF_ROUND),
        ]
        for row in records
    ]
    return [Table(header, body)]


def _add_splits(source: Source) -> None:
    rows = rules.splits(source.connection, epsilon=source.rule_epsilon, **source.options)
    blocks = [
        Block(
            [replace(table, legend=()) for table in tree_tables.split_tables(group)],
            summary=group[0]["dataset"],
        )
        for group in grouped(rows.records, "dataset")
    ]
    source.chapter.add(
        "Columns in use",
        "The share of runs whose tree tests each column, tests it first, and tests it with "
        f"{tree_tables.tolerance_text(source.rule_epsilon)}.",
        _first_open(blocks, rows.sql),
    )


def _add_trees(source: Source, series: list[Record]) -> None:
    blocks = []
    for each in series:
        first = figures.first_trees(source.connection, each, 2).records
        summary = f"{each['dataset']}, {each['method']}"
        blocks.append(replace(_tree_block(source, first), summary=summary))
    source.chapter.add(
        "Trees",
        "The first tree, and then the first two side by side. Of a large tree, only the top.",
        _first_open(blocks),
    )


def _tree_block(source: Source, shown: list[Record]) -> Block:
    """A drawing of the first tree, and of its difference from a second."""
    epsilon, ids = source.rule_epsilon, [tree["tree_id"] for tree in shown]
    nodes = [trees.tree_nodes(source.connection, tree_id, epsilon).records for tree_id in ids]
    depths = [deepest_fit(own, _MOST_NODES) for own in nodes]
    cuts = [d for d, own in zip(depths, nodes, strict=True) if len(own) > _MOST_NODES]
    depth = min(cuts, default=None)
    draw = partial(tree_figure, shown[0], nodes[0], epsilon, depths[0])
    drawings = [Drawing(f"A tree of {counted(shown[0]['leaves'], 'leaf', 'leaves')}", draw)]
    if len(shown) > 1:
        regions = trees.diff(source.connection, ids[0], ids[1], epsilon)
        draw = partial(diff_figure, shown, nodes, regions.records, depth)
        drawings.append(Drawing("Two trees, with their shared regions shaded", draw))
    return Block(drawings=drawings)


def _first_open(blocks: list[Block], sql: str = "") -> Block:
    if len(blocks) == 1:
        return replace(blocks[0], summary="", sql=sql)
    opened = [replace(block, is_open=block is blocks[0]) for block in blocks]
    return Block(blocks=opened, sql=sql)
