"""What the figures of `stability` and `suggest` mean, in words that anyone can act on."""

from collections.abc import Iterator, Sequence

from alstab.report.layout import Cell, Record, Table, grouped, number, percent
from alstab.report.tables.tree_tables import tolerance_text
from alstab.text import counted

# Rules of thumb for the wording alone: the figures are always given beside it.
STABLE, PARTLY_STABLE = 0.8, 0.5
SETTLED = 0.9
_LABELS_TO_SETTLE = 20
_CLEAR_GAP = 0.05
_LEAST_ERROR_REMOVED = 0.05

_COMPARED = {
    "bootstrap": "{runs} trees, each grown on a bootstrap sample",
    "subsample": "{runs} trees, each grown on a random part of the rows",
    "halves": "{runs} pairs of trees, grown on disjoint halves of the rows",
    "one-row": "{runs} pairs of trees, grown before and after one more row",
    "by": "{runs} trees, one for each group",
}
_CRITERION_NAMES = {"entropy": "entropy", "dkm": "DKM"}


def _share(value: float | None) -> str:
    return percent(value).text


def stability_tables(records: list[Record]) -> Iterator[Table]:
    for group in grouped(records, "study", "dataset", "method"):
        first = group[0]
        figures = {"Same rule, exactly": "exact_stability"} if first["epsilon"] else {}
        near = f"within {first['epsilon']:g}%" if first["epsilon"] else "exactly"
        figures |= {
            f"Same rule, {near}": "region_stability",
            "Same class": "agreement",
            "Error": "error",
        }
        yield Table(
            ["Criterion", *figures, "Leaves"],
            [
                [
                    Cell(record["criterion"]),
                    *(percent(record[name], 1) for name in figures.values()),
                    number(record["leaves"], 1),
                ]
                for record in group
            ],
            f"{first['dataset']}: {_COMPARED[first['method']].format(runs=first['runs'])}, "
            f"compared on {counted(first['evaluated'], 'held-out row')}",
            list(stability_findings(group)),
        )


def steadiest(records: Sequence[Record]) -> Record:
    """The criterion to describe: entropy, unless another is clearly more stable and as accurate."""
    usual = records[0]
    for rival in records[1:]:
        gain = (rival["region_stability"] or 0) - (usual["region_stability"] or 0)
        if gain >= _CLEAR_GAP and rival["error"] <= usual["error"] + _CLEAR_GAP / 5:
            return rival
    return usual


def stability_findings(records: Sequence[Record]) -> Iterator[str]:
    """Sentences on one dataset and perturbation, from its row for each criterion."""
    best = steadiest(records)
    is_useful = best["error"] < best["majority_error"] * (1 - _LEAST_ERROR_REMOVED)
    yield _on_rules(best)
    yield (
        f"Two trees give the same class to {_share(best['agreement'])} of the rows (kappa "
        f"{best['kappa']:.2f}, where 0 is chance and 1 is perfect). A tree gets "
        f"{_share(best['error'])} wrong; always answering with the commonest class would get "
        f"{_share(best['majority_error'])} wrong."
    )
    if len(records) > 1:
        name = _CRITERION_NAMES[best["criterion"]]
        if best is records[0]:
            yield f"These figures are for {name}. DKM is no clear gain here."
        else:
            yield f"These figures are for {name}, which is more stable here and about as accurate."
    if best["left_out"]:
        yield (
            f"In a typical tree {best['left_out']:,.0f} of the {best['evaluated']:,} rows meet an "
            "unknown value, and so are left out of the figures on rules."
        )
    yield f"What to do: {_advice(best, is_useful)}"


def _on_rules(record: Record) -> str:
    share = record["region_stability"]
    if share is None:
        return "The rules cannot be compared: every held-out row meets an unknown value."
    verdict = "stable" if share >= STABLE else "partly stable" if share >= PARTLY_STABLE else None
    return (
        f"The rules are {verdict or 'unstable'}: two trees put {_share(share)} of the rows under "
        f"the same rule, with {tolerance_text(record['epsilon'])}."
    )


def _advice(record: Record, is_useful: bool) -> str:
    if not is_useful:
        return (
            "do not rely on this tree, stable or not: it is hardly better than a guess. It needs "
            "more telling columns or more rows."
        )
    if (record["region_stability"] or 0) >= STABLE:
        if record["method"] == "one-row":
            return "one row seldom matters. Before you present the rules, try bootstrap samples."
        return "you can present one tree's rules. Other data like this would give much the same."
    trust = "use the predictions, but " if record["kappa"] >= STABLE else ""
    cure = "" if trust else " For steadier predictions, use an ensemble."
    return (
        f"{trust}present only the rules that recur, not one whole tree. More rows or a smaller "
        f"tree (a higher --min-cases) may steady the rest.{cure}"
    )


def round_findings(rounds: Sequence[Record]) -> Iterator[str]:
    """Sentences on the latest round of `suggest`, from a row for each round so far."""
    last = rounds[-1]
    leaves, rows = counted(last["leaves"], "leaf", "leaves"), counted(last["labelled"], "label")
    yield f"Round {last['round']}: tree {last['tree_id']} has {leaves}, from {rows}."
    if last["agreement"] is None:
        yield "Label the rows and run this again, to see whether the tree has settled."
        return
    left_out = f", leaving out {last['left_out']:,} that meet an unknown value" * bool(
        last["left_out"]
    )
    if last["prevstab"] is not None:
        yield (
            f"PrevStab {last['prevstab']:.3f}: that share of the rows is under the same rule as in "
            f"the last round ({last['prevstab_5']:.3f} with {tolerance_text(5)})"
            f"{left_out}."
        )
    yield f"Agreement {last['agreement']:.3f}: that share has the same predicted class."
    compared = [entry for entry in rounds if entry["prevstab"] is not None]
    if len(compared) > 1:
        history = ", ".join(f"{entry['prevstab']:.2f}" for entry in compared[-10:])
        yield f"PrevStab by round: {history}."
    yield _on_settling(rounds)


def _on_settling(rounds: Sequence[Record]) -> str:
    if rounds[-1]["labelled"] <= rounds[-2]["labelled"]:
        return "There are no more labels than in the last round, so this says little of settling."
    if rounds[-1]["leaves"] == 1:
        return "The tree is a single leaf: it has found no rule yet. Keep labelling."
    start = len(rounds) - 1
    while (rounds[start]["prevstab_5"] or 0) >= SETTLED and start > 0:
        start -= 1
    steady, added = len(rounds) - 1 - start, rounds[-1]["labelled"] - rounds[start]["labelled"]
    if steady >= 2 and added >= _LABELS_TO_SETTLE:
        return f"The tree has settled: {added:,} labels in {steady} rounds have hardly changed it."
    if steady:
        return (
            f"The tree hardly changed. If that lasts for two rounds and {_LABELS_TO_SETTLE} "
            "labels, it has settled."
        )
    return "The tree is still changing. Keep labelling."
