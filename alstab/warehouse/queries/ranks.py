"""Average ranks, and who is significantly better than whom."""

from typing import Unpack

from alstab.flags import spelled_out
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.arguments import check_alpha, choose_names
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import NEEDS_DATASETS
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Rows
from alstab.warehouse.sql import literal

_AGAINST_CONTROL = """(
        select adjusted_p_value from pairs as p
        where comparison_of(p) = comparison_of(r)
            and r.method in (method_a, method_b) and r.method <> control
    ) as control_p_value"""


@spelled_out
def ranks(
    connection: Connection, statistic: opt.Statistic = None, **options: Unpack[opt.Ranking]
) -> Rows:
    """Rank the methods, and test their differences.

    alstab query ranks --statistic runstab --epsilon 5

    Without a statistic it gives them all, as the paper's Table 2 does.
    """
    alpha, posthoc, control = check_alpha(options["alpha"]), options["posthoc"], options["control"]
    choose_names("post-hoc test", posthoc, opt.POSTHOCS)
    selection = choose(connection, options, statistic)
    methods = selection.rivals
    choose_names("method", control, methods)
    # Nemenyi's test can miss a method that wins everywhere, but it is the paper's.
    posthoc = posthoc or ("nemenyi" if selection.study.kind == "active" else "wilcoxon-holm")
    if len(methods) == 2:
        posthoc = "wilcoxon"
    elif control is not None and posthoc == "nemenyi":
        posthoc = "holm"

    steps = {"mean_ranks": "from ranks_of('chosen')"}
    if posthoc == "nemenyi":
        steps["pairs"] = "select *, p_value as adjusted_p_value from nemenyi_pairs('mean_ranks')"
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
    if rows.records and len(methods) == 1:
        rows.notes.append(
            "There is only one method to rank. `alstab query scores` shows its scores."
        )
    elif any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(NEEDS_DATASETS)
    return rows
