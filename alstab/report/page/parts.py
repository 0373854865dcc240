"""What a report is made of. Figures are drawn last, once the warehouse is closed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from matplotlib.figure import Figure

from alstab.report.layout import Layout, Table
from alstab.warehouse.rows import Rows


class Finding(NamedTuple):
    """`text` has a line for each paragraph. `basis` names the statistic behind it."""

    topic: str
    text: str
    basis: str = ""


class Drawing(NamedTuple):
    description: str
    draw: Callable[[], Figure]


@dataclass
class Block:
    """Tables or drawings, and the SQL of their rows. With a `summary` it can be folded."""

    tables: list[Table] = field(default_factory=list)
    drawings: list[Drawing] = field(default_factory=list)
    blocks: list["Block"] = field(default_factory=list)
    heading: str = ""
    command: str = ""
    sql: str = ""
    summary: str = ""
    is_open: bool = False

    def __bool__(self) -> bool:
        return bool(self.tables or self.drawings or self.command or any(self.blocks))


class Section(NamedTuple):
    title: str
    introduction: str
    blocks: list[Block]


@dataclass
class Chapter:
    title: str
    scope: str = ""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def add(self, title: str, introduction: str, *blocks: Block) -> None:
        """Add a section, unless it has nothing to show."""
        if any(blocks):
            self.sections.append(Section(title, introduction, list(filter(None, blocks))))

    def noting(self, rows: Rows) -> Rows:
        """Keep the notes of a query, each once."""
        self.notes += [note for note in rows.notes if note not in self.notes]
        return rows


def tabled(rows: Rows, layout: Layout, summary: str = "") -> Block:
    tables = list(layout(rows.records)) if rows.records else []
    return Block(tables, sql=rows.sql, summary=summary)
