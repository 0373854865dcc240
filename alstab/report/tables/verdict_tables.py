"""The rows of `query verdicts`, laid out like the poster's table, and of `query rejections`."""

from collections.abc import Iterator

from alstab.report.layout import Table, distinct, grouped, number, pivot, text
from alstab.report.names import (
    alpha_text,
    gain_text,
    metric_name,
    p_text,
    scope_name,
    significant_count,
    table_label,
)
from alstab.warehouse.rows import Record

_POSTER_TESTS = ["5x2cv-t", "10-fold-t"]
_ALL_TESTS = ["5x2cv-t", "5x2cv-f", "nadeau-bengio", "10-fold-t"]
_SIGNS = {"win": "+", "loss": "-", "none": " "}
_MOST_IN_DETAIL = 30
_GAIN = number("gain", "difference", gain_text)


def verdict_tables(records: list[Record]) -> Iterator[Table]:
    """The grid of signs, the sizes of the differences, and each test's counts."""
    groups = grouped(records, "criterion", "split")
    for group in groups:
        first = group[0]
        subject = f"{first['baseline']} on {metric_name(first['metric'])}"
        if len(groups) > 1:
            subject += f" ({first['criterion']}, split {first['split']})"
        yield _sign_grid(group, subject)
        yield (_test_table if len(group) <= _MOST_IN_DETAIL else _gain_grid)(group, subject)
        if "rope" in first:
            yield _probability_table(group, subject)
        yield _count_grid(group, subject)


def _sign_grid(records: list[Record], subject: str) -> Table:
    first, tests = records[0], distinct(records, "test")
    shown = _POSTER_TESTS if tests == _ALL_TESTS else tests
    pairs, cells = grouped(records, "dataset", "method"), []
    for rows in pairs:
        signs = {r["test"]: "?" if r["statistic"] is None else _SIGNS[r["verdict"]] for r in rows}
        cells.append(rows[0] | {"signs": "/".join(signs.get(test, ".") for test in shown)})
    level = alpha_text(first["alpha"])
    if first["correction"] != "none":
        level += f", with {first['correction'].capitalize()}'s correction over each test's results"
    legend = f"Significantly better (+) or worse (-) than {first['baseline']} at {level}."
    if len(shown) > 1:
        legend += " Each side of / is one test, and is blank if it finds no difference."
    if any(row["statistic"] is None for row in records):
        legend += " An undefined statistic is marked ?."
    if any({*shown} - {*distinct(rows, "test")} for rows in pairs):
        legend += " A dot marks a test that could not be made."
    title = f"Against {subject}, by {' / '.join(shown)}"
    return pivot(cells, [text("dataset")], text("method", "signs"), title, [legend], missing="n/a")


def _gain_grid(records: list[Record], subject: str) -> Table:
    test = records[0]["test"]
    return pivot(
        [row for row in records if row["test"] == test],
        [text("dataset")],
        number("method", "difference", gain_text, lambda row: row["verdict"] != "none"),
        f"Mean gain over {subject}",
        [f"Over the folds of {test}. Positive is better, and bold is significant."],
        missing="n/a",
    )


def _test_table(records: list[Record], subject: str) -> Table:
    def statistic(row: Record) -> str:
        return "undefined" if row["statistic"] is None else f"{row['statistic']:.3f}"

    p = "p" if records[0]["correction"] == "none" else "adjusted p"
    columns = [
        *map(text, ("dataset", "method", "test")),
        _GAIN,
        number("statistic", statistic),
        number(p, "adjusted_p_value", p_text),
        text("verdict"),
    ]
    legend = ["The gain is the mean over the folds. Positive is better."]
    return Table.of(columns, records, f"The tests against {subject}", legend)


def _probability_table(records: list[Record], subject: str) -> Table:
    columns = [
        text("dataset"),
        text("method"),
        text("folds of", "test"),
        _GAIN,
        number("better", "p_better", ".3f"),
        number("practically equal", "p_equal", ".3f"),
        number("worse", "p_worse", ".3f"),
    ]
    # Tests on the same folds share their probabilities, so the first stands for them all.
    firsts = [rows[0] for rows in grouped(records, "dataset", "method")]
    legend = [f"Differences within {records[0]['rope']:g} count as none (Bayesian correlated t)."]
    return Table.of(columns, firsts, f"Probabilities against {subject}", legend)


def _count_grid(records: list[Record], subject: str) -> Table:
    return pivot(
        records,
        [text("method")],
        number("test", "+{method_wins} -{method_losses}".format_map),
        f"Significant wins and losses against {subject}",
        footer=number("significant", significant_count, bold_if=lambda _: True),
        missing="n/a",
    )


def rejection_tables(records: list[Record]) -> Iterator[Table]:
    """One grid, with a row for each advantage and a column for each test."""

    def rate(row: Record) -> str:
        return "{rate:.3f} ({rate_low:.3f}-{rate_high:.3f})".format_map(row).replace("0.", ".")

    first = records[0]
    legend = (
        "With no advantage the two learners are equally good, so the rate is the Type I error. "
        "With one it is the power. In brackets: Wilson's 95% interval."
    )
    yield pivot(
        records,
        [number("advantage", format="g")],
        text("test", rate),
        f"Rejection rates at {alpha_text(first['alpha'])} in {first['trials']:,} trials "
        f"({scope_name(first)})",
        [legend],
        label=table_label("rejections", first),
    )
