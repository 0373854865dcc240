"""What the rounds of `suggest` mean, in words that anyone can act on."""

from collections.abc import Iterator, Sequence

from alstab.report.layout import Record
from alstab.report.tables.tree_tables import tolerance_text
from alstab.shares import share, told_apart
from alstab.text import counted

# Rules of thumb for the wording alone: the figures are always given beside it.
SETTLED = 0.9
_KEPT = "The tree that `fit` would keep"
_ROUNDS_TO_SETTLE, _LABELS_TO_SETTLE, _GROWTH_TO_SETTLE = 3, 20, 0.25


def round_findings(rounds: Sequence[Record]) -> Iterator[str]:
    """Describe the latest round, from the rows of the macro `suggest_rounds`."""
    last = rounds[-1]
    leaves, rows = counted(last["leaves"], "leaf", "leaves"), counted(last["labelled"], "label")
    yield f"Round {last['round']}: tree {last['tree_id']} has {leaves}, from {rows}."
    if last["agreement"] is None:
        yield "Label the rows and run this again, to see whether the tree has settled."
        return
    if last["prevstab_5"] is not None:
        left_out = f", leaving out {last['left_out']:,} that meet an unknown value"
        yield (
            f"{share(last['prevstab_5'])} of the rows are under the same rule as in the last "
            f"round, with {tolerance_text(5)}{left_out if last['left_out'] else ''}."
        )
    yield f"{share(last['agreement'])} get the same class."
    history = [entry["prevstab_5"] for entry in rounds if entry["prevstab_5"] is not None][-10:]
    if len(history) > 1:
        yield f"Same rule, round by round: {', '.join(told_apart(SETTLED, *history)[1:])}."
    yield _on_settling(rounds)


def _on_settling(rounds: Sequence[Record]) -> str:
    if rounds[-1]["labelled"] <= rounds[-2]["labelled"]:
        return "There are no more labels than in the last round, so this says little of settling."
    if rounds[-1]["kept_leaves"] == 1:
        return f"{_KEPT} is a single leaf: it has found no rule yet. Keep labelling."
    start = len(rounds) - 1
    while _is_steady(rounds[start]) and start > 0:
        start -= 1
    steady, added = len(rounds) - 1 - start, rounds[-1]["labelled"] - rounds[start]["labelled"]
    wanted = max(_LABELS_TO_SETTLE, round(_GROWTH_TO_SETTLE * rounds[start]["labelled"]))
    if steady >= _ROUNDS_TO_SETTLE and added >= wanted:
        return f"{_KEPT} has settled: {added:,} labels in {steady} rounds have hardly changed it."
    if steady:
        return (
            f"{_KEPT} hardly changed. If that lasts for {_ROUNDS_TO_SETTLE} rounds and "
            f"{wanted:,} labels, it has settled."
        )
    return f"{_KEPT} is still changing. Keep labelling."


def _is_steady(entry: Record) -> bool:
    """Tell whether a round hardly changed the tree. Kappa shows changes to a rare class too."""
    return bool(min(entry["kept_prevstab"] or 0, entry["kept_kappa"] or 0) >= SETTLED)
