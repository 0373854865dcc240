"""What the figures of `stability` mean, in words that anyone can act on.

A record is a row of the macro `series_stability`: one learner on one table.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from alstab.report.layout import Record, Table, grouped, number, text
from alstab.report.names import unseen_rows
from alstab.report.tables.tree_tables import tolerance_text
from alstab.shares import is_rare, share, told_apart
from alstab.text import counted

# Rules of thumb for the wording alone: the figures are always given beside it.
STABLE, PARTLY_STABLE = 0.8, 0.5
_NEAR_IN_ERROR, _NEAR_IN_BALANCED_ERROR = 0.02, 0.05
_LEAST_ERROR_REMOVED = 0.05
_LIFT = 1.5
_OFTEN_SILENT = 0.2
_MOST_ARE_FOUND = 0.8

_COMPARED = {
    "bootstrap": "{runs} trees, each grown on a bootstrap sample",
    "subsample": "{runs} trees, each grown on a random part of the rows",
    "halves": "{runs} pairs of trees, grown on disjoint halves of the rows",
    "one-row": "{runs} pairs of trees, grown before and after one more row",
    "growing": "{runs} runs of trees, grown before and after each of six batches",
    "by": "{runs} trees, one for each group",
}


def has_rare_class(record: Record) -> bool:
    return is_rare(record["rare_share"], 1 - record["majority_error"])


def stability_tables(records: list[Record]) -> Iterator[Table]:
    for group in grouped(records, "study", "dataset", "method", "split"):
        first = group[0]
        figures = {"Same rule": "region_stability", "Same class": "agreement", "Error": "error"}
        legend = (
            "Same rule: the share of the rows that two trees put under the same rule, with "
            f"{tolerance_text(first['epsilon'])}. Same class: the share that they give one class."
        )
        if has_rare_class(first):
            rare = {"Recall": "recall", "Precision": "precision", "Its rules": "rare_stability"}
            figures = rare | figures
            legend += (
                f" The first three are for the class {first['rare_class']} alone: how many of its "
                "rows are found, how often a tree that names it is right, and Same rule on its "
                "rows."
            )
        rows = [dict(row) for row in group]
        for name in figures.values():
            texts = told_apart(*(row[name] for row in group), decimals=1)
            for row, shown in zip(rows, texts, strict=True):
                row[name] = shown
        yield Table.of(
            [
                text("Learner", "criterion"),
                *(number(heading, name) for heading, name in figures.items()),
                number("Leaves", "leaves", ".1f"),
            ],
            rows,
            f"{first['dataset']}: {_COMPARED[first['method']].format(runs=first['runs'])}, "
            f"compared on {counted(first['evaluated'], 'held-out row')}",
            [legend],
        )


def best_learner(records: Sequence[Record]) -> Record:
    """Pick the most stable learner, class by class, of those nearly as accurate as any."""

    def near(rivals: Sequence[Record], figure: str, gap: float) -> list[Record]:
        least = min(rival[figure] for rival in rivals)
        return [rival for rival in rivals if rival[figure] <= least + gap]

    speaking = [record for record in records if not _is_silent(record)] or records
    able = near(near(speaking, "balanced_error", _NEAR_IN_BALANCED_ERROR), "error", _NEAR_IN_ERROR)
    return max(able, key=lambda record: record["balanced_stability"] or 0)


def wants_balance(record: Record, settings: Mapping[str, Any]) -> bool:
    """Tell whether a learner misses a class so often that --balance is worth advising."""
    is_missed = has_rare_class(record) and record["recall"] < _MOST_ARE_FOUND
    may_balance = not settings.get("balance") and record["criterion"] != "risk"
    return may_balance and (is_missed or _is_silent(record))


def stability_findings(records: Sequence[Record], settings: Mapping[str, Any]) -> Iterator[str]:
    """Describe one dataset and perturbation, from its row for each learner."""
    best = best_learner(records)
    if has_rare_class(best):
        yield from _on_rare_class(best)
    yield _on_rules(best)
    error, guess = told_apart(best["error"], best["majority_error"])
    yield (
        f"Two trees give the same class to {share(best['agreement'])} of the rows. A tree gets "
        f"{error} wrong; always answering with the commonest class would get {guess} wrong."
    )
    if best["group_column"] or best["time_column"]:
        yield f"A tree's figures are for {unseen_rows(best)}."
    if best.get("shuffles"):
        yield _on_chance(best)
    if best["left_out"]:
        yield (
            f"In a typical tree {best['left_out']:,.0f} of the {best['evaluated']:,} rows meet an "
            "unknown value, and so are left out of the figures on rules."
        )
    if len(records) > 1:
        yield (
            f"These figures are for the learner {best['criterion']}, which did best: of those "
            "that are nearly as accurate as any, its rules change least, class by class."
        )
    yield f"What to do: {_advice(best, settings)}"


def _is_silent(record: Record) -> bool:
    """Tell whether many of a learner's trees give every row the same class."""
    return bool(record["one_class_share"] >= _OFTEN_SILENT)


