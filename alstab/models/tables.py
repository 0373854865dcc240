"""A model's rules, their evaluation and their changes, laid out for a reader.

`model` is a row of the view `models`, which holds the estimates from fitting.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest

from alstab.errors import listing
from alstab.models.findings import OFTEN, SELDOM, is_out_of_sample, name_of, subject, title
from alstab.models.queries import decision_of, is_risk_model
from alstab.queries.labels import outcome_text
from alstab.queries.rules import driver_tables
from alstab.storage.sql import Record
from alstab.tables import Table, TableColumn, group_by, number, percent, text
from alstab.text import counted, percent_text, share, told_apart

_MOST_ROWS, _MOST_AT_FIRST, _MOST_DRIVERS = 40, 14, 8
_RECURS_EXPLAINED = (
    "Recurs: how often another sample of this size should give the same rule; ? marks those that "
    "seldom would."
)
_EVALUATED_METRICS = {
    "Recall": "recall",
    "Precision": "precision",
    "Error": "error",
    "Error of the commonest class": "majority_error",
    "Balanced error": "balanced_error",
}
_RULE, _CLASS, _WHEN = number("Rule", "rule"), text("Class", "class"), text("When", "when")
_ROW_COUNT = number("Rows", "row_count", ",")


def fit_tables(rules: list[Record], model: Record, drivers: Sequence[Record]) -> Iterator[Table]:
    """What `fit` prints: the main drivers, and then the main rules."""
    if drivers:
        yield from driver_tables(list(drivers[:_MOST_DRIVERS]))
    yield from rule_tables(rules, model, _MOST_AT_FIRST)


def rule_tables(rules: list[Record], model: Record, most: int = _MOST_ROWS) -> Iterator[Table]:
    """A model's rules, each with its accuracy, or with its risk if it is a risk model."""
    unsupported = [rule["rule"] for rule in rules if rule["row_count"] <= 1]
    supported = [rule for rule in rules if rule["row_count"] > 1] or rules
    shown, remarks = _shorten(supported, partial(_weight_of, is_risk_model(model)), most)
    if 0 < len(unsupported) < len(rules):
        remarks.append(
            f"Not shown, since they rest on one row or none: rule {listing(unsupported)}."
        )
    if is_risk_model(model):
        risk, lift = number("Risk", "risk", share), number("Lift", "lift", ".1f")
        columns = [_class_or_flag(model), _ROW_COUNT, risk, _interval("risk"), lift]
        legend = (
            f"Risk: the estimated share of {subject(model)}, with a 95% confidence interval. "
            "Lift: the risk, as a multiple of the share among all rows."
            if model["tested"]
            else f"Risk: the share of {subject(model)} among the chosen rows, and not in the table."
        )
    else:
        columns = [_CLASS, _ROW_COUNT, number("Accuracy", _accuracy), _interval("accuracy")]
        legend = (
            "Accuracy: how often the rule should be right on new rows, by cross-validation, with "
            "a 95% confidence interval."
        )
    doubt = text("", lambda rule: "?" if rule["recurrence"] < SELDOM else "")
    yield Table.of(
        [_RULE, *columns, percent("Recurs", "recurrence"), doubt, _WHEN],
        shown,
        f"{title(model)}: {counted(len(rules), 'rule')} for {model['target']}, from "
        f"{counted(model['row_count'], 'row')}",
        [f"{legend} {_RECURS_EXPLAINED}", *remarks],
    )


def _class_or_flag(model: Record) -> TableColumn:
    """The column of a rule's class. A risk model's rule of the positive class is flagged."""

    def is_flagged(rule: Record) -> bool:
        return bool(rule["class"] == model["positive"])

    flag = text("Flag", lambda rule: "yes" if is_flagged(rule) else "no", is_flagged)
    return flag if is_risk_model(model) else _CLASS


