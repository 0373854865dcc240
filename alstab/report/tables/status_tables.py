"""Lays out `alstab status`."""

from collections.abc import Iterator

from alstab.report.layout import Cell, Record, Table, cell, grouped, held_fixed
from alstab.text import counted

_MOST_CAUSES = 20
_MOST_RUNS = 8


def status_tables(records: list[Record]) -> Iterator[Table]:
    items = {group[0]["item"]: group for group in grouped(records, "item")}
    if datasets := items.get("dataset"):
        counts = ("row_count", "attribute_count", "class_count")
        yield Table(
            ["dataset", "rows", "attributes", "classes"],
            [[cell(row["dataset"]), *(_count(row[name]) for name in counts)] for row in datasets],
            "Datasets",
        )
    if models := items.get("model"):
        counts = ("versions", "rules", "row_count")
        yield Table(
            ["model", "versions", "rules", "rows"],
            [[cell(row["model"]), *(_count(row[name]) for name in counts)] for row in models],
            "Models",
        )
    if studies := items.get("study"):
        yield Table(
            ["study", "kind", "datasets", "runs stored", "state"],
            [
                [cell(row["study"]), cell(row["kind"]), _count(row["datasets"]), *_progress(row)]
                for row in studies
            ],
            "Studies",
        )
    if unfinished := items.get("unfinished"):
        yield Table(
            ["study", "dataset", "runs stored", "state"],
            [[cell(row["study"]), cell(row["dataset"]), *_progress(row)] for row in unfinished],
            "Unfinished",
        )
    if failures := items.get("failure"):
        yield _failure_table(failures)


def _count(count: int) -> Cell:
    return Cell(f"{count:,}", is_number=True)


def _progress(row: Record) -> list[Cell]:
    if row["planned_units"] is None:
        return [Cell(""), Cell("imported" if row["datasets"] else "empty")]
    stored, planned = row["stored_units"], row["planned_units"]
    state = "finished" if row["is_finished"] else f"{100 * stored // planned}%"
    if row["failed_units"]:
        state += f", {row['failed_units']:,} failed"
    return [Cell(f"{stored:,} of {planned:,}", is_number=True), Cell(state)]


def _failure_table(failures: list[Record]) -> Table:
    place = ["study", "dataset", "criterion", "method"]
    failures = [{**row, "criterion": held_fixed(row)} for row in failures]
    groups = grouped(failures, *place, "cause")
    body = []
    for group in groups[:_MOST_CAUSES]:
        runs = ", ".join(str(row["run"]) for row in group[:_MOST_RUNS])
        if len(group) > _MOST_RUNS:
            runs += f" and {len(group) - _MOST_RUNS:,} more"
        body.append(
            [*(cell(group[0][name]) for name in place), Cell(runs), cell(group[0]["cause"])]
        )
    rest = sum(map(len, groups[_MOST_CAUSES:]))
    legend = [f'And {counted(rest, "other")}: alstab sql "from failures"'] if rest else []
    return Table([*place, "runs", "cause"], body, "Failed runs", legend)
