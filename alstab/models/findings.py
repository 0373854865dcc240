"""What a model's figures and evaluations mean, in sentences that anyone can act on.

`model` is a row of the view `models`, `rules` are the rows of one of a model's queries,
and `evaluation` is a row of `queries.evaluations`.
"""

from collections.abc import Iterator, Sequence

from alstab.errors import listing
from alstab.models.options import ModelSettings
from alstab.models.queries import NOT_MEASURED, decision_of, is_risk_model
from alstab.queries.labels import outcome_text, unseen_rows
from alstab.queries.rules import NO_DRIVERS
from alstab.storage.sql import Record
from alstab.tables import distinct
from alstab.text import counted, is_rare, percent_text, share, told_apart

OFTEN, SELDOM = 0.5, 0.2  # shares of samples in which a rule recurs
_MOST_NAMED = 3
_BASELINE_NAMES = {"logistic": "logistic regression", "gradient-boosting": "boosting"}
_MOST_ARE_FOUND = 0.8
_NEARLY_FULL = 0.85
_RATE_CHANGE = 1.25
_OPENINGS = {
    "weaker": "The model is weaker",
    "holds": "The model holds",
    "too few rows": "There are too few rows to tell whether the model holds",
    "not measured": "The model has no figures from fitting to compare with. On these rows",
}


def title(model: Record) -> str:
    return f"{model['model']}@{model['version']}"


def subject(model: Record) -> str:
    return f"the rows with {outcome_text(model)}"


def on_drivers(model: Record, drivers: Sequence[Record]) -> str:
    """Name the columns that matter most."""
    if not drivers:
        return NO_DRIVERS
    named = [f"{one['attribute']} ({percent_text(one['importance'])})" for one in drivers]
    text = f"What drives {outcome_text(model)}: {listing(named, _MOST_NAMED)}."
    if doubled := next((one for one in drivers[:_MOST_NAMED] if one["stand_in"]), None):
        text += (
            f" {doubled['attribute']} and {doubled['stand_in']} divide the rows nearly alike, so "
            "these rows may not tell which of them is the cause."
        )
    return text


def on_recurrence(model: Record, rules: Sequence[Record]) -> Iterator[str]:
    """Say which rules another sample would give again."""
    if len(rules) < 2:
        return
    firm = [rule for rule in rules if rule["recurrence"] >= OFTEN]
    if not firm:
        yield (
            "Each rule has less than an even chance of coming back in another sample. The rules "
            "still sort the rows, but the drivers say more reliably what goes with the outcome."
        )
    elif len(firm) == len(rules):
        yield "Every rule should come back in most other samples."
    else:
        numbers, held = (rule["rule"] for rule in firm), sum(rule["row_count"] for rule in firm)
        yield (
            f"Rely on {'rules' if firm[1:] else 'rule'} {listing(numbers)}, with "
            f"{share(held / model['row_count'])} of the rows: most other samples should give "
            f"{'them' if firm[1:] else 'it'} too."
        )


def on_baselines(model: Record, baselines: Sequence[Record]) -> Iterator[str]:
    """Say what the tree gives up against other classifiers."""
    if not baselines:
        if model["tested"] and model["version"] == 1:
            yield "To set it against logistic regression and boosting, add --baselines."
        return
    figure = "balanced_error" if is_balanced(model) else "error"
    name = figure.replace("_", " ")
    ours, *theirs = told_apart(*(one[figure] for one in (model, *baselines)))
    if model["auc"] is not None:
        name, (ours, *theirs) = "AUC", [f"{one['auc']:.3f}" for one in (model, *baselines)]
    rivals = (_BASELINE_NAMES[one["baseline"]] for one in baselines)
    others = " and ".join(map("{} for {}".format, theirs, rivals))
    yield f"On the same folds, the tree's {name} is {ours}, against {others}."


def is_balanced(model: Record) -> bool:
    return ModelSettings.from_json(model["settings"]).tree.balance


