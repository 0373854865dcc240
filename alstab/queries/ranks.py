"""`query ranks` and `query compare`: which methods are significantly better over the datasets."""

from collections.abc import Iterator
from dataclasses import replace
from string import ascii_uppercase
from typing import Annotated

from duckdb import DuckDBPyConnection

from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.queries import labels, parameters
from alstab.queries.coverage import ONE_DATASET_NOTE, SelectedRows, query_scores
from alstab.queries.parameters import DEFAULT_ALPHA, POSTHOCS, RankTest, ScoreFilter
from alstab.queries.selection import Selection, check_alpha, choose_names, make_selection
from alstab.storage.sql import Record, literal, statement
from alstab.tables import Table, distinct, group_by, number, percent, pivot, text
from alstab.text import counted

_CONTROL_P_VALUE = """(
        select adjusted_p_value from pairs as p
        where comparison_of(p) = comparison_of(r)
            and r.method in (method_a, method_b) and r.method <> control
    ) as control_p_value"""

_WILCOXON_WITH_ROPE = """select w.*, r.p_better, r.p_equal, r.p_worse
from wilcoxon_of('sides') as w
left join signed_rank_rope_of('sides', {}) as r on comparison_of(w) = comparison_of(r)"""

_TEST_NAMES = {
    "nemenyi": "Friedman, then Nemenyi",
    "wilcoxon-holm": "Friedman, then Wilcoxon with Holm's correction",
    "holm": "Friedman, then Holm",
    "wilcoxon": "Wilcoxon",
}
_STATISTIC = text("statistic", labels.statistic_name)
_DATASETS_COUNT = number("N", "datasets")
_P_VALUE = number("p", "p_value", labels.p_text)
_BESIDE_RUNSTAB = (
    number("mean", "mean_score", ".3f"),
    percent("overlap", "overlap"),
    number("rank on error", "error_rank", ".3f"),
)


def ranks(connection: DuckDBPyConnection, options: ScoreFilter, test: RankTest) -> SelectedRows:
    """Rank the methods, and test their differences.

    alstab query ranks --statistic runstab --epsilon 5

    Without a statistic it gives them all, as Dwyer & Holte's Table 2 does.
    """
    alpha = check_alpha(test.alpha)
    choose_names("post-hoc test", test.posthoc, POSTHOCS)
    selection = make_selection(connection, options)
    choose_names("method", test.control, selection.rivals)
    # Nemenyi's test can miss a method that wins everywhere, but it is the paper's.
    posthoc = test.posthoc or ("nemenyi" if selection.study.kind == "active" else "wilcoxon-holm")
    if len(selection.rivals) == 2:
        posthoc = "wilcoxon"
    elif posthoc == "nemenyi" and test.control is not None:
        posthoc = "holm"
    steps = {"mean_ranks": "from ranks_of('chosen')"}
    if posthoc == "nemenyi":
        steps["pairs"] = "select *, p_value as adjusted_p_value from nemenyi_pairs('mean_ranks')"
    else:
        tests = "rank_z_tests('mean_ranks')" if posthoc == "holm" else "wilcoxon_of('chosen')"
        steps["single_tests"] = f"from {tests}"
        steps["pairs"] = f"from holm_pairs('single_tests', {literal(test.control)})"
    columns = ["r.*", f"{literal(posthoc)} as posthoc"]
    if test.control is not None:
        columns += [f"{literal(test.control)} as control", _CONTROL_P_VALUE]
    source = f"ranking_of('mean_ranks', 'pairs', {literal(alpha)}) as r"
    if selection.is_only("runstab"):
        steps |= _beside_runstab(selection)
        columns.append("mean_score, overlap, error_rank")
        source += "\nleft join beside using (criterion, method)"
    order = f"{selection.comparison_order()},\n    {selection.method_order()}"
    final = "select\n    " + ",\n    ".join(columns) + f"\nfrom {source}\norder by {order}"
    rows = query_scores(selection, steps, final)
    if rows.records and len(selection.rivals) == 1:
        rows.notes += ["There is only one method to rank. `alstab query scores` shows its scores."]
    elif any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(ONE_DATASET_NOTE)
    return rows


