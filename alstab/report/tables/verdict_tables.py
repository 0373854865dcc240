"""Verdicts like the poster's table, rejection rates, and the published claims."""

from collections import Counter
from collections.abc import Iterator

from alstab.report.layout import (
    Cell,
    Record,
    Table,
    distinct,
    fitted,
    grouped,
    number,
    p_text,
    place_name,
)

_POSTER_TESTS = ["10-fold-t", "5x2cv-t"]
_ALL_TESTS = [*_POSTER_TESTS, "5x2cv-f", "nadeau-bengio"]
_SIGNS = {"win": "+", "loss": "-", "none": ""}
_MOST_IN_DETAIL = 30


def verdict_tables(records: list[Record]) -> Iterator[Table]:
    """The grid of signs, the figures behind it if they are few, and each test's counts."""
    first, tests = records[0], distinct(records, "test")
    level = f"alpha {first['alpha']:g}"
    if first["correction"] != "none":
        level += f", with {first['correction'].capitalize()}'s correction over each test's results"
    shown = _POSTER_TESTS if tests == _ALL_TESTS else tests
    methods = distinct(records, "method")
    signs = {
        (row["dataset"], row["method"], row["test"]): (
            "?" if row["statistic"] is None else _SIGNS[row["verdict"]]
        )
        for row in records
    }
    tested = {key[:2] for key in signs}

    def cell(dataset: str, method: str) -> Cell:
        if (dataset, method) not in tested:
            return Cell("n/a")
        return Cell("/".join(signs.get((dataset, method, test)) or " " for test in shown))

    yield from fitted(
        ["dataset", *methods],
        [[Cell(name), *(cell(name, m) for m in methods)] for name in distinct(records, "dataset")],
        f"Against {first['baseline']}, by {' / '.join(shown)}",
        [
            f"Significantly better (+) or worse (-) than {first['baseline']} at {level}."
            + " An undefined statistic is marked ?." * ("?" in signs.values())
        ],
    )
    if len(records) <= _MOST_IN_DETAIL:
        yield _details(records)
    yield _counts(records, methods, tests)


def _details(records: list[Record]) -> Table:
    body = [
        [
            *(Cell(row[name]) for name in ("dataset", "method", "test")),
            Cell(f"{row['difference']:+.4f}", True),
            Cell("undefined", True) if row["statistic"] is None else number(row["statistic"], 3),
            Cell(p_text(row["adjusted_p_value"]), True),
            Cell(row["verdict"]),
        ]
        for row in records
    ]
    p = "p" if records[0]["correction"] == "none" else "adjusted p"
    header = ["dataset", "method", "test", "lead", "statistic", p, "verdict"]
    return Table(header, body, "The tests", ["The lead is the mean gain over the baseline."])


def _counts(records: list[Record], methods: list[str], tests: list[str]) -> Table:
    by_method = Counter((row["method"], row["test"], row["verdict"]) for row in records)
    body = [
        [
            Cell(method),
            *(
                Cell(f"+{by_method[method, test, 'win']} -{by_method[method, test, 'loss']}", True)
                for test in tests
            ),
        ]
        for method in methods
    ]
    totals = [
        Cell(f"{sum(row['verdict'] != 'none' for row in rows)} of {len(rows)}", True, True)
        for rows in grouped(records, "test")
    ]
    body.append([Cell("significant", is_bold=True), *totals])
    return Table(["method", *tests], body, "Significant wins and losses under each test")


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
        f"Rejection rates at alpha {first['alpha']:g} in {first['trials']:,} trials "
        f"({place_name(first)})",
        [
            "With no advantage the two learners are equally good, so the rate is the Type I error. "
            "With one it is the power. In brackets: Wilson's 95% interval."
        ],
    )


def claim_tables(records: list[Record]) -> Iterator[Table]:
    """The claims, with their rules below."""
    body = [
        [
            *(Cell(row[name] or "") for name in ("claim", "statement", "published", "ours")),
            Cell(row["verdict"], is_bold=row["verdict"] == "not reproduced"),
        ]
        for row in records
    ]
    yield Table(
        ["claim", "statement", "published", "ours", "verdict"],
        body,
        "The claims of Dwyer & Holte (ECML 2007), and of Banfield et al.'s poster on ensembles",
    )
    rules = [[Cell(row["claim"]), Cell(row["rule"])] for row in records]
    yield Table(["claim", "rule"], rules, "When a claim counts as reproduced")