def _weight_of(by_risk: bool, rule: Record) -> float:
    """How much a rule deserves its line: first those that recur, then the riskiest or largest."""
    if by_risk:
        return float((rule["recurrence"] >= OFTEN) + rule["risk"])
    return float(rule["row_count"] * (rule["recurrence"] + 0.1))


def _accuracy(rule: Record) -> str:
    return percent_text(rule["accuracy"]) if rule["tested"] else "untested"


def _interval(estimate: str) -> TableColumn:
    """The column of an estimate's confidence interval, rounded outwards."""

    def bounds(rule: Record) -> str:
        low, high = rule[f"{estimate}_low"], rule[f"{estimate}_high"]
        return "" if low is None else f"{math.floor(100 * low)}-{math.ceil(100 * high)}%"

    return number("95% CI", bounds)


def cutoff_tables(cutoffs: list[Record]) -> Iterator[Table]:
    """What each threshold of risk would flag and find. Of many, an even sample is shown."""
    step = math.ceil(len(cutoffs) / _MOST_ROWS)
    shown = [cut for index, cut in enumerate(cutoffs) if index % step == 0 or cut["chosen"]]
    columns = [
        *(percent(name.title(), name, 1) for name in ("risk", "flagged", "recall", "precision")),
        number("Lift", "lift", ".1f"),
        text("", lambda cut: "the model cuts here" if cut["chosen"] else ""),
    ]
    legend = [
        "Each line flags the rules with that risk or more. Flagged: the share of the rows to "
        "look at. Recall: the share of the cases that this finds. Precision: the share of the "
        "flagged rows that are cases. All three are from rows that the tree never saw.",
        *(["--format csv lists every place."] if step > 1 else []),
    ]
    yield Table.of(columns, shown, f"Where to cut {title(cutoffs[0])}", legend)


def class_tables(classes: list[Record]) -> Iterator[Table]:
    """Each class's recall and precision, and the class that it is most often confused with."""

    def confusion(row: Record) -> str:
        return f"{row['taken_for']} ({share(row['taken_share'])})" if row["taken_for"] else ""

    columns = [
        _CLASS,
        _ROW_COUNT,
        percent("Recall", "recall"),
        percent("Precision", "precision"),
        text("Most often taken for", confusion),
    ]
    heading = f"The classes of {title(classes[0])}, on rows that it never saw"
    yield Table.of(columns, classes, heading)


def history_tables(_: list[Record], model: Record, evaluations: list[Record]) -> Iterator[Table]:
    """A row for each evaluation, after one with the estimates from fitting."""
    fitting = {"name": "in fitting", "row_count": model["tested"], "verdict": "", "weaker": []}
    in_sample = {"verdict": "training rows"}
    rows = [model | fitting] + [
        one | {"name": name_of(one)} | ({} if is_out_of_sample(one) else in_sample)
        for one in evaluations[-_MOST_ROWS:]
    ]
    columns = [
        text("Rows of", "name"),
        number("Version", "version"),
        _ROW_COUNT,
        *([percent("Cases", "positive_share", 1)] if model["positive"] else []),
        *(percent(name.title(), name, 1) for name in ("recall", "precision", "error")),
        *([number("AUC", "auc", ".2f")] if model["auc"] else []),
        text("Model", "verdict", _has_weakened),
        text("Weaker rules", lambda row: listing(row["weaker"])),
    ]
    legend = "--format csv lists every rule in each."
    if len(evaluations) > _MOST_ROWS:
        legend = f"These are the last {_MOST_ROWS} of {len(evaluations):,}. {legend}"
    yield Table.of(columns, rows, f"The checks of {model['model']}", [legend])


