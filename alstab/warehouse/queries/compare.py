"""Two methods, or two criteria, head to head."""

from typing import Annotated, Unpack

from alstab.errors import AlstabError
from alstab.flags import Flag, spelled_out
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.arguments import check_alpha, check_rope, choose_names
from alstab.warehouse.queries.choosing import choose
from alstab.warehouse.queries.coverage import NEEDS_DATASETS
from alstab.warehouse.queries.steps import answer
from alstab.warehouse.rows import Connection, Rows
from alstab.warehouse.sql import literal

_WITH_ROPE = """select w.*, r.p_better, r.p_equal, r.p_worse
from wilcoxon_of('sides') as w
left join signed_rank_rope_of('sides', {}) as r on comparison_of(w) = comparison_of(r)"""


@spelled_out
def compare(
    connection: Connection,
    a: Annotated[str, Flag("", "A", "A method, or a learner.")],
    b: Annotated[str, Flag("", "B", "Its rival.")],
    *,
    statistic: opt.Statistic = None,
    sampler: Annotated[
        str | None, Flag("--sampler", "NAME", "Compare two learners under only this one.")
    ] = None,
    rope: opt.Rope = None,
    **options: Unpack[opt.Duel],
) -> Rows:
    """Count A's wins against B, with Wilcoxon's test.

    alstab query compare dkm entropy --sampler qbag
    """
    alpha = check_alpha(options["alpha"])
    if a == b:
        raise AlstabError(f"Name two different methods or learners: both are {a!r}.")
    selection = choose(connection, options, statistic)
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
        selection.criteria, selection.is_by_learner = [a, b], True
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
    if any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(NEEDS_DATASETS)
    return rows
