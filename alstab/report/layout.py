"""A table as a reader sees it, whichever format then prints it."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

from alstab.shares import percent_text
from alstab.warehouse.csv_files import as_text
from alstab.warehouse.rows import Record as Record

PAGE_WIDTH = 100
GAP = 2
_SUMMARIES = {
    "weighted": "weighted mean of the curve",
    "final": "end of the curve",
    "area": "mean height of the curve",
}


class Cell(NamedTuple):
    """Plain text, never markup. Numbers are aligned on the right."""

    text: str
    is_number: bool = False
    is_bold: bool = False


@dataclass
class Table:
    """`body` may be a stream, to be read once. `legend` holds sentences to put below it.

    `header_tops` holds the first part of each heading, if they are set on two lines. `label`
    is what a paper refers to it by, if not its title.
    """

    header: Sequence[str]
    body: Iterable[Sequence[Cell]]
    title: str = ""
    legend: Sequence[str] = ()
    header_tops: Sequence[str] = ()
    label: str = ""


Layout = Callable[..., Iterable[Table]]  # of records, and of any options that it names


def cell(value: Any) -> Cell:
    """Any value, with six significant digits if it is a fraction."""
    if isinstance(value, float):
        return Cell(f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}", True)
    return Cell(as_text(value), isinstance(value, int | Decimal) and not isinstance(value, bool))


def plain_table(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> Table:
    """Rows as they are."""
    return Table(columns, ([cell(value) for value in row] for row in rows))


def number(value: float | None, decimals: int = 0, is_bold: bool = False) -> Cell:
    return Cell("" if value is None else f"{value:.{decimals}f}", True, is_bold)


def percent(share: float | None, decimals: int = 0) -> Cell:
    return Cell(percent_text(share, decimals), True)


def gain_text(difference: float) -> str:
    """With its sign, and about three digits."""
    size = abs(difference)
    if size and not 1e-4 <= size < 1e6:
        return f"{difference:+.1e}"
    return f"{difference:+.{4 if size < 1 else 2 if size < 100 else 0}f}" if size else "0"


def gain(difference: float) -> Cell:
    return Cell(gain_text(difference), True)


def chances(record: Record) -> list[Cell]:
    return [number(record[name], 3) for name in ("p_better", "p_equal", "p_worse")]


def p_text(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return "<0.0001" if p_value < 0.0001 else f"{p_value:.4f}"


def grouped(records: Iterable[Record], *columns: str) -> list[list[Record]]:
    """Records that agree in `columns`, in the order in which they first appear."""
    groups: dict[tuple[Any, ...], list[Record]] = {}
    for record in records:
        groups.setdefault(tuple(record[name] for name in columns), []).append(record)
    return list(groups.values())


def distinct(records: Iterable[Record], column: str) -> list[Any]:
    return list(dict.fromkeys(record[column] for record in records))


def metric_name(name: str) -> str:
    """A statistic as a sentence spells it. The name of an imported metric stays as it is."""
    return name.upper() if name in ("auc", "f1") else name


def statistic_name(record: Record) -> str:
    """Such as `runstab, ε = 5`."""
    measure = None if record["measure"] == "region" else record["measure"]
    epsilon = None if record["epsilon"] is None else f"ε = {record['epsilon']:g}"
    name = record.get("metric") or metric_name(record["statistic"])
    return ", ".join(filter(None, [name, measure, epsilon]))


def statistic_title(record: Record) -> str:
    name = statistic_name(record)
    return name if "metric" in record else name[0].upper() + name[1:]


def level_name(alpha: float) -> str:
    return f"\N{GREEK SMALL LETTER ALPHA} = {alpha:g}"


def held_fixed(record: Record) -> str | None:
    """The learner, or across learners the sampler. A cv study has neither."""
    return None if record.get("criterion") == "none" else record.get("criterion")


def place_name(record: Record) -> str:
    """Such as `study active, dkm`."""
    return ", ".join(
        filter(None, [f"study {record['study']}", held_fixed(record), summary_name(record)])
    )


def summary_name(record: Record) -> str | None:
    """Which number stands for a curve."""
    summary: str | None = record.get("summary")
    return _SUMMARIES.get(summary or "", summary)


def label_of(kind: str, record: Record, *more: str | None) -> str:
    """Tells a table from the others, and stays the same when its study grows."""
    return " ".join(filter(None, [kind, record["study"], held_fixed(record), *more]))


def fitted(
    header: Sequence[str],
    body: Sequence[Sequence[Cell]],
    title: str,
    legend: Sequence[str] = (),
    labels: int = 1,
    label: str = "",
) -> Iterator[Table]:
    """A grid that fits the page: headings fold at a hyphen, and then columns go on in a new table.

    Each table repeats the first `labels` columns.
    """

    def widths() -> list[int]:
        texts = zip(tops, bottoms, *([cell.text for cell in row] for row in body), strict=True)
        return [max(map(len, column)) + GAP for column in texts]

    tops, bottoms = [""] * len(header), list(header)
    if sum(widths()) > PAGE_WIDTH + GAP:
        tops = [found[0] if (found := re.match(".+?-(?=.)", name)) else "" for name in header]
        bottoms = [name.removeprefix(top) for name, top in zip(header, tops, strict=True)]
    needed = widths()
    room = PAGE_WIDTH + GAP - sum(needed[:labels])
    blocks: list[list[int]] = []
    for index in range(labels, len(header)):
        if not blocks or sum(needed[other] for other in [*blocks[-1], index]) > room:
            blocks.append([])
        blocks[-1].append(index)
    for part, block in enumerate(blocks, 1):
        shown = [*range(labels), *block]
        yield Table(
            [bottoms[index] for index in shown],
            [[row[index] for index in shown] for row in body],
            title if block is blocks[0] else f"{title} (continued)",
            legend if block is blocks[-1] else (),
            [tops[index] for index in shown] if any(tops[index] for index in shown) else (),
            (label or title) + (f" {part}" if part > 1 else ""),
        )
