"""The rows of `query claims`, laid out for a reader."""

from collections.abc import Iterator

from alstab.report.layout import Table, text
from alstab.warehouse.rows import Record


def claim_tables(records: list[Record]) -> Iterator[Table]:
    """The claims with their verdicts, and then the rule by which each is judged."""

    def holds_in(row: Record) -> str:
        return f"{row['held_in']} of {row['splits']}" if row["splits"] > 1 else ""

    columns = [
        *map(text, ("claim", "statement", "published", "ours")),
        text("verdict", bold_if=lambda row: row["verdict"] == "not reproduced"),
    ]
    legend = []
    if any(row["splits"] > 1 for row in records):
        columns.append(text("splits", holds_in))
        legend.append(
            "The verdict pools all splits. The last column counts those in which it holds alone."
        )
    title = "The claims of Dwyer & Holte (ECML 2007), and of Banfield et al.'s poster on ensembles"
    yield Table.of(columns, records, title, legend, "claims")
    yield Table.of([text("claim"), text("rule")], records, "When a claim counts as reproduced")
