"""The parts of the HTML report, its findings in sentences, and how it is rendered."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import NamedTuple, TypeVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup, escape
from matplotlib.figure import Figure

from alstab.queries import labels
from alstab.registry import STATISTICS
from alstab.report.canvas import legible, render_figure
from alstab.storage.sql import Record, Rows
from alstab.tables import Layout, Table, distinct, group_by
from alstab.text import counted
from alstab.version import __version__

_Noted = TypeVar("_Noted", bound=Rows)

# Text in the figures is then about as large as that of the tables.
_PIXELS_PER_INCH = 104
# Below this share of its size a figure is scrolled rather than shrunk.
_LEAST_SCALE = 0.62

_TAG = re.compile(r"<[^>]+>")
_LONG_DECIMAL = re.compile(r"(\.\d\d)\d+")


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


def table_block(rows: Rows, layout: Layout, *figures: Illustration, summary: str = "") -> Block:
    """A block with the tables of a query, any figures of it, and its SQL."""
    tables = list(layout(rows.records)) if rows.records else []
    return Block(tables, list(figures), sql=rows.sql, summary=summary)


def render_page(title: str | None, warehouse: Path, chapters: list[Chapter]) -> str:
    """Draw the chapters' figures, and return the whole page as HTML."""
    numbers = count(1)
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: legible(value) if type(value) is str else value,
    )
    return environment.get_template("page.html").render(
        title=title or (chapters[0].title if len(chapters) == 1 else f"Results: {warehouse.stem}"),
        subtitle=f"From the warehouse {warehouse.name}",
        chapters=chapters,
        version=__version__,
        svg=lambda figure: _inline_svg(figure, f"f{next(numbers)}-"),
    )


def leader_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query ranks`: who leads on each statistic, and whether the test bears that out."""
    if len(distinct(records, "method")) < 2:
        return
    has_learners = len(distinct(records, "criterion")) > 1
    for comparison in group_by(records, *labels.STATISTIC_KEY):
        first = comparison[0]
        sentences = [
            (f"Under {group[0]['criterion']}, " if has_learners else "") + _leader_sentence(group)
            for group in group_by(comparison, "criterion")
        ]
        if shares := [row["overlap"] for row in comparison if row.get("overlap")]:
            span = f"{min(shares):.0%} to {max(shares):.0%}"
            sentences.append(f"{labels.OVERLAP_EXPLAINED} Here it is {span}.")
        basis = labels.statistic_label(first) if first["measure"] or "metric" in first else ""
        yield Finding(STATISTICS[first["statistic"]].best, "\n".join(sentences), basis)


def order_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query ranks`: the whole ranking on the first statistic."""
    if len(distinct(records, "method")) < 2:
        return
    comparison = group_by(records, *labels.STATISTIC_KEY)[0]
    groups = group_by(comparison, "criterion")
    lines = []
    for group in groups:
        ordered = sorted(group, key=lambda row: row["average_rank"])
        places = ", ".join(f"{row['method']} {row['average_rank']:.2f}" for row in ordered)
        under = f" under {group[0]['criterion']}" if len(groups) > 1 else ""
        over = counted(group[0]["datasets"], "dataset")
        lines.append(f"By average rank over {over}{under}, the best first: {places}.")
    yield Finding("Ranking", "\n".join(lines), labels.statistic_label(comparison[0]))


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
    yield Finding("Steadier learner", "; ".join(clauses) + ".", labels.statistic_label(first))


def verdict_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query verdicts`: how many differences each test finds significant."""
    for group in group_by(records, "criterion", "split"):
        first, tests = group[0], [rows[0] for rows in group_by(group, "test")]
        counts = _and_list(f"{labels.significant_count(row)} by {row['test']}" for row in tests)
        text = f"Of the comparisons on single datasets, these are significant: {counts}."
        yield Finding(f"Against {first['baseline']}", text, labels.metric_name(first["metric"]))


def rejection_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query rejections`: each test's Type I error, and its power."""
    equal = [row for row in records if not row["advantage"]]
    alpha = equal[0]["alpha"]
    excessive = [row["test"] for row in equal if row["rate_low"] > alpha]
    verdict = f"No rate is clearly above the {100 * alpha:g}% that alpha allows."
    if excessive:
        verdict = f"For {_and_list(excessive)} that is clearly above the {100 * alpha:g}% allowed."
    text = f"Two equal learners are called different in {_list_rates(equal)}. {verdict}"
    yield Finding("False alarms", text)
    if largest := max(row["advantage"] for row in records):
        found = [row for row in records if row["advantage"] == largest]
        yield Finding("Power", f"An advantage of {largest:g} is found in {_list_rates(found)}.")


def claim_findings(records: list[Record]) -> Iterator[Finding]:
    """From `query claims`: which claims have each verdict."""
    for group in group_by(records, "verdict"):
        names = _and_list(row["claim"] for row in group)
        text = f"{len(group)} of {counted(len(records), 'claim')}: {names}."
        yield Finding(group[0]["verdict"].capitalize(), text)


def _and_list(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last


def _leader_sentence(records: list[Record]) -> str:
    best = min(row["average_rank"] for row in records)
    leaders = [row for row in records if row["average_rank"] == best]
    first, names = leaders[0], _and_list(row["method"] for row in leaders)
    ranks, are = ("ranks", "is") if len(leaders) == 1 else ("rank", "are")
    if first["p_value"] is None:
        return f"{names} {ranks} first, on one dataset, which is too few for a test."
    lead = f"{names} {ranks} first ({best:.2f} on average)"
    beaten_by_all = set.intersection(*(set(row["better_than"]) for row in leaders))
    if beaten := [row["method"] for row in records if row["method"] in beaten_by_all]:
        return f"{lead} and {are} significantly better than {_and_list(beaten)}."
    if winners := [row for row in records if row["better_than"]]:
        # Wilcoxon's test weighs the gaps, so it can favour the method that wins less often.
        winner, losers = winners[0]["method"], _and_list(winners[0]["better_than"])
        return f"{lead}, but the test finds {winner} better than {losers}."
    if first["p_value"] <= first["alpha"]:
        return f"{lead}; the methods differ, but no single pair can be told apart."
    return f"{lead}, but no difference is significant."


def _list_rates(records: list[Record]) -> str:
    return _and_list(
        f"{row['rate']:.1%}{' of trials' if row is records[0] else ''} by {row['test']}"
        for row in records
    )


def _inline_svg(illustration: Illustration, prefix: str) -> Markup:
    """Draw a figure as an element of the page, so that its text can be searched and copied."""
    figure = illustration.draw()
    svg, width = render_figure(figure, "svg").decode(), figure.get_figwidth() * _PIXELS_PER_INCH
    opening = re.search(r'<svg [^>]*(viewBox="[^"]+")[^>]*>', svg)
    assert opening
    # matplotlib escapes < and > in text, so only its own tags are rewritten.
    body = _TAG.sub(lambda tag: _tidy_tag(tag[0], prefix), svg[opening.end() :])
    return Markup(
        f'<svg {opening[1]} role="img" aria-label="{escape(legible(illustration.description))}" '
        f'style="width: {width:.0f}px; min-width: {width * _LEAST_SCALE:.0f}px">{body}'
    )


def _tidy_tag(tag: str, prefix: str) -> str:
    """Prefix a tag's ids, which must be unique in the page, and round it to two decimals."""
    tag = re.sub(r'( id="|href="#|url\(#)', rf"\1{prefix}", tag)
    return _LONG_DECIMAL.sub(r"\1", " ".join(tag.split()))
