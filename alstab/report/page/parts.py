"""What a report is made of. Figures are drawn last, once the warehouse is closed."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from matplotlib.figure import Figure

from alstab.report.layout import Layout, Table
from alstab.warehouse.rows import Rows

MOST_DRAWN_NODES = 60  # of a larger tree, the report draws only the top

_Noted = TypeVar("_Noted", bound=Rows)


class Finding(NamedTuple):
    """A result in words. `text` has a line per paragraph, and `basis` names the statistic."""

    topic: str
    text: str
    basis: str = ""


class Illustration(NamedTuple):
    """A figure that is yet to be drawn, and its alternative text."""

    description: str
    draw: Callable[[], Figure]


@dataclass
class Block:
    """Tables or figures, and the SQL of their rows. With a `summary` it can be folded."""

    tables: list[Table] = field(default_factory=list)
    figures: list[Illustration] = field(default_factory=list)
    blocks: list["Block"] = field(default_factory=list)
    heading: str = ""
    command: str = ""
    sql: str = ""
    summary: str = ""
    is_open: bool = False

    def __bool__(self) -> bool:
        return bool(self.tables or self.figures or self.command or any(self.blocks))


class Section(NamedTuple):
    """A part of a chapter, with a link of its own."""

    title: str
    introduction: str
    blocks: list[Block]


@dataclass
class Chapter:
    """All that the report says on one study or model. Its findings and notes open the page."""

    title: str
    scope: str = ""
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    sections: list[Section] = field(default_factory=list)

    def add(self, title: str, introduction: str, *blocks: Block) -> None:
        """Add a section, unless it has nothing to show."""
        if any(blocks):
            self.sections.append(Section(title, introduction, list(filter(None, blocks))))

    def keep_notes(self, rows: _Noted) -> _Noted:
        """Add the notes of a query that the chapter lacks, and return its rows."""
        self.notes += [note for note in rows.notes if note not in self.notes]
        return rows


def table_block(rows: Rows, layout: Layout, summary: str = "") -> Block:
    """A block with the tables of a query, and its SQL."""
    tables = list(layout(rows.records)) if rows.records else []
    return Block(tables, sql=rows.sql, summary=summary)