def _on_risks(model: Record, cutoffs: Sequence[Record]) -> Iterator[str]:
    """Say how many rows a risk model flags, and how many of the cases that finds."""
    decision, cut = decision_of(model), next((one for one in cutoffs if one["chosen"]), None)
    if len(cutoffs) < 2:
        yield "No column tells risky rows from others, so all rows have one risk."
        return
    if not decision:  # the cut that leads chance by most
        cut = max(cutoffs[:-1], key=lambda one: one["recall"] - one["flagged"])
    elif decision.budget and cut:
        yield _on_budget(model, cut, cutoffs, decision.budget)
    else:
        flagged = share(cut["training_share"]) if cut else "none"
        yield (
            f"It flags {flagged} of these rows: those whose risk is above "
            f"{share(1 / (1 + (decision.miss_cost or 0)))}."
        )
    if cut and cut["lift"] is not None:
        cases = model["positive_share"] * model["tested"]
        yield (
            f"On {unseen_rows(model)}, looking at the riskiest {share(cut['flagged'])} "
            f"({counted(round(cut['flagged'] * model['tested']), 'row')}) finds "
            f"{share(cut['recall'])} of {subject(model)} ({cut['recall'] * cases:,.0f} of "
            f"{cases:,.0f}): {cut['lift']:.1f} times as many as chance would (AUC "
            f"{model['auc']:.2f})."
        )
    if not decision:
        error, guess = told_apart(model["error"], model["majority_error"])
        yield (
            f"It flags only risks above one half, and so gets {error} of all rows wrong; always "
            f"giving the commonest class, {guess}. To choose how many rows it flags, pass --budget "
            "or --miss-cost."
        )


def _on_budget(model: Record, cut: Record, cutoffs: Sequence[Record], budget: float) -> str:
    flagged, allowed = told_apart(cut["training_share"], budget, decimals=1)
    following = next((one for one in cutoffs if one["risk"] < cut["risk"]), cut)
    if cut["training_share"] > budget + 1e-9:
        return (
            f"Its riskiest rule holds {flagged} of these rows, and the tree cannot tell them "
            f"apart. It flags them all: to keep to {allowed}, take any of them."
        )
    opening = f"It flags {flagged} of these rows, for a budget of {allowed}."
    if cut["training_share"] >= _NEARLY_FULL * budget:
        return opening
    if following["risk"] <= (model["positive_share"] or 0):
        return f"{opening} No other rule is riskier than the average."
    return f"{opening} One more rule would make it {share(following['training_share'])}."


def on_figures(model: Record, cutoffs: Sequence[Record]) -> Iterator[str]:
    """Say how good a model is, on rows that it never saw."""
    if is_risk_model(model) or not model["tested"]:
        yield from _on_risks(model, cutoffs) if model["tested"] else [NOT_MEASURED]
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
    if is_risk_model(model) or not model["tested"]:
        yield from on_figures(model, cutoffs)
        return
    is_silent = len(distinct(rules, "class")) == 1
    if is_silent:
        yield f"This tree says {rules[0]['class']} for every row, so it has no rule to offer."
    yield from on_figures(model, cutoffs)
    rest = 1 - model["majority_error"]
    if is_balanced(model):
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


def on_update(
    model: Record, before: Sequence[Record], changes: Sequence[Record], cutoffs: Sequence[Record]
) -> Iterator[str]:
    """Say what an update changed. `before` are the rules of the last version."""
    batches = counted(len(model["batches"]), "batch", "batches")
    yield f"{title(model)} has learnt from {model['row_count']:,} rows in {batches}."
    yield on_changes(changes)
    classes = {rule["rule"]: rule["class"] for rule in before}
    for rule in changes:  # a kept rule of a risk tree may gain or lose its flag
        if classes.get(rule["rule"], rule["class"]) != rule["class"]:
            state = "now" if rule["class"] == model["positive"] else "no longer"
            yield f"Rule {rule['rule']} is {state} flagged, at a risk of {share(rule['risk'])}."
    yield from on_figures(model, cutoffs)


