"""Stored trees and their rules: one tree, the difference of two, and what recurs in a series."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import repeat
from numbers import Integral
from typing import Annotated

import duckdb
from duckdb import DuckDBPyConnection

from alstab import checks
from alstab.errors import AlstabError, listing, unknown_name
from alstab.flags import Flag
from alstab.queries.coverage import no_results_note
from alstab.queries.labels import outcome_text, scope_name
from alstab.queries.parameters import OptionalEpsilon, SeriesFilter, check_epsilon
from alstab.queries.selection import KINDS_WITH_RUNS, Selection, make_selection, sql_in
from alstab.registry import KINDS, TREE_KINDS
from alstab.storage.sql import Record, Rows, fill_table, literal, scalar, select, statement
from alstab.storage.studies import all_studies
from alstab.tables import Table, TableColumn, distinct, group_by, number, percent, text
from alstab.text import counted, percent_text, share
from alstab.trees.conditions import Column, Columns, decode_test, number_text
from alstab.trees.indented import branch_line

DEFAULT_MIN_SHARE = 0.2
_Iteration = Annotated[
    int | None, Flag("--iteration", "N", "Take this tree of each run, and not the last.")
]

_PATH = "DATASET/METHOD/LEARNER/RUN/ITERATION"
_TREE_ID = re.compile("[0-9]{1,18}")

_LEAF = -1
_LEAF_COLUMNS = ("region_id", "class", "support", "recurrence", "runs", "accuracy")
NODE_COLUMNS = ["node", "parent", "depth", "branch", "attribute", *_LEAF_COLUMNS]

MOST_RULES = 8
NO_DRIVERS = "No column explains more of the held-out rows' classes than chance would."

_SERIES_KEY = ("study", "dataset", "criterion", "method", "split")
_MOST_THRESHOLDS = 4


def rules(
    connection: DuckDBPyConnection,
    *,
    epsilon: OptionalEpsilon = None,
    min_share: Annotated[
        float, Flag("--min-share", "SHARE", "Of the runs, and two at least. 0 lists all.")
    ] = DEFAULT_MIN_SHARE,
    series: SeriesFilter,
    iteration: _Iteration = None,
) -> Rows:
    """List the rules that recur across runs.

    alstab query rules --dataset wdbc --sampler qbag --epsilon 5
    """
    checks.number("--min-share", min_share, at_least=0, at_most=1)
    selection = make_selection(connection, series, KINDS_WITH_RUNS)
    arguments = _macro_arguments(selection, epsilon, iteration)
    sql = f"from series_rules({arguments}, min_share := {literal(float(min_share))})"
    sql += _series_order(selection, "share desc, coverage desc, rule")
    reason = (
        f"No rule is held by {min_share:.0%} of the runs. Raise --epsilon, so that near "
        "thresholds count as one, or lower --min-share."
    )
    return _select_or_explain(selection, sql, iteration, reason)


def splits(
    connection: DuckDBPyConnection,
    *,
    epsilon: OptionalEpsilon = None,
    series: SeriesFilter,
    iteration: _Iteration = None,
) -> Rows:
    """Show how often each column and threshold is used.

    alstab query splits --dataset wdbc --sampler qbag --epsilon 5
    """
    selection = make_selection(connection, series, KINDS_WITH_RUNS)
    call = f"series_split_usage({_macro_arguments(selection, epsilon, iteration)})"
    order = "attribute_share desc, root_share desc, attribute, share desc, threshold, value"
    sql = f"from {call}{_series_order(selection, order)}"
    return _select_or_explain(selection, sql, iteration, "Every tree is a single leaf.")


def study_drivers(connection: DuckDBPyConnection, series: SeriesFilter) -> Rows:
    """Return the rows of the view `drivers` for some series of a study."""
    selection = make_selection(connection, series, KINDS_WITH_RUNS)
    sql = f"select * exclude (model, version)\nfrom series_drivers({selection.series_ids()})"
    sql += _series_order(selection, "importance desc, attribute")
    return _select_or_explain(selection, sql, None, NO_DRIVERS)


def stability(connection: DuckDBPyConnection, epsilon: float, series: SeriesFilter) -> Rows:
    """One row per series of a resample study, from the macro `series_stability`."""
    selection = make_selection(connection, series, ["resample"])
    whole, *parts = (
        f"from series_stability({_macro_arguments(part, epsilon)})"
        for part in (selection, *selection.batches())
    )
    fill_table(connection, "summaries", parts)
    order = _series_order(selection, "runs")
    return replace(select(connection, f"from summaries{order}"), sql=whole + order)


def find_tree(connection: DuckDBPyConnection, tree: int | str, study: str | None = None) -> Record:
    """Find a tree by its id or path, and return its row of the view `trees`.

    A part of a path that is empty or left off means the first, and for the iteration the last.
    """
    if isinstance(tree, Integral) or _TREE_ID.fullmatch(str(tree)):
        if found := select(connection, f"from trees where tree_id = {int(tree)}").records:
            return found[0]
        raise AlstabError(
            f"There is no tree {tree}. Take an id from the view trees, or name one as {_PATH}."
        )
    series_id, rest = _find_series(connection, study, str(tree))
    candidates = select(
        connection,
        "select tree_id, coalesce(label, t.run::varchar) as run, iteration from stored_trees as t"
        f" join stored_units using (series_id, run) where series_id = {series_id}"
        " order by t.run, iteration desc",
    ).records
    for part in ("run", "iteration"):
        wanted, rest = _split_path(rest, candidates, part)
        candidates = _narrow(candidates, part, wanted)
    if rest:
        raise AlstabError(f"{tree!r} has too many parts. Name a tree by its id, or as {_PATH}.")
    return find_tree(connection, candidates[0]["tree_id"])


def tree_nodes(connection: DuckDBPyConnection, tree_id: int, epsilon: float = 0.0) -> Rows:
    """A stored tree as one row per node, in preorder.

    `branch` is the outcome of its parent's test that leads to it, such as `<= 3`. A test has an
    `attribute`. A leaf has the rest, where `recurrence` is the share of runs that hold its region.
    """
    leaves = select(
        connection,
        "select region_id, class, support, share as recurrence, runs, accuracy\n"
        f"from regions\njoin region_recurrence({tree_id}, at_epsilon := "
        f"{literal(check_epsilon(epsilon))}) using (region_id)\n"
        f"where tree_id = {tree_id}\norder by leaf",
    )
    owner = "select dataset_id from stored_series join stored_trees using (series_id)"
    columns = dataset_columns(connection, f"dataset_id = ({owner} where tree_id = {tree_id})")
    nodes = stored_nodes(connection, tree_id, leaves.records, columns)
    return Rows(NODE_COLUMNS, nodes, sql=leaves.sql)


def stored_nodes(
    connection: DuckDBPyConnection, tree_id: int, leaves: list[Record], columns: Columns
) -> list[Record]:
    """Walk a stored tree in preorder. `leaves` has the figures of each leaf, from left to right."""
    [(attributes, thresholds, sides)] = connection.execute(
        "select node_attributes, node_thresholds, node_sides from stored_trees"
        f" where tree_id = {tree_id}"
    ).fetchall()
    if not attributes:
        raise AlstabError("That is a classifier with no tree to show. Name a learner's tree.")
    records: list[Record] = []
    pending: list[tuple[int | None, int, str | None]] = [(None, 0, None)]
    next_leaf = iter(leaves)
    for index, threshold, side in zip(attributes, thresholds, sides or repeat(None), strict=False):
        parent, depth, branch = pending.pop()
        record: Record = dict.fromkeys(NODE_COLUMNS)
        record.update(node=len(records), parent=parent, depth=depth, branch=branch)
        if index >= 0:
            column = columns[index]
            below = decode_test(index, column.values, threshold, side).bounds(column.values)
            unnamed = column._replace(name="")
            if len(column.values or ()) == 2:  # as in a rule, `!= no` reads `= yes`
                below = [one.by_name(column.values) for one in below]
            pending += [(len(records), depth + 1, one.text(unnamed)) for one in reversed(below)]
            records.append(record | {"attribute": column.name})
        elif index == _LEAF:  # any other is a value that has no branch
            records.append(record | next(next_leaf))
    return records


def dataset_columns(connection: DuckDBPyConnection, dataset: str) -> Columns:
    """The attributes of one dataset, which `dataset` picks as a condition on `stored_datasets`."""
    rows = connection.execute(
        "select name, nominal_values, is_date from stored_attributes where dataset_id ="
        f" (select dataset_id from stored_datasets where {dataset}) order by position"
    ).fetchall()
    return [Column(*row) for row in rows]


def diff_trees(connection: DuckDBPyConnection, a: int, b: int, epsilon: float = 0.0) -> Rows:
    """Compare two trees: a row per pair of equivalent regions, and per region that has none.

    Every row also carries the two trees' region stability and agreement.
    """
    sql = statement("region_differences", a=a, b=b, epsilon=literal(check_epsilon(epsilon)))
    try:
        return select(connection, sql)
    except duckdb.InvalidInputException as error:
        cause = str(error).removeprefix("Invalid Input Error: ")
        raise AlstabError(f"{cause} Choose two trees of one study and dataset.") from None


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
        "Covers: the share of the evaluation rows that meet it. Accuracy: how many of those have "
        "its class."
    )
    return _series_tables(columns, records, "Rules that recur", legend)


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
    by_attribute = group_by(records, *_SERIES_KEY, "attribute")
    rows = [tests[0] | {"tests": _list_tests(tests)} for tests in by_attribute]
    return _series_tables(columns, rows, "Tests", legend)


def driver_tables(records: list[Record]) -> Iterator[Table]:
    """The rows of `query drivers`, as a table for the model or for each series."""
    stand_in = "a column that does the same job in other trees"
    optional = [
        (text("Riskier", "direction"), "direction", "the values with more of the positive class"),
        (text("Cut", cut_text), "cut_low", "the range in which its main threshold falls"),
        (text("Stand-in", "stand_in"), "stand_in", stand_in),
    ]
    optional = [one for one in optional if any(row[one[1]] is not None for row in records)]
    columns = [text("Column", "attribute"), percent("Importance", "importance")]
    columns += [percent("Trees", "frequency"), *(column for column, *_ in optional)]
    legend = (
        "Importance: the column's share of what the trees explain, on rows that they never saw. "
        "Trees: the share that test it."
    ) + "".join(f" {column.heading}: {meaning}." for column, _, meaning in optional)
    if "model" in records[0]:
        return iter([Table.of(columns, records, drivers_title(records[0]), [legend])])
    return _series_tables(columns, records, "Drivers", legend)


def drivers_title(driver: Record) -> str:
    """Say whose drivers these are, from any one of their rows."""
    if "model" in driver:
        return f"{driver['model']}@{driver['version']}: what drives {outcome_text(driver)}"
    return f"Drivers on {driver['dataset']}, {driver['method']} ({scope_name(driver)})"


def cut_text(driver: Record) -> str | None:
    """Word the range of a driver's main threshold."""
    if driver["cut_low"] is None:
        return None
    ends = (number_text(driver[end], driver["is_date"]) for end in ("cut_low", "cut_high"))
    return " to ".join(dict.fromkeys(ends))


