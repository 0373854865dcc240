"""Rules, tests and trees, laid out for a reader."""

from collections.abc import Iterator, Sequence

from alstab.report.layout import Cell, Record, Table, grouped, number, percent, place_name
from alstab.text import counted

MOST_RULES = 8

_SERIES = ("study", "dataset", "criterion", "method")
_MOST_THRESHOLDS = 4


def tolerance_text(epsilon: float) -> str:
    if epsilon == 0:
        return "the very same thresholds"
    return f"thresholds within {epsilon:g}% of their column's range"


def _series_name(record: Record) -> str:
    runs = counted(record["runs"], "run")
    return f"{record['dataset']}, {record['method']} ({place_name(record)}, {runs})"


def main_rules(records: Sequence[Record]) -> list[Record]:
    """The few of one series' rules that recur most and cover most."""
    recurring = [rule for rule in records if rule["held"] > 1]
    return sorted(recurring, key=lambda rule: -rule["share"] * rule["coverage"])[:MOST_RULES]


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
                    Cell(rule["class"]),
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
    if cuts[0]["threshold"] is None:
        return "one branch per value"
    shown = [f"{cut['threshold']:.15g} ({percent(cut['share']).text})" for cut in cuts]
    rest = len(shown) - _MOST_THRESHOLDS
    return ", ".join(shown[:_MOST_THRESHOLDS]) + (f" and {rest:,} more" if rest > 0 else "")


def diff_tables(records: list[Record]) -> Iterator[Table]:
    first = records[0]
    for side in ("a", "b"):
        if own := [record for record in records if record["held_by"] == side]:
            yield Table(
                ["Rows", "Class", "Rule"],
                [
                    [number(r[f"support_{side}"]), Cell(r["class"]), Cell(r[f"rule_{side}"])]
                    for r in own
                ],
                f"Only in tree {first[f'tree_{side}']}: {counted(len(own), 'region')}",
            )
    shared = [record for record in records if record["held_by"] == "both"]
    yield Table(
        ["Rows", "Class", "Rule"],
        [[number(r["overlap"]), Cell(r["class"]), Cell(_both_rules(r))] for r in shared],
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


def tree_heading(name: str, tree: Record) -> str:
    """From a row of the view `trees`."""
    leaves, rows = counted(tree["leaves"], "leaf", "leaves"), counted(tree["labelled"], "row")
    error = "" if tree["error"] is None else f", error {tree['error']:.3f}"
    return f"{name[0].upper()}{name[1:]}: {leaves} from {rows}{error}"


def tree_lines(nodes: Sequence[Record]) -> Iterator[str]:
    """A tree as indented text. A leaf has its evaluation rows and the runs that hold its rule."""
    is_alone = all(node["runs"] in (None, 1) for node in nodes)
    for node in nodes:
        test = "always"
        if node["parent"] is not None:
            test = "|   " * (node["depth"] - 1)
            test += f"{nodes[node['parent']]['attribute']} {node['branch']}"
        if node["attribute"] is None:
            recurs = "" if is_alone else f", in {percent(node['recurrence']).text} of runs"
            yield f"{test}: {node['class']} ({counted(node['support'], 'row')}{recurs})"
        elif node["parent"] is not None:
            yield test
