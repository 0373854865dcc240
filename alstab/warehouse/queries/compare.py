"""Methods or learners head to head: one pair, or every pair."""

from dataclasses import replace
from typing import Annotated

from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.warehouse.queries.arguments import check_alpha, check_rope, choose_names
from alstab.warehouse.queries.choosing import make_selection
from alstab.warehouse.queries.coverage import ONE_DATASET_NOTE
from alstab.warehouse.queries.options import (
    ACROSS,
    DEFAULT_AGGREGATION,
    DEFAULT_ALPHA,
    DEFAULT_METRIC,
    Aggregation,
    Alpha,
    DatasetFilter,
    Metric,
    Rope,
    SeriesFilter,
)
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.queries.steps import SelectedRows, query_scores
from alstab.warehouse.rows import Connection
from alstab.warehouse.sql import literal

_WILCOXON_WITH_ROPE = """select w.*, r.p_better, r.p_equal, r.p_worse
from wilcoxon_of('sides') as w
left join signed_rank_rope_of('sides', {}) as r on comparison_of(w) = comparison_of(r)"""


def compare(
    connection: Connection,
    a: Annotated[str, Flag("", "A", "A method, or a learner.")],
    b: Annotated[str, Flag("", "B", "Its rival.")],
    *,
    metric: Metric = DEFAULT_METRIC,
    sampler: Annotated[
        str | None, Flag("--sampler", "NAME", "Compare two learners under only this one.")
    ] = None,
    rope: Rope = None,
    series: DatasetFilter,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    alpha: Alpha = DEFAULT_ALPHA,
) -> SelectedRows:
    """Count A's wins against B, with Wilcoxon's test.

    alstab query compare dkm entropy --sampler qbag
    """
    alpha = check_alpha(alpha)
    if a == b:
        raise AlstabError(f"Name two different methods or learners: both are {a!r}.")
    selection = _select_pair(make_selection(connection, series, metric, aggregation), a, b, sampler)
    side, labels = "method", "criterion, null::varchar as method"
    if selection.is_learner_pair:
        side, labels = "criterion", "null::varchar as criterion, criterion as method"
    steps = {"sides": f"from sides_of('chosen', {literal(side)}, {literal(a)})"}
    steps["paired"], probabilities = "from wilcoxon_of('sides')", ""
    if rope is not None:
        within = literal(check_rope(rope))
        steps["paired"] = _WILCOXON_WITH_ROPE.format(within)
        probabilities = f",\n    p_better, p_equal, p_worse, {within} as rope"
    steps["tested"] = (
        f"select\n    study, statistic, measure, epsilon, {labels},\n"
        f"    {literal(a)} as a, {literal(b)} as b,\n"
        "    datasets, wins, ties, losses, rank_sum_a, rank_sum_b, t, z, p_value, is_exact,\n"
        f"    {literal(alpha)} as alpha,\n"
        "    verdict_of(case when p_value <= alpha then z end) as verdict, "
        f"difference{probabilities}\n"
        "from paired"
    )
    order = f"{selection.method_order()},\n    {selection.comparison_order()}"
    rows = query_scores(connection, selection, steps, f"from tested\norder by {order}")
    if any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(ONE_DATASET_NOTE)
    return rows


def _select_pair(selection: Selection, a: str, b: str, sampler: str | None) -> Selection:
    """Narrow a selection to two of the study's methods, or to two of its learners."""
    study = selection.study
    choose_names("method or learner", [a, b], [*study.methods, *study.criteria])
    if {a, b} <= set(study.methods):
        if sampler is not None:
            raise AlstabError(f"--sampler is for comparing two learners, not {a} and {b}.")
        return replace(selection, methods=[a, b])
    if {a, b} <= set(study.criteria):
        if selection.learners:
            raise AlstabError(f"--learner is for comparing two methods, not {a} and {b}.")
        methods = choose_names("sampler", sampler, study.methods)
        return replace(selection, learners=[a, b], methods=methods, is_learner_pair=True)
    raise AlstabError(f"Compare two methods or two learners. {a} and {b} are one of each.")


def compare_all_pairs(
    connection: Connection,
    metric: Metric,
    *,
    series: SeriesFilter,
    across: str = ACROSS[0],
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    alpha: float,
) -> SelectedRows:
    """One row per ordered pair of methods, the best mean first, with Wilcoxon's test."""
    alpha = check_alpha(alpha)
    selection = make_selection(connection, series, metric, aggregation, across)
    rows = query_scores(
        connection,
        selection,
        {"pairs": "from pair_matrix_of('chosen')"},
        f"select *, {literal(alpha)} as alpha\nfrom pairs\n"
        f"order by {selection.comparison_order()},\n"
        "    case when higher_is_better then -mean else mean end,\n"
        f"    {selection.method_order()}, rival",
    )
    if len(selection.rivals) < 2:
        rows.notes = ["A matrix needs two methods."]
    return rows