def diff_tables(records: list[Record]) -> Iterator[Table]:
    """The rows of `diff`: the regions of each tree alone, and then those that both have."""
    first, label = records[0], text("Class", "class")
    for side in ("a", "b"):
        if own := [record for record in records if record["held_by"] == side]:
            columns = [number("Rows", f"support_{side}"), label, text("Rule", f"rule_{side}")]
            title = f"Only in tree {first[f'tree_{side}']}: {counted(len(own), 'region')}"
            yield Table.of(columns, own, title)
    shared = [record for record in records if record["held_by"] == "both"]
    columns = [number("Rows", "overlap"), label, text("Rule", _both_rules)]
    title = f"In both, with {tolerance_text(first['epsilon'])}: {counted(len(shared), 'region')}"
    yield Table.of(columns, shared, title, list(_diff_legend(first)))


def tree_title(tree: Record) -> str:
    """A short name for a row of the view `trees`, or of `models`."""
    if "model" in tree:
        return f"{tree['model']}@{tree['version']}: {tree['target']}"
    return ", ".join(dict.fromkeys([tree["dataset"], tree["sampler"], tree["criterion"]]))


def tree_size_text(tree: Record) -> str:
    """The size of a tree or model and of its training set, such as `5 leaves from 80 rows`."""
    if "model" in tree:
        return f"{counted(tree['rules'], 'rule')} from {counted(tree['row_count'], 'row')}"
    # An imported tree may not say how many rows it was grown on.
    origin = f" from {counted(tree['labelled'], 'row')}" if tree["labelled"] else ""
    return counted(tree["leaves"], "leaf", "leaves") + origin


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
            recurs = [f"recurs {percent_text(node['recurrence'])}"] if has_other_runs else []
            leaf = f"{leaf_title(node)} ({', '.join([*leaf_remarks(node), *recurs])})"
        yield branch_line(node["depth"], condition, leaf)


