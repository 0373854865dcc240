"""The rows of `query ranks` and `query compare`, laid out like the paper's Tables 2 and 3."""

from collections.abc import Iterator
from string import ascii_uppercase

from alstab.report.layout import (
    Cell,
    Record,
    Table,
    chances,
    distinct,
    fitted,
    gain,
    grouped,
    label_of,
    level_name,
    number,
    p_text,
    place_name,
    statistic_name,
)
from alstab.report.names import COMPARISON, p_phrase
from alstab.text import counted

_TESTS = {
    "nemenyi": "Friedman, then Nemenyi",
    "wilcoxon-holm": "Friedman, then Wilcoxon with Holm's correction",
    "holm": "Friedman, then Holm",
    "wilcoxon": "Wilcoxon",
}


def rank_tables(records: list[Record]) -> Iterator[Table]:
    """A ranking for each comparison, or one grid per criterion if there are many statistics."""
    has_letters = len(distinct(records, "method")) <= len(ascii_uppercase)
    if len(grouped(records, *COMPARISON)) > 1 and has_letters:
        for group in grouped(records, "criterion"):
            yield from _overview(group)
    else:
        yield from map(_ranking, grouped(records, "criterion", *COMPARISON))


def compare_tables(records: list[Record]) -> Iterator[Table]:
    """One table for each criterion or sampler that is held fixed."""
    for group in grouped(records, "criterion", "method"):
        first = group[0]
        a, b = first["a"], first["b"]
        winners = {"win": a, "loss": b, "none": "neither"}
        body = [
            [
                Cell(statistic_name(row)),
                gain(row["difference"]),
                *(number(row[name]) for name in ("datasets", "wins", "ties", "losses")),
                Cell(f"{row['t']:.10g}", True),
                Cell(p_text(row["p_value"]), True),
                Cell(winners[row["verdict"]], is_bold=row["verdict"] != "none"),
            ]
            for row in group
        ]
        place = ", ".join(filter(None, [place_name(first), first["method"]]))
        yield Table(
            ["statistic", "gain", "N", "wins", "ties", "losses", "T", "p", "significantly better"],
            body,
            f"{a} against {b} ({place})",
            [
                f"The mean gain, wins and losses are {a}'s, over the datasets. Wilcoxon's "
                f"signed-rank test, two-sided, at {level_name(first['alpha'])}."
            ],
            label=label_of("compare", first, first["method"], a, b),
        )
        if "rope" in first:
            yield Table(
                ["statistic", f"{a} better", "practically equal", f"{b} better"],
                [[Cell(statistic_name(row)), *chances(row)] for row in group],
                f"Probabilities for {a} against {b} ({place})",
                [
                    f"Differences within {first['rope']:g} count as none. The Bayesian signed-rank "
                    "test: how probable it is that each is the commonest outcome on such datasets."
                ],
                label=label_of("rope", first, first["method"], a, b),
            )


def _test_name(record: Record) -> str:
    control = f" against {record['control']}" if "control" in record else ""
    return f"{_TESTS[record['posthoc']]}{control}, at {level_name(record['alpha'])}"


def _ranking(records: list[Record]) -> Table:
    ordered = sorted(records, key=lambda row: row["average_rank"])
    first = ordered[0]
    has_control = "control" in first
    body = []
    for row in ordered:
        is_best = row["average_rank"] == first["average_rank"]
        beaten = [other["method"] for other in ordered if other["method"] in row["better_than"]]
        body.append(
            [
                Cell(row["method"], is_bold=is_best),
                number(row["average_rank"], 3, is_best),
                *([Cell(p_text(row["control_p_value"]), True)] if has_control else []),
                Cell(", ".join(beaten)),
            ]
        )
    return Table(
        [
            "method",
            "average rank",
            *(["adjusted p"] if has_control else []),
            "significantly better than",
        ],
        body,
        f"Ranks on {statistic_name(first)} over {counted(first['datasets'], 'dataset')} "
        f"({place_name(first)}); 1 is best",
        list(_findings(first, any(row["better_than"] for row in records))),
        label=label_of("ranks", first, statistic_name(first)),
    )


def _findings(record: Record, has_pairs: bool) -> Iterator[str]:
    if record["p_value"] is None:
        return
    p = p_phrase(record["p_value"])
    is_rejected = record["p_value"] <= record["alpha"]
    outcome = "the methods differ" if is_rejected else "no significant difference"
    if record["posthoc"] == "wilcoxon":
        yield f"{_test_name(record)}: {outcome} ({p})."
        return
    f = "infinite, as all datasets agree" if record["f"] is None else f"= {record['f']:.2f}"
    yield f"{_test_name(record)}: {outcome}."
    figures = f"χ² = {record['chi2']:.2f}; Iman and Davenport's F {f}, {p}"
    if record["posthoc"] == "nemenyi":
        figures += f"; critical difference {record['critical_difference']:.3f}"
    yield figures
    if is_rejected and not has_pairs:
        yield "No single pair can be told apart."


def _overview(records: list[Record]) -> Iterator[Table]:
    letters = dict(zip(distinct(records, "method"), ascii_uppercase, strict=False))

    def marked(row: Record) -> str:
        beaten = "".join(letters[method] for method in letters if method in row["better_than"])
        return f"{row['average_rank']:.3f} {beaten}".rstrip()

    body = []
    for group in grouped(records, *COMPARISON):
        best = min(row["average_rank"] for row in group)
        cells = {
            row["method"]: Cell(marked(row), is_bold=row["average_rank"] == best) for row in group
        }
        body.append(
            [
                Cell(statistic_name(group[0])),
                *(cells.get(method, Cell("")) for method in letters),
                number(group[0]["datasets"]),
                Cell(p_text(group[0]["p_value"]), True),
            ]
        )
    first = records[0]
    legend = [f"Letters name the methods that it beats significantly: {_test_name(first)}."]
    if first["posthoc"] != "wilcoxon":
        legend.append("p is that of Iman and Davenport's F, a form of Friedman's test.")
    tested = [row for row in records if row["critical_difference"] is not None]
    if first["posthoc"] == "nemenyi":
        sizes = {
            (len(group), group[0]["datasets"]): group[0]["critical_difference"]
            for group in grouped(tested, *COMPARISON)
        }
        legend += [
            f"The critical difference is {difference:.3f} for "
            f"{f'{methods} methods and ' if methods < len(letters) else ''}N = {datasets} datasets."
            for (methods, datasets), difference in sizes.items()
        ]
    header = ["statistic", *(f"{letter}: {name}" for name, letter in letters.items()), "N", "p"]
    title = f"Average ranks ({place_name(first)}); 1 is best"
    return fitted(header, body, title, legend, label=label_of("ranks", first))
