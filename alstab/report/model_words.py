"""What a model's figures mean, in words that anyone can act on.

`model` is a row of the view `models`, and `rules` are the rows of one of its queries.
"""

import json
import re
from collections.abc import Iterator, Sequence

from alstab.report.layout import Record, distinct
from alstab.shares import is_rare, share, told_apart
from alstab.text import counted
from alstab.warehouse.queries.models import NOT_MEASURED, decision_of, is_ranked

_MOST_ARE_FOUND = 0.8
_USUAL_BUDGET = 0.1


def title(model: Record) -> str:
    return f"{model['model']}@{model['version']}"


def subject(model: Record) -> str:
    return f"the rows with {equation(model)}"


def equation(model: Record) -> str:
    """Such as `state = failed`, or `delay > 60`."""
    cut = re.fullmatch(r"([<>]=?)(.+)", model["positive"])
    return " ".join([model["target"], *(cut.groups() if cut else ("=", model["positive"]))])


def unseen_rows(about: Record) -> str:
    """What the figures of a model, or of a study of one table, are for."""
    group, time = about["group_column"], about["time_column"]
    if time:
        return f"rows with a later {time} than it saw" + (
            f", of a known or a new {group}" if group else ""
        )
    return f"the rows of a new {group}" if group else "rows that it never saw"


def on_risks(model: Record, cutoffs: Sequence[Record]) -> Iterator[str]:
    decision, cut = decision_of(model), next((one for one in cutoffs if one["chosen"]), None)
    if len(cutoffs) < 2:
        yield "No column tells risky rows from others, so all rows have one risk."
    elif not decision:
        cut = min(cutoffs, key=lambda one: abs(one["training_share"] - _USUAL_BUDGET))
        yield "It flags only risks above one half. To flag more, pass --budget or --miss-cost."
    elif "budget" in decision and cut:
        flagged, budget = told_apart(cut["training_share"], decision["budget"], decimals=1)
        more = (one["training_share"] for one in cutoffs if one["risk"] < cut["risk"])
        yield (
            f"It flags {flagged} of these rows: all the rules that fit in {budget}. One more "
            f"would make it {share(next(more, 1.0))}."
        )
    else:
        flagged = share(cut["training_share"]) if cut else "none"
        yield (
            f"It flags {flagged} of these rows: those whose risk is above "
            f"{share(1 / (1 + decision['miss_cost']))}."
        )
    if cut and cut["lift"] is not None and len(cutoffs) > 1:
        yield (
            f"On {unseen_rows(model)}, looking at the riskiest {share(cut['flagged'])} finds "
            f"{share(cut['recall'])} of {subject(model)}: {cut['lift']:.1f} times as many as "
            f"chance would (AUC {model['auc']:.2f})."
        )


def on_figures(model: Record, cutoffs: Sequence[Record]) -> Iterator[str]:
    """How good it is, on rows that it never saw."""
    if is_ranked(model) or not model["tested"]:
        yield from on_risks(model, cutoffs) if model["tested"] else [NOT_MEASURED]
        return
    opening = f"On {unseen_rows(model)},"
    if model["recall"] is None:
        yield f"{opening} its recall is unknown: none of the tested rows is a case."
    elif model["positive"] is None:
        yield f"{opening} it finds {share(model['recall'])} of a class, on average (recall)."
    elif model["precision"] is None:
        yield f"{opening} it finds none of {subject(model)}."
    else:
        recall, precision = told_apart(model["recall"], model["precision"])
        yield (
            f"{opening} it finds {recall} of {subject(model)} (recall). When it says "
            f"{model['positive']}, it is right {precision} of the time (precision)."
        )
    error, guess = told_apart(model["error"], model["majority_error"])
    yield f"It gets {error} of all rows wrong. Always giving the commonest class: {guess}."


def on_fit(model: Record, rules: Sequence[Record], cutoffs: Sequence[Record]) -> Iterator[str]:
    if is_ranked(model) or not model["tested"]:
        yield from on_figures(model, cutoffs)
        return
    is_balanced = json.loads(model["settings"]).get("balance")
    is_silent = len(distinct(rules, "class")) == 1
    if is_silent:
        yield f"This tree says {rules[0]['class']} for every row, so it has no rule to offer."
    yield from on_figures(model, cutoffs)
    rest = 1 - model["majority_error"]
    if is_balanced:
        if model["error"] > model["majority_error"]:
            yield "That is the price of --balance: more false alarms, for fewer missed cases."
    elif is_silent or (is_rare(1 - rest, rest) and (model["recall"] or 0) < _MOST_ARE_FOUND):
        flag = "--balance" if model["positive"] is None else "--budget 5% (or --balance)"
        yield f"To miss fewer of a rare class, at the price of more false alarms, add {flag}."


def on_changes(rules: Sequence[Record]) -> str:
    kept, added, dropped = (
        [rule["rule"] for rule in rules if rule["change"] == change]
        for change in ("kept", "added", "dropped")
    )
    if not added and not dropped:
        return "No rule has changed."
    return f"It keeps {counted(len(kept), 'rule')}, adds {len(added):,} and drops {len(dropped):,}."


def on_update(model: Record, rules: Sequence[Record], cutoffs: Sequence[Record]) -> Iterator[str]:
    batches = counted(len(model["batches"]), "batch", "batches")
    yield f"{title(model)} has learnt from {model['row_count']:,} rows in {batches}."
    yield on_changes(rules)
    yield from on_figures(model, cutoffs)


def on_flags(
    before: Sequence[Record], changes: Sequence[Record], positive: str | None
) -> Iterator[str]:
    """A risk tree's rule is the same rule, whether it is flagged or not."""
    classes = {rule["rule"]: rule["class"] for rule in before}
    for rule in changes:
        if classes.get(rule["rule"], rule["class"]) != rule["class"]:
            state = "now" if rule["class"] == positive else "no longer"
            yield f"Rule {rule['rule']} is {state} flagged, at a risk of {share(rule['risk'])}."


def on_overlap(repeated: int, corrected: int) -> Iterator[str]:
    if repeated:
        yield f"Left out {counted(repeated, 'row')} from earlier batches."
    if corrected:
        yield f"Took the new label for {counted(corrected, 'row')} from earlier batches."


def on_unruled(count: int) -> list[str]:
    if not count:
        return []
    return [
        f"No one rule fits {counted(count, 'row')}, for an unknown or unseen value in a column "
        "that the tree tests. Each still gets the likeliest class."
    ]
