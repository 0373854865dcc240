"""Rules, tests and trees, laid out for a reader."""

from collections.abc import Iterator, Sequence

from alstab.report.layout import Table, grouped, number, percent, text
from alstab.report.names import scope_name
from alstab.shares import percent_text, share
from alstab.text import counted
from alstab.trees.indented import branch_line
from alstab.warehouse.rows import Record

MOST_RULES = 8

_SERIES_KEY = ("study", "dataset", "criterion", "method", "split")
_MOST_THRESHOLDS = 4


def tolerance_text(epsilon: float) -> str:
    """What epsilon means, in words that follow "with"."""
    if epsilon == 0:
        return "the very same thresholds"
    return f"thresholds within {epsilon:g}% of their column's range"


def main_rules(records: Sequence[Record], rare_class: str | None = None) -> list[Record]:
    """The few rules of one series that recur most and cover most, a rare class's first."""
    recurring = [rule for rule in records if rule["held"] > 1]
    recurring.sort(key=lambda rule: -rule["share"] * rule["coverage"])
    first = [rule for rule in recurring if rule["class"] == rare_class][: MOST_RULES - 3]
    return [*first, *(rule for rule in recurring if rule["class"] != rare_class)][:MOST_RULES]


def rule_tables(records: list[Record]) -> Iterator[Table]:
    """The rows of `query rules`, as a table for each series."""
    columns = [
        percent("Runs", "share"),
        percent("Covers", "coverage"),
        percent("Accuracy", "accuracy"),
        text("Class", "class"),
        text("Rule", "rule"),
    ]
    legend = (
        f"Runs: the share whose tree has this rule, with {tolerance_text(records[0]['epsilon'])}. "
        "Covers: the share of the held-out rows that meet it. Accuracy: how many of those have "
        "its class."
    )
    groups = grouped(records, *_SERIES_KEY)
    for group in groups:
        title = f"Rules that recur on {_series_name(group[0])}"
        yield Table.of(columns, group, title, [legend] if group is groups[-1] else ())


def split_tables(records: list[Record]) -> Iterator[Table]:
    """The rows of `query splits`, as a table for each series with a row for each attribute."""
    columns = [
        text("Attribute", "attribute"),
        percent("Runs", "attribute_share"),
        percent("At root", "root_share"),
        text("Thresholds", "tests"),
    ]
    legend = (
        "The share of runs whose tree tests the attribute, tests it first, and tests it with "
        f"{tolerance_text(records[0]['epsilon'])}. --format csv lists every threshold."
    )
    groups = grouped(records, *_SERIES_KEY)
    for group in groups:
        rows = [tests[0] | {"tests": _list_tests(tests)} for tests in grouped(group, "attribute")]
        title = f"Tests on {_series_name(group[0])}"
        yield Table.of(columns, rows, title, [legend] if group is groups[-1] else ())


def _series_name(record: Record) -> str:
    split = f", split {record['split']}" if record["split"] > 1 else ""
    runs = counted(record["runs"], "run") + split
    return f"{record['dataset']}, {record['method']} ({scope_name(record)}, {runs})"


def _list_tests(tests: Sequence[Record]) -> str:
    """The commonest tests of one attribute, each with the share of the runs that have it."""
    if len(tests) == 1 and tests[0]["threshold"] is None and tests[0]["value"] is None:
        return _test_text(tests[0])
    shown = (
        f"{_test_text(one)} ({percent_text(one['share'])})" for one in tests[:_MOST_THRESHOLDS]
    )
    rest = len(tests) - _MOST_THRESHOLDS
    return ", ".join(shown) + (f" and {rest:,} more" if rest > 0 else "")


def _test_text(test: Record) -> str:
    if test["threshold"] is not None:
        return test["date"] or f"{test['threshold']:.15g}"
    return "one branch per value" if test["value"] is None else f"= {test['value']}"