def compare(
    connection: DuckDBPyConnection,
    a: Annotated[str, Flag("", "A", "A method, or a learner.")],
    b: Annotated[str, Flag("", "B", "Its rival.")],
    *,
    metric: parameters.Metric,
    sampler: Annotated[
        str | None, Flag("--sampler", "NAME", "Compare two learners under only this one.")
    ] = None,
    rope: parameters.Rope = None,
    series: parameters.DatasetFilter,
    aggregation: parameters.Aggregation,
    alpha: parameters.Alpha = DEFAULT_ALPHA,
) -> SelectedRows:
    """Count A's wins against B, with Wilcoxon's test.

    alstab query compare dkm entropy --sampler qbag
    """
    alpha = check_alpha(alpha)
    if a == b:
        raise AlstabError(f"Name two different methods or learners: both are {a!r}.")
    options = ScoreFilter.of(metric, series, aggregation)
    selection = _select_pair(make_selection(connection, options), a, b, sampler)
    side, keys = "method", "criterion, null::varchar as method"
    if selection.is_learner_pair:
        side, keys = "criterion", "null::varchar as criterion, criterion as method"
    steps = {"sides": f"from sides_of('chosen', {literal(side)}, {literal(a)})"}
    steps["paired"], probabilities = "from wilcoxon_of('sides')", ""
    if rope is not None:
        within = literal(parameters.check_rope(rope))
        steps["paired"] = _WILCOXON_WITH_ROPE.format(within)
        probabilities = f",\n    p_better, p_equal, p_worse, {within} as rope"
    steps["tested"] = (
        f"select\n    study, statistic, measure, epsilon, {keys},\n"
        f"    {literal(a)} as a, {literal(b)} as b,\n"
        "    datasets, wins, ties, losses, rank_sum_a, rank_sum_b, t, z, p_value, is_exact,\n"
        f"    {literal(alpha)} as alpha,\n"
        "    verdict_of(case when p_value <= alpha then z end) as verdict, "
        f"difference{probabilities}\n"
        "from paired"
    )
    order = f"{selection.method_order()},\n    {selection.comparison_order()}"
    rows = query_scores(selection, steps, f"from tested\norder by {order}")
    if any(row["datasets"] == 1 for row in rows.records):
        rows.notes.append(ONE_DATASET_NOTE)
    return rows


def compare_all_pairs(
    connection: DuckDBPyConnection, options: ScoreFilter, alpha: float
) -> SelectedRows:
    """One row per ordered pair of methods, the best mean first, with Wilcoxon's test."""
    alpha = check_alpha(alpha)
    selection = make_selection(connection, options)
    final = (
        f"select *, {literal(alpha)} as alpha\nfrom pairs\n"
        f"order by {selection.comparison_order()},\n"
        "    case when higher_is_better then -mean else mean end,\n"
        f"    {selection.method_order()}, rival"
    )
    rows = query_scores(selection, {"pairs": "from pair_matrix_of('chosen')"}, final)
    if len(selection.rivals) < 2:
        rows.notes = ["A matrix needs two methods."]
    return rows


def rank_tables(records: list[Record]) -> Iterator[Table]:
    """A ranking for each comparison, or one grid per learner if there are several statistics."""
    has_letters = len(distinct(records, "method")) <= len(ascii_uppercase)
    if len(group_by(records, *labels.STATISTIC_KEY)) > 1 and has_letters:
        return map(_rank_grid, group_by(records, "criterion"))
    return map(_ranking, group_by(records, "criterion", *labels.STATISTIC_KEY))


def first_ranking_tables(records: list[Record]) -> Iterator[Table]:
    """One ranking of samplers for a newcomer: on RunStab and error, or on error alone."""
    first = records[0]
    columns = [text("sampler", "method"), number("rank on error", "average_rank", ".2f")]
    legend = [
        "A sampler chooses which rows to label. On each dataset the samplers are ranked, 1 being "
        "best, and the table shows each one's average rank."
    ]
    if first["statistic"] == "runstab":
        columns[1:] = [
            number("rank on RunStab", "average_rank", ".2f"),
            number("rank on error", "error_rank", ".2f"),
        ]
        legend.append(
            "RunStab is how alike a sampler's trees are when it starts again from other labelled "
            "rows: the share of held-out rows that two such trees put under the same rule."
        )
    datasets = counted(first["datasets"], "dataset")
    title = f"The samplers on {datasets}, with the learner {first['criterion']}"
    yield Table.of(columns, sorted(records, key=lambda row: row["average_rank"]), title, legend)


def compare_tables(records: list[Record]) -> Iterator[Table]:
    """A table for each learner under which two methods are compared, or for each sampler."""
    a, b = records[0]["a"], records[0]["b"]

    def winner(row: Record) -> object:
        return {"win": a, "loss": b, "none": "neither"}[row["verdict"]]

    columns = [
        _STATISTIC,
        number("gain", "difference", labels.gain_text),
        _DATASETS_COUNT,
        *map(number, ("wins", "ties", "losses")),
        number("T", "t", ".10g"),
        _P_VALUE,
        text("significantly better", winner, bold_if=lambda row: row["verdict"] != "none"),
    ]
    probabilities = [
        _STATISTIC,
        number(f"{a} better", "p_better", ".3f"),
        number("practically equal", "p_equal", ".3f"),
        number(f"{b} better", "p_worse", ".3f"),
    ]
    for group in group_by(records, "criterion", "method"):
        first = group[0]
        scope = ", ".join(filter(None, [labels.scope_name(first), first["method"]]))
        legend = (
            f"A win, or a mean gain above 0, means that {a} is better. Wilcoxon's "
            f"signed-rank test, two-sided, at {labels.alpha_text(first['alpha'])}."
        )
        label = labels.table_label("compare", first, first["method"], a, b)
        yield Table.of(columns, group, f"{a} against {b} ({scope})", [legend], label)
        if "rope" in first:
            legend = (
                f"Differences within {first['rope']:g} count as none. The Bayesian signed-rank "
                "test: how probable it is that each is the commonest outcome on such datasets."
            )
            title = f"Probabilities for {a} against {b} ({scope})"
            label = labels.table_label("rope", first, first["method"], a, b)
            yield Table.of(probabilities, group, title, [legend], label)