def _macro_arguments(
    selection: Selection, epsilon: float | None, iteration: int | None = None
) -> str:
    epsilon = KINDS[selection.study.kind].epsilon if epsilon is None else epsilon
    arguments = f"{selection.series_ids()}, at_epsilon := {literal(check_epsilon(epsilon))}"
    if iteration is None:
        return arguments
    checks.whole("--iteration", iteration, 1)
    return f"{arguments}, at_iteration := {int(iteration)}"


def _series_order(selection: Selection, then: str) -> str:
    """An `order by` clause that sorts by series, and then by the keys in `then`."""
    learner, method = selection.learner_order(), selection.method_order()
    return f"\norder by dataset, {learner},\n    {method}, split, {then}"


def _select_or_explain(selection: Selection, sql: str, iteration: int | None, reason: str) -> Rows:
    """Run a query on trees. If it has no rows, a note says that there are no trees, or `reason`."""
    connection = selection.connection
    if (rows := select(connection, sql)).records:
        return rows
    last = scalar(connection, f"select max(iteration) from _scored_trees({selection.series_ids()})")
    if last is None:
        reason = no_results_note(selection)
    elif (iteration or 0) > last:
        reason = f"The runs end at iteration {last}."
    return replace(rows, notes=[reason])


def _find_series(connection: DuckDBPyConnection, study: str | None, path: str) -> tuple[int, str]:
    """The id of the series that a tree's path starts with, and the rest of the path."""
    studies = all_studies(connection)
    candidates = select(
        connection,
        f"select *, criterion as learner from series where {sql_in('kind', TREE_KINDS)}"
        " and split = 1 and series_id in (select series_id from stored_units)",
    ).records
    if not candidates:
        raise AlstabError("This warehouse holds no trees. Grow some with `alstab run`.")
    for row in candidates:
        own = studies[row["study"]]
        row["place"] = own.methods.index(row["method"]), own.criteria.index(row["learner"])
    candidates.sort(key=lambda row: (row["dataset"], row["place"]))
    dataset, path = _split_path(path, candidates, "dataset")
    method, path = _split_path(path, candidates, "method")
    for part, wanted in (("study", study), ("dataset", dataset), ("method", method)):
        candidates = _narrow(candidates, part, wanted) if wanted else candidates
    names = distinct(candidates, "study")
    if len(names) > 1 and "active" not in names:
        raise AlstabError(f"Say which study to use with --study. Choose from: {listing(names)}.")
    candidates = _narrow(candidates, "study", "active" if "active" in names else names[0])
    candidates = _narrow(_narrow(candidates, "dataset", dataset), "method", method)
    learner, path = _split_path(path, candidates, "learner")
    return _narrow(candidates, "learner", learner)[0]["series_id"], path


