"""The rows of `query ranks` and `query compare`, laid out like the paper's Tables 2 and 3."""

from collections.abc import Iterator
from string import ascii_uppercase

from alstab.report.layout import Table, distinct, grouped, number, pivot, text
from alstab.report.names import (
    STATISTIC_KEY,
    alpha_text,
    gain_text,
    p_phrase,
    p_text,
    scope_name,
    statistic_name,
    table_label,
)
from alstab.text import counted
from alstab.warehouse.rows import Record

_TEST_NAMES = {
    "nemenyi": "Friedman, then Nemenyi",
    "wilcoxon-holm": "Friedman, then Wilcoxon with Holm's correction",
    "holm": "Friedman, then Holm",
    "wilcoxon": "Wilcoxon",
}
_STATISTIC = text("statistic", statistic_name)
_DATASETS_COUNT = number("N", "datasets")
_P_VALUE = number("p", "p_value", p_text)


def rank_tables(records: list[Record]) -> Iterator[Table]:
    """A ranking for each comparison, or one grid per learner if there are several statistics."""
    has_letters = len(distinct(records, "method")) <= len(ascii_uppercase)
    if len(grouped(records, *STATISTIC_KEY)) > 1 and has_letters:
        yield from map(_rank_grid, grouped(records, "criterion"))
    else:
        yield from map(_ranking, grouped(records, "criterion", *STATISTIC_KEY))


def _ranking(records: list[Record]) -> Table:
    """The methods of one comparison, the best first."""
    ordered = sorted(records, key=lambda row: row["average_rank"])
    first = ordered[0]

    def is_best(row: Record) -> bool:
        return bool(row["average_rank"] == first["average_rank"])

    def beaten(row: Record) -> str:
        return ", ".join(one["method"] for one in ordered if one["method"] in row["better_than"])

    columns = [
        text("method", bold_if=is_best),
        number("average rank", "average_rank", ".3f", is_best),
        *([number("adjusted p", "control_p_value", p_text)] if "control" in first else []),
        text("significantly better than", beaten),
    ]
    return Table.of(
        columns,
        ordered,
        f"Ranks on {statistic_name(first)} over {counted(first['datasets'], 'dataset')} "
        f"({scope_name(first)}); 1 is best",
        list(_ranking_legend(first, any(row["better_than"] for row in records))),
        table_label("ranks", first, statistic_name(first)),
    )


def _ranking_legend(record: Record, has_significant_pair: bool) -> Iterator[str]:
    if record["p_value"] is None:
        return
    p = p_phrase(record["p_value"])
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
    for group in grouped(records, *STATISTIC_KEY):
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
        f"Average ranks ({scope_name(records[0])}); 1 is best",
        list(_rank_grid_legend(records, len(letters))),
        label=table_label("ranks", records[0]),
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
        for group in grouped(tested, *STATISTIC_KEY)
    }
    for (methods, datasets), difference in differences.items():
        fewer = f"{methods} methods and " if methods < method_count else ""
        yield f"The critical difference is {difference:.3f} for {fewer}N = {datasets} datasets."


def _test_name(record: Record) -> str:
    control = f" against {record['control']}" if "control" in record else ""
    return f"{_TEST_NAMES[record['posthoc']]}{control}, at {alpha_text(record['alpha'])}"


def compare_tables(records: list[Record]) -> Iterator[Table]:
    """A table for each learner under which two methods are compared, or for each sampler."""
    a, b = records[0]["a"], records[0]["b"]
    winners = {"win": a, "loss": b, "none": "neither"}
    columns = [
        _STATISTIC,
        number("gain", "difference", gain_text),
        _DATASETS_COUNT,
        *map(number, ("wins", "ties", "losses")),
        number("T", "t", ".10g"),
        _P_VALUE,
        text(
            "significantly better",
            lambda row: winners[row["verdict"]],
            bold_if=lambda row: row["verdict"] != "none",
        ),
    ]
    probabilities = [
        _STATISTIC,
        number(f"{a} better", "p_better", ".3f"),
        number("practically equal", "p_equal", ".3f"),
        number(f"{b} better", "p_worse", ".3f"),
    ]
    for group in grouped(records, "criterion", "method"):
        first = group[0]
        scope = ", ".join(filter(None, [scope_name(first), first["method"]]))
        legend = (
            f"The mean gain, wins and losses are {a}'s, over the datasets. Wilcoxon's "
            f"signed-rank test, two-sided, at {alpha_text(first['alpha'])}."
        )
        label = table_label("compare", first, first["method"], a, b)
        yield Table.of(columns, group, f"{a} against {b} ({scope})", [legend], label)
        if "rope" in first:
            legend = (
                f"Differences within {first['rope']:g} count as none. The Bayesian signed-rank "
                "test: how probable it is that each is the commonest outcome on such datasets."
            )
            title = f"Probabilities for {a} against {b} ({scope})"
            label = table_label("rope", first, first["method"], a, b)
            yield Table.of(probabilities, group, title, [legend], label)
