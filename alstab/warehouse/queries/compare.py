"""Two methods, or two criteria, head to head."""

from typing import Unpack

from alstab.errors import AlstabError
from alstab.warehouse.literals import literal
from alstab.warehouse.queries.arguments import DEFAULT_ALPHA, check_alpha, check_rope, choose_names
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import NEEDS_DATASETS, coverage_notes, nothing_yet
from alstab.warehouse.queries.selection import Options
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Rows

_WITH_ROPE = """select w.*, r.p_better, r.p_equal, r.p_worse
from wilcoxon_of('sides') as w
left join signed_rank_rope_of('sides', {}) as r on comparison_of(w) = comparison_of(r)"""


def compare(
    connection: Connection,
    a: str,
    b: str,
    *,
    sampler: str | None = None,
    alpha: float = DEFAULT_ALPHA,
    rope: float | None = None,
    **options: Unpack[Options],
) -> Rows:
    """Wins, ties and losses for `a`, and Wilcoxon's test: one row per comparison.

    Two methods are compared under each criterion, and two criteria under each sampler.
    """
    alpha = check_alpha(alpha)
    if a == b:
        raise AlstabError(f"Name two different methods or learners: both are {a!r}.")
    selection = choose(connection, **options)
    study = selection.study
    choose_names("method or learner", [a, b], [*study.methods, *study.criteria])
    if {a, b} <= set(study.methods):
        if sampler is not None:
            raise AlstabError(f"--sampler is for comparing two learners, not {a} and {b}.")
        selection.methods = [a, b]
        side, labels = "method", "criterion, null::varchar as method"
    elif {a, b} <= set(study.criteria):
        if selection.criteria:
            raise AlstabError(f"--learner is for comparing two methods, not {a} and {b}.")
        selection.criteria = [a, b]
        selection.methods = choose_names("sampler", sampler, study.methods)
        side, labels = "criterion", "null::varchar as criterion, criterion as method"
    else:
        raise AlstabError(f"Compare two methods or two learners. {a} and {b} are one of each.")

    steps = {"sides": f"from sides_of('chosen', {literal(side)}, {literal(a)})"}
    steps["paired"], chances = "from wilcoxon_of('sides')", ""
    if rope is not None:
        within = literal(check_rope(rope))
        steps["paired"] = _WITH_ROPE.format(within)
        chances = f",\n    p_better, p_equal, p_worse, {within} as rope"
    steps["tested"] = (
        f"select\n    study, statistic, measure, epsilon, {labels},\n"
        f"    {literal(a)} as a, {literal(b)} as b,\n"
        "    datasets, wins, ties, losses, rank_sum_a, rank_sum_b, t, z, p_value, is_exact,\n"
        f"    {literal(alpha)} as alpha,\n"
        f"    verdict_of(case when p_value <= alpha then z end) as verdict, difference{chances}\n"
        "from paired"
    )
    order = f"{selection.method_order()},\n    {selection.order()}"
    rows = answer(connection, selection, steps, f"from tested\norder by {order}")
    rows.notes = coverage_notes(connection, selection)
    if not rows.records:
        rows.notes.append(nothing_yet(selection))
    elif any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(NEEDS_DATASETS)
    return rows
