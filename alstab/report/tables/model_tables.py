"""A model's rules, their evaluation and their changes, laid out for a reader."""

import math
from collections.abc import Callable, Iterator

from alstab.errors import listing
from alstab.report.layout import Cell, Record, Table, grouped, number, percent
from alstab.report.model_words import title
from alstab.report.shares import told_apart
from alstab.text import counted

_MOST_RULES = 40
_FIGURES = {
    "Recall": "recall",
    "Precision": "precision",
    "Error": "error",
    "Error of the commonest class": "majority_error",
    "Balanced error": "balanced_error",
}


def rule_tables(rules: list[Record], model: Record) -> Iterator[Table]:
    slight = [rule["rule"] for rule in rules if rule["row_count"] <= 1 < len(rules)]
    shown, rest = _main(
        [rule for rule in rules if rule["row_count"] > 1] or rules, lambda rule: False
    )
    if 0 < len(slight) < len(rules):
        rest.append(f"Not shown, since they rest on one row or none: rule {listing(slight)}.")
    body = [
        [
            *_named(rule),
            _count(rule["row_count"]),
            percent(rule["accuracy"]) if rule["tested"] else Cell("untested", True),
            Cell(_interval(rule), True),
            percent(rule["recurrence"]),
            Cell(rule["when"]),
        ]
        for rule in shown
    ]
    yield Table(
        ["Rule", "Class", "Rows", "Right", "Range", "Recurs", "When"],
        body,
        f"{title(model)}: {counted(len(rules), 'rule')} for {model['target']}, from "
        f"{counted(model['row_count'], 'row')}",
        [
            "Right: how often the rule should be right on new rows, by cross-validation, with a "
            "95% range. Recurs: how often other samples of the rows give the same rule.",
            *rest,
        ],
    )


def evaluation_tables(rules: list[Record], then: Record, now: Record) -> Iterator[Table]:
    figures = [
        [Cell(label), *(Cell(text, True) for text in told_apart(then[name], now[name], decimals=1))]
        for label, name in _FIGURES.items()
    ]
    rows = [Cell("Rows"), _count(then["row_count"]), _count(now["row_count"])]
    of = f"{then['target']} = {then['positive']}" if then["positive"] else "the classes, on average"
    yield Table(
        ["", "Then", "Now"],
        [rows, *figures],
        f"{title(then)} on {now['source']}",
        [f"Then: in fitting, on rows that it never saw. Recall and precision are of {of}."],
    )
    shown, rest = _main(rules, lambda rule: rule["verdict"] == "weaker")
    body = []
    for rule in shown:
        before, after = told_apart(rule["right_then"], rule["right_now"])
        body.append(
            [
                *_named(rule),
                _right_of(before, rule["rows_then"]),
                _right_of(after, rule["rows_now"]),
                Cell(rule["verdict"], is_bold=rule["verdict"] == "weaker"),
                Cell(rule["when"]),
            ]
        )
    header = ["Rule", "Class", "Right then", "Right now", "Verdict", "When"]
    yield Table(header, body, "Its rules", rest)


def change_tables(rules: list[Record], model: Record) -> Iterator[Table]:
    shown, rest = _main(rules, lambda rule: rule["change"] != "kept")
    body = [
        [
            *_named(rule),
            Cell(rule["change"], is_bold=rule["change"] != "kept"),
            Cell(rule["when"]),
        ]
        for rule in sorted(shown, key=lambda rule: rule["change"] == "kept")
    ]
    yield Table(["Rule", "Class", "Change", "When"], body, f"The rules of {title(model)}", rest)


def _main(rules: list[Record], is_news: Callable[[Record], bool]) -> tuple[list[Record], list[str]]:
    """A large tree shows the first rules of each class, news first, and a line on the others."""
    if len(rules) <= _MOST_RULES:
        return rules, []
    classes = grouped(rules, "class")
    each = max(_MOST_RULES // len(classes), 1)
    shown = [rule for own in classes for rule in sorted(own, key=lambda r: not is_news(r))[:each]]
    return shown, [
        f"There are {len(rules) - len(shown):,} more rules. --format csv lists them all."
    ]


def _named(rule: Record) -> list[Cell]:
    return [number(rule["rule"]), Cell(rule["class"])]


def _count(count: int) -> Cell:
    return Cell(f"{count:,}", True)


def _right_of(share: str, rows: int) -> Cell:
    return Cell(f"{share} of {rows:,}" if rows else "no rows", True)


def _interval(rule: Record) -> str:
    if not rule["tested"]:
        return ""
    return f"{math.floor(100 * rule['accuracy_low'])}-{math.ceil(100 * rule['accuracy_high'])}%"
