"""Average ranks, and who is significantly better than whom."""

from typing import Unpack

from alstab.warehouse.literals import literal
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, check_alpha, choose_names
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import NEEDS_DATASETS, coverage_notes, nothing_yet
from alstab.warehouse.queries.selection import Options
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Rows

POSTHOCS = ("nemenyi", "wilcoxon-holm")

_AGAINST_CONTROL = """(
        select adjusted_p_value from pairs as p
        where comparison_of(p) = comparison_of(r)
            and r.method in (method_a, method_b) and r.method <> control
    ) as control_p_value"""


def ranks(
    connection: Connection,
    *,
    alpha: float = DEFAULT_ALPHA,
    posthoc: str = "nemenyi",
    control: str | None = None,
    **options: Unpack[Options],
) -> Rows:
    """One row per comparison and method. `better_than` lists the methods that it beats.

    The column `posthoc` names the test behind that list: nemenyi, wilcoxon-holm, holm (against a
    control) or, for two methods, wilcoxon. `p_value` is Friedman's, or for two methods Wilcoxon's.
    """
    alpha = check_alpha(alpha)
    choose_names("post-hoc test", posthoc, POSTHOCS)
    selection = choose(connection, **options)
    methods = selection.rivals
    choose_names("method", control, methods)
    if len(methods) == 2:
        posthoc = "wilcoxon"
    elif control is not None and posthoc == "nemenyi":
        posthoc = "holm"

    steps = {"mean_ranks": "from ranks_of('chosen')"}
    if posthoc == "nemenyi":
        steps["pairs"] = "select *, p_value as adjusted_p_value from nemenyi_of('mean_ranks')"
    else:
        tests = "rank_z_tests('mean_ranks')" if posthoc == "holm" else "wilcoxon_of('chosen')"
        steps["single_tests"] = f"from {tests}"
        steps["pairs"] = f"from holm_pairs('single_tests', {literal(control)})"
    columns = ["*", f"{literal(posthoc)} as posthoc"]
    if control is not None:
        columns += [f"{literal(control)} as control", _AGAINST_CONTROL]
    rows = answer(
        connection,
        selection,
        steps,
        "select\n    " + ",\n    ".join(columns) + "\n"
        f"from ranking_of('mean_ranks', 'pairs', {literal(alpha)}) as r\n"
        f"order by {selection.order()},\n    {selection.method_order()}",
    )
    rows.notes = coverage_notes(connection, selection)
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    elif len(methods) == 1:
        rows.notes.append(
            "There is only one method to rank. `alstab query scores` shows its scores."
        )
    elif any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(NEEDS_DATASETS)
    return rows