def diff_tables(records: list[Record]) -> Iterator[Table]:
    """The rows of `diff`: the regions of each tree alone, and then those that both have."""
    first, label = records[0], text("Class", "class")
    for side in ("a", "b"):
        if own := [record for record in records if record["held_by"] == side]:
            yield Table.of(
                [number("Rows", f"support_{side}"), label, text("Rule", f"rule_{side}")],
                own,
                f"Only in tree {first[f'tree_{side}']}: {counted(len(own), 'region')}",
            )
    shared = [record for record in records if record["held_by"] == "both"]
    yield Table.of(
        [number("Rows", "overlap"), label, text("Rule", _both_rules)],
        shared,
        f"In both, with {tolerance_text(first['epsilon'])}: {counted(len(shared), 'region')}",
        list(_diff_legend(first)),
    )


def _both_rules(pair: Record) -> str:
    if pair["rule_a"] == pair["rule_b"]:
        return str(pair["rule_a"])
    return f"{pair['rule_a']} (in tree {pair['tree_b']}: {pair['rule_b']})"


def _diff_legend(pair: Record) -> Iterator[str]:
    if pair["compared"]:
        yield (
            f"Region stability {pair['region_stability']:.3f}: the share of the "
            f"{counted(pair['compared'], 'evaluation row')} that fall under the same rule in both."
        )
    if pair["left_out"]:
        yield f"Left out of that, for an unknown value on their path: {pair['left_out']:,} rows."
    yield f"Agreement {pair['agreement']:.3f}: the share that get the same class."


def tree_title(tree: Record) -> str:
    """A short name for a row of the view `trees`, or of `models`."""
    if "model" in tree:
        return f"{tree['model']}@{tree['version']}: {tree['target']}"
    return ", ".join(dict.fromkeys([tree["dataset"], tree["sampler"], tree["criterion"]]))


def tree_size_text(tree: Record) -> str:
    """The size of a tree or model and of its training set, such as `5 leaves from 80 rows`."""
    if "model" in tree:
        return f"{counted(tree['rules'], 'rule')} from {counted(tree['row_count'], 'row')}"
    return f"{counted(tree['leaves'], 'leaf', 'leaves')} from {counted(tree['labelled'], 'row')}"


def tree_heading(tree: Record) -> str:
    """The line with which `show` and `diff` introduce a tree or a model."""
    error = "" if tree["error"] is None else f", error {tree['error']:.3f}"
    if "model" in tree:
        return f"Model {tree['model']}@{tree['version']}: {tree_size_text(tree)}{error}"
    path = [tree["dataset"], tree["sampler"], tree["criterion"], tree["label"] or tree["run"]]
    origin = f"study {tree['study']}, {'/'.join(map(str, path))}/{tree['iteration']}"
    return f"Tree {tree['tree_id']} ({origin}): {tree_size_text(tree)}{error}"


def leaf_title(node: Record) -> str:
    """What a leaf predicts: its class, or its risk."""
    if "risk" in node:
        return f"risk {share(node['risk'])}" + (", flagged" if node["flagged"] else "")
    return node["class"] or "leaf"


def leaf_remarks(node: Record) -> list[str]:
    """A leaf's rule number, support and accuracy, each with a word that says which it is."""
    remarks = [f"rule {node['rule']}"] if "rule" in node else []
    remarks.append(counted(node["support"], "row"))
    if node["accuracy"] is not None and "risk" not in node:
        remarks.append(f"{percent_text(node['accuracy'])} right")
    return remarks


def tree_lines(nodes: Sequence[Record]) -> Iterator[str]:
    """The rows of `tree_nodes` as indented text."""
    has_other_runs = any(node["runs"] not in (None, 1) for node in nodes)
    for node in nodes[1:] or nodes:
        condition, leaf = "always", ""
        if node["parent"] is not None:
            condition = f"{nodes[node['parent']]['attribute']} {node['branch']}"
        if node["attribute"] is None:
            recurs = [f"in {percent_text(node['recurrence'])} of runs"] if has_other_runs else []
            leaf = f"{leaf_title(node)} ({', '.join([*leaf_remarks(node), *recurs])})"
        yield branch_line(node["depth"], condition, leaf)
