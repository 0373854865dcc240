"""What a model's evaluations mean, in words that anyone can act on.

`then` is a row of the view `models`, and an evaluation is one from `queries.models.evaluations`.
"""

from collections.abc import Iterator, Sequence

from alstab.errors import listing
from alstab.report.layout import Record
from alstab.report.model_words import equation, subject
from alstab.shares import told_apart
from alstab.warehouse.queries.models import decision_of

_RATE_CHANGE = 1.25
_OPENINGS = {
    "weaker": "The model is weaker",
    "holds": "The model holds",
    "too few rows": "There are too few rows to tell whether the model holds",
    "not measured": "The model has no figures from fitting to compare with. On these rows",
}


def is_weaker(evaluation: Record) -> bool:
    return bool(evaluation["verdict"] == "weaker" or evaluation["weaker"])


def is_fair(evaluation: Record) -> bool:
    """One on mostly the model's own training rows, as an earlier release stored, is no check."""
    return bool(2 * (evaluation["learnt"] or 0) <= evaluation["row_count"])


def name_of(evaluation: Record) -> str:
    return str(evaluation["period"] or evaluation["source"])


def on_periods(evaluations: Sequence[Record]) -> Iterator[str]:
    if len(evaluations) > 1:
        weak = [name_of(one) for one in evaluations if is_weaker(one)]
        found = f"the model or a rule is weaker in {listing(weak)}" if weak else "nothing is weaker"
        yield f"Of {len(evaluations):,} periods, {found}. In the last, {name_of(evaluations[-1])}:"


def on_action(now: Record) -> str:
    if is_weaker(now):
        return f"Act: the last check, on {name_of(now)}, failed. Update the model, or fit it again."
    if now["verdict"] == "not measured":
        return f"Its figures are those of the last check, on {name_of(now)}."
    if now["verdict"] == "holds":
        return f"No need to act: the model held in the last check, on {name_of(now)}."
    return f"Check again with more rows: the last check, on {name_of(now)}, had too few to tell."


def on_whole(then: Record, now: Record) -> Iterator[str]:
    """The verdict on the whole model, and the figures that it rests on."""
    opening, has_decision = _OPENINGS[now["verdict"]], bool(decision_of(then))
    figure = "precision" if has_decision else "error"
    before, after = told_apart(then[figure], now[figure])
    facts = (
        f"{after} of the rows that it flags are cases" if has_decision else f"it gets {after} wrong"
    )
    facts = f"{facts if after else 'it flags no row'}{_against(after and before)}"
    if now["missed_class"]:
        yield f"{opening}: {'it misses more cases' if has_decision else facts}."
        yield from _on_misses(then, now, has_decision)
    else:
        yield f"{opening}: {facts}."


def _on_misses(then: Record, now: Record, has_decision: bool) -> Iterator[str]:
    others = "does not flag" if has_decision else f"does not call {now['missed_class']}"
    cases = equation(then | {"positive": now["missed_class"]})
    before, after = told_apart(now["missed_then"], now["missed_now"])
    yield f"Of the rows that it {others}, {after} have {cases}, against {before} before."
    if now["cause"]:
        held, usual = told_apart(now["cause_cases"], now["cause_rows"])
        yield (
            f"The new cases lie where {now['cause']}. That holds for {held} of the cases that it "
            f"misses, and for {usual} of all rows that it {others}."
        )


def on_evaluation(then: Record, now: Record, rules: Sequence[Record]) -> Iterator[str]:
    """The whole model first, and then its rules."""
    yield from on_whole(then, now)
    rates = then["positive_share"], now["positive_share"]
    if not now["missed_class"] and all(rates) and max(rates) > _RATE_CHANGE * min(rates):
        before, after = told_apart(*rates)
        yield (
            f"Overall, {after} of the rows have {equation(then)}, against "
            f"{before} before. That alone makes no rule weaker."
        )
    if then["positive"] is not None and now["recall"] is not None:
        before, after = told_apart(then["recall"], now["recall"])
        yield f"It finds {after} of {subject(then)}{_against(before)}."
    if not then["tested"]:
        return
    has_decision = bool(decision_of(then))
    weaker = [rule for rule in rules if rule["verdict"] == "weaker"]
    for rule in weaker[:5]:
        name = "risk" if has_decision else "right"
        before, after = told_apart(rule[f"{name}_then"], rule[f"{name}_now"])
        was = f"its risk was {before}" if has_decision else f"it was right {before} of the time"
        yield f"Rule {rule['rule']} is weaker: {was}, and now {after}."
    if weaker[5:]:
        yield f"Rules {listing(rule['rule'] for rule in weaker[5:])} are weaker too."
    unsure = sum(rule["verdict"] == "too few rows" for rule in rules)
    if unsure == len(rules):
        yield "There are too few rows to tell whether any rule still holds."
    elif not weaker:
        some = f" For {unsure:,} of the {len(rules):,} there are too few rows to tell."
        yield "No rule is weaker by more than chance would explain." + some * bool(unsure)


def _against(before: str) -> str:
    return f", against {before} before" if before else ""