def _beside_runstab(selection: Selection) -> dict[str, str]:
    """Steps that show what a high RunStab can hide: shared rows, and trees that are poor alike."""
    plain = replace(selection, measures=(), epsilon=None, decimals=None)
    return {
        "errors": replace(plain, statistics=["error"]).scores_sql(),
        "shared_rows": replace(plain, statistics=["overlap"]).scores_sql(),
        "beside": statement("beside_runstab"),
    }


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


def _ranking(records: list[Record]) -> Table:
    """The methods of one comparison, the best first."""
    ordered = sorted(records, key=lambda row: row["average_rank"])
    first, name = ordered[0], labels.statistic_name(ordered[0])

    def is_best(row: Record) -> bool:
        return bool(row["average_rank"] == first["average_rank"])

    def beaten(row: Record) -> str:
        return ", ".join(one["method"] for one in ordered if one["method"] in row["better_than"])

    known = {name for row in records for name in row if row[name] is not None}
    columns = [
        text("method", bold_if=is_best),
        number("average rank", "average_rank", ".3f", is_best),
        *([number("adjusted p", "control_p_value", labels.p_text)] if "control" in first else []),
        *(column for column in _BESIDE_RUNSTAB if column.value in known),
        *([text("significantly better than", beaten)] if any(map(beaten, records)) else []),
    ]
    datasets = counted(first["datasets"], "dataset")
    title = f"Ranks on {name} over {datasets} ({labels.scope_name(first)}); 1 is best"
    legend = list(_ranking_legend(first, any(row["better_than"] for row in records)))
    if any(row.get("overlap") for row in records):
        legend.append(labels.OVERLAP_EXPLAINED)
    return Table.of(columns, ordered, title, legend, labels.table_label("ranks", first, name))


def _ranking_legend(record: Record, has_significant_pair: bool) -> Iterator[str]:
    if record["p_value"] is None:
        return
    p = labels.p_phrase(record["p_value"])
    is_rejected = record["p_value"] <= record["alpha"]
    outcome = "the methods differ" if is_rejected else "no significant difference"
    if record["posthoc"] == "wilcoxon":
        yield f"{_test_name(record)}: {outcome} ({p})."
        return
    f = "infinite, as all datasets agree" if record["f"] is None else f"= {record['f']:.2f}"
    yield f"{_test_name(record)}: {outcome}."
    statistics = f"χ² = {record['chi2']:.2f}; Iman and Davenport's F {f}, {p}"
    if record["posthoc"] == "nemenyi":
        statistics += f"; critical difference {record['critical_difference']:.3f}"
    yield statistics
    if is_rejected and not has_significant_pair:
        yield "No single pair can be told apart."


def _rank_grid(records: list[Record]) -> Table:
    """A row for each statistic and a column for each method, which has a letter."""
    letters = dict(zip(distinct(records, "method"), ascii_uppercase, strict=False))
    cells = []
    for group in group_by(records, *labels.STATISTIC_KEY):
        best = min(row["average_rank"] for row in group)
        for row in group:
            beaten = "".join(letters[method] for method in letters if method in row["better_than"])
            shown = {
                "method": f"{letters[row['method']]}: {row['method']}",
                "rank": f"{row['average_rank']:.3f} {beaten}".rstrip(),
                "is_best": row["average_rank"] == best,
            }
            cells.append(row | shown)
    return pivot(
        cells,
        [_STATISTIC],
        text("method", "rank", lambda row: row["is_best"]),
        f"Average ranks ({labels.scope_name(records[0])}); 1 is best",
        list(_rank_grid_legend(records, len(letters))),
        label=labels.table_label("ranks", records[0]),
        margins=[_DATASETS_COUNT, _P_VALUE],
    )


def _rank_grid_legend(records: list[Record], method_count: int) -> Iterator[str]:
    first = records[0]
    yield f"Letters name the methods that it beats significantly: {_test_name(first)}."
    if first["posthoc"] != "wilcoxon":
        yield "p is that of Iman and Davenport's F, a form of Friedman's test."
    if first["posthoc"] != "nemenyi":
        return
    tested = [row for row in records if row["critical_difference"] is not None]
    differences = {
        (len(group), group[0]["datasets"]): group[0]["critical_difference"]
        for group in group_by(tested, *labels.STATISTIC_KEY)
    }
    for (methods, datasets), difference in differences.items():
        fewer = f"{methods} methods and " if methods < method_count else ""
        yield f"The critical difference is {difference:.3f} for {fewer}N = {datasets} datasets."


def _test_name(record: Record) -> str:
    control = f" against {record['control']}" if "control" in record else ""
    return f"{_TEST_NAMES[record['posthoc']]}{control}, at {labels.alpha_text(record['alpha'])}"