def evaluation_tables(
    rules: list[Record], model: Record, evaluations: list[Record]
) -> Iterator[Table]:
    """The whole model in each evaluation, and then its rules in the last."""
    evaluation = evaluations[-1]
    if len(evaluations) > 1:
        yield from history_tables(rules, model, evaluations)
    else:
        yield _then_and_now(model, evaluation)
    rules = [rule for rule in rules if rule["period"] == evaluation["period"]]
    shown, remarks = _shorten(rules, _has_weakened)
    heading, estimate = ("Risk", "risk") if decision_of(model) else ("Accuracy", "right")
    if decision_of(model):
        remarks.append(
            "A flagged rule is weaker if its risk fell. Any other rule is weaker if its risk rose."
        )
    if any(rule["verdict"] == "holds" for rule in shown):
        remarks.append("Holds: it is not much weaker, and chance could explain any small loss.")
    if model["group_column"] or model["time_column"]:
        remarks.append("Then: in fitting, where rows of one group or period count for less.")

    def estimate_at(time: str, rule: Record) -> str:
        before, after = told_apart(rule[f"{estimate}_then"], rule[f"{estimate}_now"])
        rows = rule[f"rows_{time}"]
        return f"{before if time == 'then' else after} of {rows:,}" if rows else "no rows"

    columns = [
        _RULE,
        _class_or_flag(model),
        number(f"{heading} then", lambda rule: estimate_at("then", rule)),
        number(f"{heading} now", lambda rule: estimate_at("now", rule)),
        text("Verdict", "verdict", _has_weakened),
        _WHEN,
    ]
    period = f" in {evaluation['period']}" if evaluation["period"] else ""
    yield Table.of(columns, shown, f"Its rules{period}", remarks)


def _then_and_now(model: Record, evaluation: Record) -> Table:
    sizes = {"Then": f"{model['row_count']:,}", "Now": f"{evaluation['row_count']:,}"}
    rows = [{"metric": "Rows"} | sizes]
    for label, name in _EVALUATED_METRICS.items():
        before, after = told_apart(model[name], evaluation[name], decimals=1)
        rows.append({"metric": label, "Then": before, "Now": after})
    of = outcome_text(model) if model["positive"] else "the classes, on average"
    return Table.of(
        [text("", "metric"), number("Then"), number("Now")],
        rows,
        f"{title(model)} on {evaluation['source']}: {evaluation['verdict']}",
        [f"Then: in fitting, on rows that it never saw. Recall and precision are of {of}."],
    )


def change_tables(rules: list[Record], model: Record) -> Iterator[Table]:
    """The rules that an update added or dropped, and then those that it kept."""
    shown, remarks = _shorten(rules, _has_changed)
    shown = sorted(shown, key=_has_changed, reverse=True)
    columns = [_RULE, _class_or_flag(model), text("Change", "change", _has_changed), _WHEN]
    yield Table.of(columns, shown, f"The rules of {title(model)}", remarks)


def version_tables(versions: list[Record]) -> Iterator[Table]:
    """A row for each version of a model, from the view `models`."""
    columns = [
        number("Version", "version"),
        text("Made", "{created_at:%Y-%m-%d}".format_map),
        text("New table", "source"),
        text("Learner", "learner"),
        number("Rows", "row_count"),
        number("Rules", "rules"),
        *(percent(name.title(), name, 1) for name in ("recall", "precision", "error")),
    ]
    yield Table.of(columns, versions)


def _has_weakened(row: Record) -> bool:
    return bool(row["verdict"] == "weaker")


def _has_changed(rule: Record) -> bool:
    return bool(rule["change"] != "kept")


def _shorten(
    rules: list[Record], weight: Callable[[Record], float], most: int = _MOST_ROWS
) -> tuple[list[Record], list[str]]:
    """Cut a long list to each class's weightiest rules. Returns them, and a remark on the rest."""
    if len(rules) <= most:
        return rules, []
    by_class = [sorted(own, key=weight, reverse=True) for own in group_by(rules, "class")]
    in_turn = [rule["rule"] for rule in chain(*zip_longest(*by_class)) if rule]
    kept = set(in_turn[: max(most, len(by_class))])
    remark = f"There are {len(rules) - len(kept):,} more rules. --format csv lists them all."
    return [rule for rule in rules if rule["rule"] in kept], [remark]
