"""The findings in plain sentences. Each only puts the rows of a query into words."""

from collections.abc import Iterable, Iterator

from alstab.metrics import STATISTICS
from alstab.report.layout import distinct, grouped
from alstab.report.names import STATISTIC_KEY, metric_name, significant_count, statistic_label
from alstab.report.page.parts import Finding
from alstab.text import counted
from alstab.warehouse.rows import Record


def _and_list(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def leader_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query ranks`: who leads on each statistic, and whether the test bears that out."""
    if len(distinct(records, "method")) < 2:
        return
    has_learners = len(distinct(records, "criterion")) > 1
    for comparison in grouped(records, *STATISTIC_KEY):
        first = comparison[0]
        sentences = [
            (f"Under {group[0]['criterion']}, " if has_learners else "") + _leader_sentence(group)
            for group in grouped(comparison, "criterion")
        ]
        basis = statistic_label(first) if first["measure"] or "metric" in first else ""
        yield Finding(STATISTICS[first["statistic"]].best, "\n".join(sentences), basis)


def order_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query ranks`: the whole ranking on the first statistic."""
    if len(distinct(records, "method")) < 2:
        return
    comparison = grouped(records, *STATISTIC_KEY)[0]
    groups = grouped(comparison, "criterion")
    lines = []
    for group in groups:
        ordered = sorted(group, key=lambda row: row["average_rank"])
        places = ", ".join(f"{row['method']} {row['average_rank']:.2f}" for row in ordered)
        under = f" under {group[0]['criterion']}" if len(groups) > 1 else ""
        over = counted(group[0]["datasets"], "dataset")
        lines.append(f"By average rank over {over}{under}, the best first: {places}.")
    yield Finding("Ranking", "\n".join(lines), statistic_label(comparison[0]))


def _leader_sentence(records: list[Record]) -> str:
    best = min(row["average_rank"] for row in records)
    leaders = [row for row in records if row["average_rank"] == best]
    first, names = leaders[0], _and_list(row["method"] for row in leaders)
    ranks, are = ("ranks", "is") if len(leaders) == 1 else ("rank", "are")
    if first["p_value"] is None:
        return f"{names} {ranks} first, on one dataset, which is too few for a test."
    lead = f"{names} {ranks} first ({best:.2f} on average)"
    beaten = [
        row["method"]
        for row in records
        if all(row["method"] in leader["better_than"] for leader in leaders)
    ]
    if beaten:
        return f"{lead} and {are} significantly better than {_and_list(beaten)}."
    if winners := [row for row in records if row["better_than"]]:
        # Wilcoxon's test weighs the gaps, so it can favour the method that wins less often.
        winner, losers = winners[0]["method"], _and_list(winners[0]["better_than"])
        return f"{lead}, but the test finds {winner} better than {losers}."
    if first["p_value"] <= first["alpha"]:
        return f"{lead}; the methods differ, but no single pair can be told apart."
    return f"{lead}, but no difference is significant."


def learner_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query compare` on one statistic: with which samplers each of two learners wins."""
    if all(row["datasets"] < 2 for row in records):
        return
    first = records[0]
    clauses = [
        f"{first[side]} is significantly better with {_and_list(samplers)}"
        for side, verdict in (("a", "win"), ("b", "loss"))
        if (samplers := [row["method"] for row in records if row["verdict"] == verdict])
    ]
    if tied := [row["method"] for row in records if row["verdict"] == "none"]:
        clauses.append(f"neither is significantly better with {_and_list(tied)}")
    yield Finding("Steadier learner", "; ".join(clauses) + ".", statistic_label(first))


def verdict_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query verdicts`: how many differences each test finds significant."""
    for group in grouped(records, "criterion", "split"):
        counts = (
            f"{significant_count(row)} by {row['test']}" for row, *_ in grouped(group, "test")
        )
        yield Finding(
            f"Against {group[0]['baseline']}",
            f"Of the comparisons on single datasets, these are significant: {_and_list(counts)}.",
            metric_name(group[0]["metric"]),
        )


def rejection_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query rejections`: each test's Type I error, and its power."""
    equal = [row for row in records if not row["advantage"]]
    alpha = equal[0]["alpha"]
    excessive = [row["test"] for row in equal if row["rate_low"] > alpha]
    verdict = f"No rate is clearly above the {100 * alpha:g}% that alpha allows."
    if excessive:
        verdict = f"For {_and_list(excessive)} that is clearly above the {100 * alpha:g}% allowed."
    yield Finding(
        "False alarms",
        f"Two equal learners are called different in {_list_rates(equal)}. {verdict}",
    )
    if largest := max(row["advantage"] for row in records):
        found = [row for row in records if row["advantage"] == largest]
        yield Finding("Power", f"An advantage of {largest:g} is found in {_list_rates(found)}.")


def _list_rates(records: list[Record]) -> str:
    return _and_list(
        f"{row['rate']:.1%}{' of trials' if row is records[0] else ''} by {row['test']}"
        for row in records
    )


def claim_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query claims`: which claims have each verdict."""
    for group in grouped(records, "verdict"):
        yield Finding(
            group[0]["verdict"].capitalize(),
            f"{len(group)} of {counted(len(records), 'claim')}: "
            f"{_and_list(row['claim'] for row in group)}.",
        )
