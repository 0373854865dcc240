"""One stored tree node by node, and two trees region by region."""

from alstab.errors import AlstabError
from alstab.warehouse.literals import literal
from alstab.warehouse.queries.arguments import check_epsilon
from alstab.warehouse.queries.steps import chain
from alstab.warehouse.rows import Connection, Record, Rows, select

_LEAF, _NO_BRANCH = -1, -2
_LEAF_COLUMNS = ("region_id", "class", "support", "recurrence", "runs", "accuracy")
NODE_COLUMNS = ["node", "parent", "depth", "branch", "attribute", *_LEAF_COLUMNS]


def tree_nodes(connection: Connection, tree_id: int, epsilon: float = 0.0) -> Rows:
    """One row per node, in preorder.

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
    places, cuts, dataset_id = connection.execute(
        "select node_attributes, list_transform(node_thresholds, lambda cut: _number_text(cut)),"
        " dataset_id from stored_trees join stored_series using (series_id)"
        f" where tree_id = {tree_id}"
    ).fetchall()[0]
    attributes = connection.execute(
        "select name, nominal_values from stored_attributes"
        f" where dataset_id = {dataset_id} order by position"
    ).fetchall()
    next_leaf = iter(leaves.records)
    records: list[Record] = []
    awaited: list[tuple[int | None, int, str | None]] = [(None, 0, None)]
    for place, cut in zip(places, cuts, strict=True):
        parent, depth, branch = awaited.pop()
        if place == _NO_BRANCH:
            continue
        record: Record = dict.fromkeys(NODE_COLUMNS)
        record.update(node=len(records), parent=parent, depth=depth, branch=branch)
        if place == _LEAF:
            record.update(next(next_leaf))
        else:
            record["attribute"], values = attributes[place]
            branches = branch_texts(values[int(cut)] if values and cut else cut, values)
            awaited += [(len(records), depth + 1, text) for text in reversed(branches)]
        records.append(record)
    return Rows(NODE_COLUMNS, records, sql=leaves.sql)


def branch_texts(asked: str | None, values: list[str] | None) -> list[str]:
    """`asked` is a threshold, the one value that a test asks for, or None for a branch each."""
    if values is None:
        return [f"<= {asked}", f"> {asked}"]
    return [f"= {value}" for value in values] if asked is None else [f"= {asked}", f"!= {asked}"]


def diff(connection: Connection, a: int, b: int, epsilon: float = 0.0) -> Rows:
    """One row per pair of equivalent regions, and per region that has no equivalent.

    Every row also carries the figures of the two trees as a whole.
    """
    both = f"{a}, {b}"
    tolerance = f"at_epsilon := {literal(check_epsilon(epsilon))}"
    sql = chain(
        {
            "a": f"from regions where tree_id = {a}",
            "b": f"from regions where tree_id = {b}",
            "shared": f"from shared_regions({both}, {tolerance})",
        },
        f"""select
    case
        when s.region_a is not null then 'both'
        when a.region_id is not null then 'a'
        else 'b'
    end as held_by,
    coalesce(a.class, b.class) as class,
    a.rule as rule_a, b.rule as rule_b,
    a.support as support_a, b.support as support_b, s.overlap,
    a.region_id as region_a, b.region_id as region_b,
    {a} as tree_a, {b} as tree_b, {literal(check_epsilon(epsilon))} as epsilon,
    r.score as region_stability, g.score as agreement, g.kappa, r.compared, r.left_out
from a
left join shared as s on s.region_a = a.region_id
full join b on b.region_id = s.region_b
cross join region_stability({both}, {tolerance}) as r
cross join agreement({both}) as g
order by held_by <> 'both', held_by, coalesce(a.support, b.support) desc, a.leaf, b.leaf""",
    )
    import duckdb

    try:
        return select(connection, sql)
    except duckdb.InvalidInputException as error:
        cause = str(error).removeprefix("Invalid Input Error: ")
        raise AlstabError(f"{cause} Choose two trees of one study and dataset.") from None
