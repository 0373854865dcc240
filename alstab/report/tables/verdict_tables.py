"""Verdicts like the poster's table, rejection rates, and the published claims."""

from collections.abc import Callable, Iterator

from alstab.report.layout import (
    Cell,
    Record,
    Table,
    chances,
    distinct,
    fitted,
    gain,
    grouped,
    label_of,
    level_name,
    metric_name,
    number,
    p_text,
    place_name,
)
from alstab.report.names import significant_of

_POSTER_TESTS = ["5x2cv-t", "10-fold-t"]
_ALL_TESTS = ["5x2cv-t", "5x2cv-f", "nadeau-bengio", "10-fold-t"]
_SIGNS = {"win": "+", "loss": "-", "none": ""}
_PLACE = ("dataset", "method", "test")
_MOST_IN_DETAIL = 30


def verdict_tables(records: list[Record]) -> Iterator[Table]:
    """The grid of signs, the sizes of the differences, and each test's counts."""
    groups = grouped(records, "criterion", "split")
    for group in groups:
        first = group[0]
        subject = f"{first['baseline']} on {metric_name(first['metric'])}"
        if len(groups) > 1:
            subject += f" ({first['criterion']}, split {first['split']})"
        yield from _signs(group, subject)
        if len(group) <= _MOST_IN_DETAIL:
            yield _details(group, subject)
        else:
            yield from _gains(group, subject)
        if "rope" in first:
            yield _chances(group, subject)
        yield _counts(group, subject)


def _grid(
    records: list[Record], cell: Callable[[list[Record]], Cell], title: str, legend: str
) -> Iterator[Table]:
    """A cell for the tests of each dataset and method."""
    methods = distinct(records, "method")
    body = []
    for rows in grouped(records, "dataset"):
        cells = {tests[0]["method"]: cell(tests) for tests in grouped(rows, "method")}
        body.append([Cell(rows[0]["dataset"]), *(cells.get(m, Cell("n/a")) for m in methods)])
    return fitted(["dataset", *methods], body, title, [legend])


def _signs(records: list[Record], subject: str) -> Iterator[Table]:
    first, tests = records[0], distinct(records, "test")
    level = level_name(first["alpha"])
    if first["correction"] != "none":
        level += f", with {first['correction'].capitalize()}'s correction over each test's results"
    shown = _POSTER_TESTS if tests == _ALL_TESTS else tests

    def cell(rows: list[Record]) -> Cell:
        signs = {r["test"]: "?" if r["statistic"] is None else _SIGNS[r["verdict"]] for r in rows}
        return Cell("/".join(signs.get(test, ".") or " " for test in shown))

    legend = f"Significantly better (+) or worse (-) than {first['baseline']} at {level}."
    if shown[1:]:
        legend += " Each side of / is one test, and is blank if it finds no difference."
    if any(row["statistic"] is None for row in records):
        legend += " An undefined statistic is marked ?."
    if any({*shown} - {*distinct(rows, "test")} for rows in grouped(records, "dataset", "method")):
        legend += " A dot marks a test that could not be made."
    return _grid(records, cell, f"Against {subject}, by {' / '.join(shown)}", legend)


def _gains(records: list[Record], subject: str) -> Iterator[Table]:
    test = records[0]["test"]
    return _grid(
        [row for row in records if row["test"] == test],
        lambda rows: gain(rows[0]["difference"])._replace(is_bold=rows[0]["verdict"] != "none"),
        f"Mean gain over {subject}",
        f"Over the folds of {test}. Positive is better, and bold is significant.",
    )


def _details(records: list[Record], subject: str) -> Table:
    body = [
        [
            *(Cell(row[name]) for name in _PLACE),
            gain(row["difference"]),
            Cell("undefined", True) if row["statistic"] is None else number(row["statistic"], 3),
            Cell(p_text(row["adjusted_p_value"]), True),
            Cell(row["verdict"]),
        ]
        for row in records
    ]
    p = "p" if records[0]["correction"] == "none" else "adjusted p"
    header = [*_PLACE, "gain", "statistic", p, "verdict"]
    legend = ["The gain is the mean over the folds. Positive is better."]
    return Table(header, body, f"The tests against {subject}", legend)


def _chances(records: list[Record], subject: str) -> Table:
    """From each pair's first test, since tests on the same folds share their probabilities."""
    firsts = [rows[0] for rows in grouped(records, "dataset", "method")]
    return Table(
        [*_PLACE[:2], "folds of", "gain", "better", "practically equal", "worse"],
        [[*(Cell(r[name]) for name in _PLACE), gain(r["difference"]), *chances(r)] for r in firsts],
        f"Probabilities against {subject}",
        [f"Differences within {records[0]['rope']:g} count as none (Bayesian correlated t)."],
    )


def _counts(records: list[Record], subject: str) -> Table:
    tests = distinct(records, "test")
    body = []
    for rows in grouped(records, "method"):
        counts = {row["test"]: f"+{row['method_wins']} -{row['method_losses']}" for row in rows}
        body.append([Cell(rows[0]["method"]), *(Cell(counts.get(t, "n/a"), True) for t in tests)])
    totals = [Cell(significant_of(rows[0]), True, True) for rows in grouped(records, "test")]
    body.append([Cell("significant", is_bold=True), *totals])
    return Table(["method", *tests], body, f"Significant wins and losses against {subject}")


def rejection_tables(records: list[Record]) -> Iterator[Table]:
    """A row for each advantage, and a column for each test."""
    first = records[0]
    body = [
        [
            Cell(f"{rows[0]['advantage']:g}", True),
            *(
                Cell("{rate:.3f} ({rate_low:.3f}-{rate_high:.3f})".format(**row).replace("0.", "."))
                for row in rows
            ),
        ]
        for rows in grouped(records, "advantage")
    ]
    return fitted(
        ["advantage", *distinct(records, "test")],
        body,
        f"Rejection rates at {level_name(first['alpha'])} in {first['trials']:,} trials "
        f"({place_name(first)})",
        [
            "With no advantage the two learners are equally good, so the rate is the Type I error. "
            "With one it is the power. In brackets: Wilson's 95% interval."
        ],
        label=label_of("rejections", first),
    )


def claim_tables(records: list[Record]) -> Iterator[Table]:
    """The claims, with their rules below."""
    has_splits = any(row["splits"] > 1 for row in records)
    body = [
        [
            *(Cell(row[name] or "") for name in ("claim", "statement", "published", "ours")),
            Cell(row["verdict"], is_bold=row["verdict"] == "not reproduced"),
            *(
                [Cell(f"{row['held_in']} of {row['splits']}" if row["splits"] > 1 else "")]
                if has_splits
                else []
            ),
        ]
        for row in records
    ]
    yield Table(
        ["claim", "statement", "published", "ours", "verdict", *(["splits"] if has_splits else [])],
        body,
        "The claims of Dwyer & Holte (ECML 2007), and of Banfield et al.'s poster on ensembles",
        ["The verdict pools all splits. The last column counts those in which it holds alone."]
        * has_splits,
        label="claims",
    )
    rules = [[Cell(row["claim"]), Cell(row["rule"])] for row in records]
    yield Table(["claim", "rule"], rules, "When a claim counts as reproduced")