def _split_path(path: str, records: list[Record], part: str) -> tuple[str, str]:
    """Split off a path's first part. Names may hold a slash, so the longest known one is taken."""
    known = map(str, distinct(records, part))
    matching = [name for name in known if f"{path}/".startswith(f"{name}/")]
    first = max(matching, key=len, default=path.partition("/")[0])
    return first, path[len(first) + 1 :]


def _narrow(records: list[Record], part: str, wanted: str) -> list[Record]:
    """Keep the records whose `part` is `wanted`, or is as in the first if `wanted` is empty."""
    known = [str(value) for value in distinct(records, part)]
    if (chosen := wanted or known[0]) not in known:
        raise AlstabError(f"{unknown_name(part, chosen, known)} A tree is named as {_PATH}.")
    return [record for record in records if str(record[part]) == chosen]


def _series_tables(
    columns: list[TableColumn], records: list[Record], subject: str, legend: str
) -> Iterator[Table]:
    """A table for each series, with the legend under the last."""
    groups = group_by(records, *_SERIES_KEY)
    for group in groups:
        first = group[0]
        split = f", split {first['split']}" if first["split"] > 1 else ""
        runs = f", {counted(first['runs'], 'run')}" if "runs" in first else ""
        scope = f"{scope_name(first)}{runs}{split}"
        title = f"{subject} on {first['dataset']}, {first['method']} ({scope})"
        yield Table.of(columns, group, title, [legend] if group is groups[-1] else ())


def _list_tests(tests: Sequence[Record]) -> str:
    """The commonest tests of one attribute, each with the share of the runs that have it."""
    if len(tests) == 1 and tests[0]["threshold"] is None and tests[0]["value"] is None:
        return _test_text(tests[0])
    shown = (f"{_test_text(one)} ({percent_text(one['share'])})" for one in tests)
    return listing(shown, _MOST_THRESHOLDS)


def _test_text(test: Record) -> str:
    if test["threshold"] is not None:
        return test["date"] or f"{test['threshold']:.15g}"
    return "one branch per value" if test["value"] is None else f"= {test['value']}"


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
