"""Average ranks, and who is significantly better than whom."""

from alstab.warehouse.queries.arguments import check_alpha, choose_names
from alstab.warehouse.queries.choosing import make_selection
from alstab.warehouse.queries.coverage import ONE_DATASET_NOTE
from alstab.warehouse.queries.options import (
    ACROSS,
    DEFAULT_AGGREGATION,
    POSTHOCS,
    Across,
    Aggregation,
    Metric,
    RankTest,
    SeriesFilter,
)
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.queries.steps import SelectedRows, query_scores
from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import literal

_CONTROL_P_VALUE = """(
        select adjusted_p_value from pairs as p
        where comparison_of(p) = comparison_of(r)
            and r.method in (method_a, method_b) and r.method <> control
    ) as control_p_value"""


def ranks(
    connection: Connection,
    metric: Metric,
    *,
    series: SeriesFilter,
    across: Across = ACROSS[0],
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    test: RankTest,
) -> SelectedRows:
    """Rank the methods, and test their differences.

    alstab query ranks --statistic runstab --epsilon 5

    Without a statistic it gives them all, as the paper's Table 2 does.
    """
    alpha = check_alpha(test.alpha)
    choose_names("post-hoc test", test.posthoc, POSTHOCS)
    selection = make_selection(connection, series, metric, aggregation, across)
    choose_names("method", test.control, selection.rivals)
    posthoc = _choose_posthoc(selection, test)
    steps = {"mean_ranks": "from ranks_of('chosen')"}
    if posthoc == "nemenyi":
        steps["pairs"] = "select *, p_value as adjusted_p_value from nemenyi_pairs('mean_ranks')"
    else:
        tests = "rank_z_tests('mean_ranks')" if posthoc == "holm" else "wilcoxon_of('chosen')"
        steps["single_tests"] = f"from {tests}"
        steps["pairs"] = f"from holm_pairs('single_tests', {literal(test.control)})"
    columns = ["*", f"{literal(posthoc)} as posthoc"]
    if test.control is not None:
        columns += [f"{literal(test.control)} as control", _CONTROL_P_VALUE]
    rows = query_scores(
        connection,
        selection,
        steps,
        "select\n    " + ",\n    ".join(columns) + "\n"
        f"from ranking_of('mean_ranks', 'pairs', {literal(alpha)}) as r\n"
        f"order by {selection.comparison_order()},\n    {selection.method_order()}",
    )
    if rows.records and len(selection.rivals) == 1:
        rows.notes.append(
            "There is only one method to rank. `alstab query scores` shows its scores."
        )
    elif any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(ONE_DATASET_NOTE)
    return rows


def _choose_posthoc(selection: Selection, test: RankTest) -> str:
    if len(selection.rivals) == 2:
        return "wilcoxon"
    # Nemenyi's test can miss a method that wins everywhere, but it is the paper's.
    posthoc = test.posthoc or ("nemenyi" if selection.study.kind == "active" else "wilcoxon-holm")
    return "holm" if posthoc == "nemenyi" and test.control is not None else posthoc
