"""The rows of `alstab status`, laid out for a reader."""

from collections.abc import Iterator

from alstab.report.layout import Table, grouped, number, text
from alstab.report.names import learner_name
from alstab.text import counted
from alstab.warehouse.rows import Record

_MOST_CAUSES = 20
_MOST_RUNS = 8


def status_tables(records: list[Record]) -> Iterator[Table]:
    """A table for each kind of item that the warehouse holds."""
    rows = number("rows", "row_count", ",")
    progress = [number("runs stored", _runs_stored), text("state", _state)]
    sections = {
        ("dataset", "Datasets"): [
            text("dataset"),
            rows,
            number("attributes", "attribute_count", ","),
            number("classes", "class_count", ","),
        ],
        ("model", "Models"): [
            text("model"),
            number("versions", format=","),
            number("rules", format=","),
            rows,
        ],
        ("study", "Studies"): [
            text("study"),
            text("kind"),
            number("datasets", format=","),
            *progress,
        ],
        ("unfinished", "Unfinished"): [text("study"), text("dataset"), *progress],
    }
    items = {group[0]["item"]: group for group in grouped(records, "item")}
    for (item, title), columns in sections.items():
        if item in items:
            yield Table.of(columns, items[item], title)
    if "failure" in items:
        yield _failure_table(items["failure"])


def _runs_stored(row: Record) -> str | None:
    planned = row["planned_units"]
    return None if planned is None else f"{row['stored_units']:,} of {planned:,}"


def _state(row: Record) -> str:
    if (planned := row["planned_units"]) is None:
        return "imported" if row["datasets"] else "empty"
    state = "finished" if row["is_finished"] else f"{100 * row['stored_units'] // planned}%"
    return state + (f", {row['failed_units']:,} failed" if row["failed_units"] else "")


def _failure_table(failures: list[Record]) -> Table:
    """A row for each series and cause, which lists the runs that failed so."""
    groups = grouped(failures, "study", "dataset", "criterion", "method", "cause")
    causes = []
    for group in groups[:_MOST_CAUSES]:
        runs = ", ".join(str(row["run"]) for row in group[:_MOST_RUNS])
        if len(group) > _MOST_RUNS:
            runs += f" and {len(group) - _MOST_RUNS:,} more"
        causes.append(group[0] | {"runs": runs, "criterion": learner_name(group[0])})
    columns = [text(name) for name in ("study", "dataset", "criterion", "method", "runs", "cause")]
    rest = sum(map(len, groups[_MOST_CAUSES:]))
    legend = [f'And {counted(rest, "other")}: alstab sql "from failures"'] if rest else []
    return Table.of(columns, causes, "Failed runs", legend)
