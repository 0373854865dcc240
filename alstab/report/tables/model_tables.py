"""A model's rules, their evaluation and their changes, laid out for a reader."""

import math
from collections.abc import Callable, Iterator

from alstab.errors import listing
from alstab.models.findings import equation, is_fair, name_of, subject, title
from alstab.models.queries import decision_of, is_risk_model
from alstab.report.layout import Cell, Record, Table, grouped, number, percent
from alstab.shares import share, told_apart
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
    slight = [rule["rule"] for rule in rules if rule["row_count"] <= 1]
    shown, rest = _main([one for one in rules if one["row_count"] > 1] or rules, lambda _: False)
    if 0 < len(slight) < len(rules):
        rest.append(f"Not shown, since they rest on one row or none: rule {listing(slight)}.")
    header, cells = ["Class", "Rows", "Right", "Range"], _by_class
    legend = (
        "Right: how often the rule should be right on new rows, by cross-validation, with a 95% "
        "range."
    )
    if is_risk_model(model):
        header, cells = ["Flag", "Rows", "Risk", "Range", "Lift"], _by_risk
        legend = (
            f"Risk: the share of {subject(model)}, with a 95% range. Lift: that, as a multiple of "
            "the share among all rows."
        )
    if is_risk_model(model) and not model["tested"]:
        legend = f"Risk: the share of {subject(model)} among the chosen rows, and not in the table."
    yield Table(
        ["Rule", *header, "Recurs", "When"],
        [
            [number(one["rule"]), *cells(one), percent(one["recurrence"]), Cell(one["when"])]
            for one in shown
        ],
        f"{title(model)}: {counted(len(rules), 'rule')} for {model['target']}, from "
        f"{counted(model['row_count'], 'row')}",
        [f"{legend} Recurs: how often other samples of the rows give the same rule.", *rest],
    )


def _by_class(rule: Record) -> list[Cell]:
    right = percent(rule["accuracy"]) if rule["tested"] else Cell("untested", True)
    return [Cell(rule["class"]), _count(rule["row_count"]), right, _interval(rule, "accuracy")]


def _by_risk(rule: Record) -> list[Cell]:
    flag = Cell("yes" if rule["flagged"] else "no", is_bold=rule["flagged"])
    risk = Cell(share(rule["risk"]), True)
    return [flag, _count(rule["row_count"]), risk, _interval(rule, "risk"), number(rule["lift"], 1)]


def cutoff_tables(cutoffs: list[Record]) -> Iterator[Table]:
    step = math.ceil(len(cutoffs) / _MOST_RULES)
    body = [
        [
            *(percent(cut[name], 1) for name in ("risk", "flagged", "recall", "precision")),
            number(cut["lift"], 1),
            Cell("the model cuts here" if cut["chosen"] else ""),
        ]
        for place, cut in enumerate(cutoffs)
        if place % step == 0 or cut["chosen"]
    ]
    legend = [
        "Each line flags the rules with that risk or more. On rows that the tree never saw, that "
        "is this share of the rows (Flagged) and of the cases (Recall). Precision: the share of "
        "the flagged rows that are cases.",
        *(["--format csv lists every place."] if step > 1 else []),
    ]
    header = ["Risk", "Flagged", "Recall", "Precision", "Lift", ""]
    yield Table(header, body, f"Where to cut {title(cutoffs[0])}", legend)


def class_tables(classes: list[Record]) -> Iterator[Table]:
    body = [
        [
            Cell(one["class"]),
            _count(one["row_count"]),
            *(percent(one[name]) for name in ("recall", "precision")),
            Cell(f"{one['taken_for']} ({share(one['taken_share'])})" if one["taken_for"] else ""),
        ]
        for one in classes
    ]
    header = ["Class", "Rows", "Recall", "Precision", "Most often taken for"]
    yield Table(header, body, f"The classes of {title(classes[0])}, on rows that it never saw")


def history_tables(_: list[Record], then: Record, evaluations: list[Record]) -> Iterator[Table]:
    """A line for each evaluation, with the figures from fitting first."""
    names = {"Cases": "positive_share"} if then["positive"] else {}
    names |= {"Recall": "recall", "Precision": "precision", "Error": "error"}

    def line(name: str, one: Record, rows: int, *verdicts: Cell) -> list[Cell]:
        shares = (percent(one[figure], 1) for figure in names.values())
        auc = [number(one["auc"], 2)] if then["auc"] else []
        return [Cell(name), number(one["version"]), _count(rows), *shares, *auc, *verdicts]

    body = [line("in fitting", then, then["tested"], Cell(""), Cell(""))]
    for one in evaluations[-_MOST_RULES:]:
        verdict = Cell(
            one["verdict"] if is_fair(one) else "training rows", is_bold=one["verdict"] == "weaker"
        )
        body.append(
            line(name_of(one), one, one["row_count"], verdict, Cell(listing(one["weaker"])))
        )
    header = [
        "Rows of",
        "Version",
        "Rows",
        *names,
        *["AUC"] * bool(then["auc"]),
        "Model",
        "Weaker rules",
    ]
    shown = f"These are the last {_MOST_RULES} of {len(evaluations):,}. " * (
        len(evaluations) > _MOST_RULES
    )
    yield Table(
        header,
        body,
        f"The checks of {then['model']}",
        [f"{shown}--format csv lists every rule in each."],
    )


def evaluation_tables(
    rules: list[Record], then: Record, evaluations: list[Record]
) -> Iterator[Table]:
    """The rules are shown for the last evaluation alone."""
    now, figure = evaluations[-1], "risk" if decision_of(then) else "right"
    rules = [rule for rule in rules if rule["period"] == now["period"]]
    figures = [
        [Cell(label), *(Cell(text, True) for text in told_apart(then[name], now[name], decimals=1))]
        for label, name in _FIGURES.items()
    ]
    rows = [Cell("Rows"), _count(then["row_count"]), _count(now["row_count"])]
    of = equation(then) if then["positive"] else "the classes, on average"
    whole = Table(
        ["", "Then", "Now"],
        [rows, *figures],
        f"{title(then)} on {now['source']}: {now['verdict']}",
        [f"Then: in fitting, on rows that it never saw. Recall and precision are of {of}."],
    )
    yield from history_tables(rules, then, evaluations) if evaluations[1:] else [whole]
    shown, rest = _main(rules, lambda rule: rule["verdict"] == "weaker")
    body = []
    for rule in shown:
        before, after = told_apart(rule[f"{figure}_then"], rule[f"{figure}_now"])
        body.append(
            [
                *_named(rule),
                _right_of(before, rule["rows_then"]),
                _right_of(after, rule["rows_now"]),
                Cell(rule["verdict"], is_bold=rule["verdict"] == "weaker"),
                Cell(rule["when"]),
            ]
        )
    header = ["Rule", "Class", f"{figure.title()} then", f"{figure.title()} now", "Verdict", "When"]
    if figure == "risk":
        rest.append(
            "A flagged rule is weaker if its risk falls, and any other if it rises too far."
        )
    if then["group_column"] or then["time_column"]:
        rest.append("Then: in fitting, where rows of one group or period count for less.")
    yield Table(
        header, body, f"Its rules in {now['period']}" if now["period"] else "Its rules", rest
    )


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


def _interval(rule: Record, figure: str) -> Cell:
    low, high = rule[f"{figure}_low"], rule[f"{figure}_high"]
    return Cell("" if low is None else f"{math.floor(100 * low)}-{math.ceil(100 * high)}%", True)