def _on_rare_class(record: Record) -> Iterator[str]:
    opening = (
        f"The class {record['rare_class']} is rare: {share(record['rare_share'])} of the rows."
    )
    if not record["recall"]:
        yield f"{opening} The trees find none of them."
        return
    recall, precision = told_apart(record["recall"], record["precision"])
    yield (
        f"{opening} A tree finds {recall} of them (recall). When it says {record['rare_class']}, "
        f"it is right {precision} of the time (precision)."
    )


def _level(record: Record) -> float:
    """Return the stability that the verdict goes by. The commonest class must not speak for all."""
    others = record["rare_stability" if has_rare_class(record) else "balanced_stability"]
    return float(min(record["region_stability"] or 0, others or 0))


def _on_rules(record: Record) -> str:
    if _is_silent(record):
        return (
            f"{share(record['one_class_share'])} of the trees give every row the same class. Such "
            "trees are alike only because they say nothing."
        )
    if record["region_stability"] is None:
        return "The rules cannot be compared: every held-out row meets an unknown value."
    level = _level(record)
    verdict = "stable" if level >= STABLE else "partly stable" if level >= PARTLY_STABLE else None
    opening = f"The rules are {verdict or 'unstable'}: two trees put"
    if has_rare_class(record) and record["rare_stability"] is not None:
        rare, whole = told_apart(record["rare_stability"], record["region_stability"])
        return f"{opening} {rare} of that class's rows under the same rule, and {whole} of all."
    whole, by_class = told_apart(record["region_stability"], record["balanced_stability"])
    is_close = abs(record["region_stability"] - (record["balanced_stability"] or 0)) < 0.05
    if is_close:
        return f"{opening} {share(record['region_stability'])} of the rows under the same rule."
    return (
        f"{opening} {whole} of the rows under the same rule, and {by_class} of an average class's."
    )


def _on_chance(record: Record) -> str:
    rules, chance_rules = told_apart(record["region_stability"], record["chance_stability"])
    alike, chance_alike = told_apart(record["agreement"], record["chance_agreement"])
    opening = (
        f"Groups of these sizes drawn at random would put {chance_rules} of the rows under the "
        f"same rule (here {rules}), and give {chance_alike} the same class (here {alike})."
    )
    if record["agreement"] >= record["chance_low"]:
        return f"{opening} So mere sampling can explain how the groups' trees differ."
    explained = (1 - record["chance_agreement"]) / (1 - record["agreement"])
    return (
        f"{opening} Sampling explains about {share(explained)} of the disagreement, and none of "
        f"{record['shuffles']} shuffles gave as much. So the groups themselves seem to differ."
    )


def _advice(record: Record, settings: Mapping[str, Any]) -> str:
    if record["criterion"] == "risk":
        return (
            "go by the rules alone. Here a risk tree names the class only above a risk of one "
            "half, and the command fit says what it finds under a --budget."
        )
    if wants_balance(record, settings):
        balance = (
            f"run this again with --balance, which makes the class {record['rare_class']} count as "
            "much as the others."
        )
        if has_rare_class(record):
            return f"{balance} It finds more of those rows, at the price of more false alarms."
        return f"these trees are hardly better than a guess. Before you blame the data, {balance}"
    # With a rare class, a useful tree may well make more errors than one that ignores it.
    finds_rare = (
        has_rare_class(record) and (record["precision"] or 0) > _LIFT * record["rare_share"]
    )
    is_useful = record["error"] < record["majority_error"] * (1 - _LEAST_ERROR_REMOVED)
    if _is_silent(record) or not (is_useful or finds_rare):
        return (
            "do not rely on these trees: they are hardly better than a guess. More telling columns "
            "or more rows may help."
        )
    if _level(record) >= STABLE:
        if record["method"] == "one-row":
            return "one row seldom matters. Before you present the rules, try bootstrap samples."
        return "you can present one tree's rules. Other data like this would give much the same."
    return (
        "keep one tree with the command fit, and present only those of its rules that recur. More "
        "rows, or a smaller tree by --max-leaves, may steady the rest."
    )