def on_rows_without_rule(count: int) -> list[str]:
    if not count:
        return []
    return [
        f"No one rule fits {counted(count, 'row')}, for an unknown or unseen value in a column "
        "that the tree tests. Each still gets the likeliest class."
    ]


def is_weaker(evaluation: Record) -> bool:
    return bool(evaluation["verdict"] == "weaker" or evaluation["weaker"])


def is_out_of_sample(evaluation: Record) -> bool:
    """Tell whether most of its rows were new to the model. Release 1.2 stored others too."""
    return bool(2 * (evaluation["learnt"] or 0) <= evaluation["row_count"])


def name_of(evaluation: Record) -> str:
    return str(evaluation["period"] or evaluation["source"])


def on_periods(evaluations: Sequence[Record]) -> Iterator[str]:
    if len(evaluations) > 1:
        weak = [name_of(one) for one in evaluations if is_weaker(one)]
        found = f"the model or a rule is weaker in {listing(weak)}" if weak else "nothing is weaker"
        yield f"Of {len(evaluations):,} periods, {found}. In the last, {name_of(evaluations[-1])}:"


def on_action(evaluation: Record) -> str:
    name = name_of(evaluation)
    if is_weaker(evaluation):
        return f"Act: the last check, on {name}, failed. Update the model, or fit it again."
    if evaluation["verdict"] == "not measured":
        return f"Its figures are those of the last check, on {name}."
    if evaluation["verdict"] == "holds":
        return f"No need to act: the model held in the last check, on {name}."
    return f"Check again with more rows: the last check, on {name}, had too few to tell."


def on_whole(model: Record, evaluation: Record) -> Iterator[str]:
    """Give the verdict on the whole model, and the figures that it rests on."""
    opening, has_decision = _OPENINGS[evaluation["verdict"]], bool(decision_of(model))
    figure = "precision" if has_decision else "error"
    before, after = told_apart(model[figure], evaluation[figure])
    facts = (
        f"{after} of the rows that it flags are cases" if has_decision else f"it gets {after} wrong"
    )
    facts = f"{facts if after else 'it flags no row'}{_against(after and before)}"
    if not evaluation["missed_class"]:
        yield f"{opening}: {facts}."
        return
    yield f"{opening}: {'it misses more cases' if has_decision else facts}."
    others = "does not flag" if has_decision else f"does not call {evaluation['missed_class']}"
    cases = outcome_text(model | {"positive": evaluation["missed_class"]})
    before, after = told_apart(evaluation["missed_then"], evaluation["missed_now"])
    yield f"Of the rows that it {others}, {after} have {cases}, against {before} before."
    if evaluation["cause"]:
        held, usual = told_apart(evaluation["cause_cases"], evaluation["cause_rows"])
        yield (
            f"The new cases lie where {evaluation['cause']}. That holds for {held} of the cases "
            f"that it misses, and for {usual} of all rows that it {others}."
        )


def on_evaluation(model: Record, evaluation: Record, rules: Sequence[Record]) -> Iterator[str]:
    """Give the verdict on the whole model, and then those on its rules."""
    yield from on_whole(model, evaluation)
    rates = model["positive_share"], evaluation["positive_share"]
    if not evaluation["missed_class"] and all(rates) and max(rates) > _RATE_CHANGE * min(rates):
        before, after = told_apart(*rates)
        yield (
            f"Overall, {after} of the rows have {outcome_text(model)}, against "
            f"{before} before. That alone makes no rule weaker."
        )
    if model["positive"] is not None and evaluation["recall"] is not None:
        before, after = told_apart(model["recall"], evaluation["recall"])
        yield f"It finds {after} of {subject(model)}{_against(before)}."
    if not model["tested"]:
        return
    has_decision = bool(decision_of(model))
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
