"""What a model's figures mean, in words that anyone can act on.

`model` is a row of the view `models`, and `rules` are the rows of one of its queries.
"""

import json
from collections.abc import Iterator, Sequence

from alstab.errors import listing
from alstab.report.layout import Record, distinct
from alstab.report.shares import is_rare, share, told_apart
from alstab.text import counted

_MOST_ARE_FOUND = 0.8
ON_CHOSEN_ROWS = (
    "Rows that `suggest` chose are no sample of the table, so these figures may be far off for "
    "other rows. To measure the model, label a batch from `alstab suggest --sampler random`, and "
    "give that batch alone to `alstab evaluate`."
)


def title(model: Record) -> str:
    return f"{model['model']}@{model['version']}"


def subject(model: Record) -> str:
    return f"the rows with {model['target']} = {model['positive']}"


def unseen_rows(about: Record) -> str:
    """What the figures of a model, or of a study of one table, are for."""
    group, time = about["group_column"], about["time_column"]
    if time:
        return f"rows with a later {time} than it saw" + (
            f", of a known or a new {group}" if group else ""
        )
    return f"the rows of a new {group}" if group else "rows that it never saw"


def on_figures(model: Record) -> Iterator[str]:
    """How good it is, on rows that it never saw."""
    opening = f"On {unseen_rows(model)},"
    if model["positive"] is None:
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


def on_fit(model: Record, rules: Sequence[Record]) -> Iterator[str]:
    is_balanced = json.loads(model["settings"]).get("balance")
    is_silent = len(distinct(rules, "class")) == 1
    if is_silent:
        yield f"This tree says {rules[0]['class']} for every row, so it has no rule to offer."
    yield from on_figures(model)
    rest = 1 - model["majority_error"]
    if is_balanced:
        if model["error"] > model["majority_error"]:
            yield "That is the price of --balance: more false alarms, for fewer missed cases."
    elif is_silent or (is_rare(1 - rest, rest) and model["recall"] < _MOST_ARE_FOUND):
        yield "To miss fewer of a rare class, at the price of more false alarms, add --balance."


def on_evaluation(then: Record, now: Record, rules: Sequence[Record]) -> Iterator[str]:
    weaker = [rule for rule in rules if rule["verdict"] == "weaker"]
    for rule in weaker[:5]:
        before, after = told_apart(rule["right_then"], rule["right_now"])
        yield f"Rule {rule['rule']} is weaker: it was right {before} of the time, and now {after}."
    if weaker[5:]:
        yield f"Rules {listing(rule['rule'] for rule in weaker[5:])} are weaker too."
    unsure = sum(rule["verdict"] == "too few rows" for rule in rules)
    if unsure == len(rules):
        yield "There are too few rows to tell whether any rule still holds."
    elif not weaker:
        yield "No rule is weaker by more than chance would explain." + (
            f" For {unsure:,} of the {len(rules):,} there are too few rows to tell."
            if unsure
            else ""
        )
    if then["positive"] is not None and now["recall"] is not None:
        before, after = told_apart(then["recall"], now["recall"])
        yield f"It finds {after} of {subject(then)}, against {before} before."


def on_changes(rules: Sequence[Record]) -> str:
    kept, added, dropped = (
        [rule["rule"] for rule in rules if rule["change"] == change]
        for change in ("kept", "added", "dropped")
    )
    if not added and not dropped:
        return "No rule has changed."
    return f"It keeps {counted(len(kept), 'rule')}, adds {len(added):,} and drops {len(dropped):,}."


def on_update(model: Record, rules: Sequence[Record]) -> Iterator[str]:
    batches = counted(len(model["batches"]), "batch", "batches")
    yield f"{title(model)} has learnt from {model['row_count']:,} rows in {batches}."
    yield on_changes(rules)
    yield from on_figures(model)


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
