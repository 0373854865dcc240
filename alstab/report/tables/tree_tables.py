"""Rules, tests and trees, laid out for a reader."""

from collections.abc import Iterator, Sequence

from alstab.report.layout import Cell, Record, Table, grouped, number, percent, place_name
from alstab.shares import share
from alstab.text import counted

MOST_RULES = 8

_SERIES = ("study", "dataset", "criterion", "method", "split")
_MOST_THRESHOLDS = 4


def tolerance_text(epsilon: float) -> str:
    if epsilon == 0:
        return "the very same thresholds"
    return f"thresholds within {epsilon:g}% of their column's range"


def _series_name(record: Record) -> str:
    split = f", split {record['split']}" if record["split"] > 1 else ""
    runs = counted(record["runs"], "run") + split
    return f"{record['dataset']}, {record['method']} ({place_name(record)}, {runs})"


def main_rules(records: Sequence[Record], rare_class: str | None = None) -> list[Record]:
    """The few of one series' rules that recur most and cover most, a rare class's first."""
    recurring = [rule for rule in records if rule["held"] > 1]
    recurring.sort(key=lambda rule: -rule["share"] * rule["coverage"])
    first = [rule for rule in recurring if rule["class"] == rare_class][: MOST_RULES - 3]
    return [*first, *(rule for rule in recurring if rule["class"] != rare_class)][:MOST_RULES]


def rule_tables(records: list[Record]) -> Iterator[Table]:
    groups = grouped(records, *_SERIES)
    legend = (
        f"Runs: the share whose tree has this rule, with {tolerance_text(records[0]['epsilon'])}. "
        "Covers: the share of the held-out rows that meet it. Right: how many of those have its "
        "class."
    )
    for group in groups:
        yield Table(
            ["Runs", "Covers", "Right", "Class", "Rule"],
            [
                [
                    *(percent(rule[name]) for name in ("share", "coverage", "accuracy")),
                    Cell(rule["class"] or ""),
                    Cell(rule["rule"]),
                ]
                for rule in group
            ],
            f"Rules that recur on {_series_name(group[0])}",
            [legend] if group is groups[-1] else (),
        )


def split_tables(records: list[Record]) -> Iterator[Table]:
    groups = grouped(records, *_SERIES)
    legend = (
        "The share of runs whose tree tests the attribute, tests it first, and tests it with "
        f"{tolerance_text(records[0]['epsilon'])}. --format csv lists every threshold."
    )
    for group in groups:
        yield Table(
            ["Attribute", "Runs", "At root", "Thresholds"],
            [
                [
                    Cell(cuts[0]["attribute"]),
                    percent(cuts[0]["attribute_share"]),
                    percent(cuts[0]["root_share"]),
                    Cell(_thresholds(cuts)),
                ]
                for cuts in grouped(group, "attribute")
            ],
            f"Tests on {_series_name(group[0])}",
            [legend] if group is groups[-1] else (),
        )


def _thresholds(cuts: Sequence[Record]) -> str:
    shown = [f"{_asked(cut)} ({percent(cut['share']).text})" for cut in cuts]
    if len(cuts) == 1 and cuts[0]["threshold"] is None and cuts[0]["value"] is None:
        return _asked(cuts[0])
    rest = len(shown) - _MOST_THRESHOLDS
    return ", ".join(shown[:_MOST_THRESHOLDS]) + (f" and {rest:,} more" if rest > 0 else "")


def _asked(cut: Record) -> str:
    if cut["threshold"] is not None:
        return cut["date"] or f"{cut['threshold']:.15g}"
    return "one branch per value" if cut["value"] is None else f"= {cut['value']}"


def diff_tables(records: list[Record]) -> Iterator[Table]:
    first = records[0]
    for side in ("a", "b"):
        if own := [record for record in records if record["held_by"] == side]:
            yield Table(
                ["Rows", "Class", "Rule"],
                [
                    [number(r[f"support_{side}"]), Cell(r["class"] or ""), Cell(r[f"rule_{side}"])]
                    for r in own
                ],
                f"Only in tree {first[f'tree_{side}']}: {counted(len(own), 'region')}",
            )
    shared = [record for record in records if record["held_by"] == "both"]
    yield Table(
        ["Rows", "Class", "Rule"],
        [[number(r["overlap"]), Cell(r["class"] or ""), Cell(_both_rules(r))] for r in shared],
        f"In both, with {tolerance_text(first['epsilon'])}: {counted(len(shared), 'region')}",
        list(_diff_findings(first)),
    )


def _both_rules(pair: Record) -> str:
    if pair["rule_a"] == pair["rule_b"]:
        return str(pair["rule_a"])
    return f"{pair['rule_a']} (in tree {pair['tree_b']}: {pair['rule_b']})"


def _diff_findings(pair: Record) -> Iterator[str]:
    if pair["compared"]:
        yield (
            f"Region stability {pair['region_stability']:.3f}: the share of the "
            f"{counted(pair['compared'], 'evaluation row')} that fall under the same rule in both."
        )
    if pair["left_out"]:
        yield f"Left out of that, for an unknown value on their path: {pair['left_out']:,} rows."
    yield f"Agreement {pair['agreement']:.3f}: the share that get the same class."


def tree_title(tree: Record) -> str:
    """`tree` is a row of the view `trees`, or of `models`."""
    if "model" in tree:
        return f"{tree['model']}@{tree['version']}: {tree['target']}"
    return ", ".join(dict.fromkeys([tree["dataset"], tree["sampler"], tree["criterion"]]))


def tree_facts(tree: Record) -> str:
    if "model" in tree:
        return f"{counted(tree['rules'], 'rule')} from {counted(tree['row_count'], 'row')}"
    return f"{counted(tree['leaves'], 'leaf', 'leaves')} from {counted(tree['labelled'], 'row')}"


def tree_heading(tree: Record) -> str:
    error = "" if tree["error"] is None else f", error {tree['error']:.3f}"
    if "model" in tree:
        return f"Model {tree['model']}@{tree['version']}: {tree_facts(tree)}{error}"
    path = [tree["dataset"], tree["sampler"], tree["criterion"], tree["label"] or tree["run"]]
    place = f"study {tree['study']}, {'/'.join(map(str, path))}/{tree['iteration']}"
    return f"Tree {tree['tree_id']} ({place}): {tree_facts(tree)}{error}"


def leaf_title(node: Record) -> str:
    if "risk" in node:
        return f"risk {share(node['risk'])}" + (", flagged" if node["flagged"] else "")
    return node["class"] or "leaf"


def leaf_remarks(node: Record) -> list[str]:
    """Each figure says what it is, so that none can be taken for another."""
    remarks = [f"rule {node['rule']}"] if "rule" in node else []
    remarks.append(counted(node["support"], "row"))
    if node["accuracy"] is not None and "risk" not in node:
        remarks.append(f"{percent(node['accuracy']).text} right")
    return remarks


def tree_lines(nodes: Sequence[Record]) -> Iterator[str]:
    """A tree as indented text."""
    is_alone = all(node["runs"] in (None, 1) for node in nodes)
    for node in nodes:
        test = "always"
        if node["parent"] is not None:
            test = "|   " * (node["depth"] - 1)
            test += f"{nodes[node['parent']]['attribute']} {node['branch']}"
        if node["attribute"] is None:
            recurs = [] if is_alone else [f"in {percent(node['recurrence']).text} of runs"]
            yield f"{test}: {leaf_title(node)} ({', '.join([*leaf_remarks(node), *recurs])})"
        elif node["parent"] is not None:
            yield test
