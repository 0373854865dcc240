"""`status`: what a warehouse holds, and what is unfinished."""

from collections.abc import Iterator

from duckdb import DuckDBPyConnection

from alstab.errors import listing
from alstab.queries.labels import learner_name
from alstab.storage.connect import BusyError
from alstab.storage.methods import finishing, stale_notes
from alstab.storage.sql import Record, Rows, column, select, statement
from alstab.storage.store import Store
from alstab.storage.studies import REDO, all_studies
from alstab.tables import Table, group_by, number, text
from alstab.text import counted

# Each row is one item, and fills the columns that apply to it.
_STATUS_COLUMNS = [
    *("item", "study", "kind", "dataset"),
    *("row_count", "attribute_count", "class_count"),
    *("datasets", "planned_units", "stored_units", "failed_units", "waiting_units", "is_finished"),
    *("criterion", "method", "run", "cause", "split"),
    *("model", "versions", "rules"),
]

_ITEM_QUERIES = {
    "dataset": "select dataset, row_count, attribute_count, class_count from datasets order by all",
    "study": statement("study_status"),
    "model": """
        select model, max(version) as versions, arg_max(rules, version) as rules,
            arg_max(row_count, version) as row_count
        from models group by model order by model
        """,
    "unfinished": "from study_progress where not is_finished order by study, dataset",
    "failure": "select * exclude (failed_at, traceback) from failures order by all",
}
_MOST_CAUSES = 20
_MOST_RUNS = 8


def status(store: Store) -> Rows:
    """List the datasets, studies, models and failures, with notes on how to finish the work."""
    try:
        with store.read() as connection:
            records: list[Record] = [
                dict.fromkeys(_STATUS_COLUMNS) | {"item": item} | record
                for item, query in _ITEM_QUERIES.items()
                for record in select(connection, query).records
            ]
            notes = _next_steps(connection, records)
    except BusyError as busy:
        raise BusyError(busy.reason, *spool_notes(store)) from None
    if waiting := len(store.spooled()):
        records.append(dict.fromkeys(_STATUS_COLUMNS) | {"item": "spool", "waiting_units": waiting})
    return Rows(_STATUS_COLUMNS, records, notes + spool_notes(store))


def spool_notes(store: Store) -> list[str]:
    """Return a note on the results that wait in the spool, if there are any."""
    if not (waiting := len(store.spooled())):
        return []
    return [
        f"{store.spool_folder} holds {counted(waiting, 'result')}, for the current or the next "
        f"`alstab run` on {store.path} to store."
    ]


def status_tables(records: list[Record]) -> Iterator[Table]:
    """A table for each kind of item that the warehouse holds."""
    rows, datasets = number("rows", "row_count", ","), number("datasets", format=",")
    shape = [number("attributes", "attribute_count", ","), number("classes", "class_count", ",")]
    sizes = [number(name, format=",") for name in ("versions", "rules")]
    progress = [number("runs stored", _runs_stored), text("state", _state)]
    sections = {
        ("dataset", "Datasets"): [text("dataset"), rows, *shape],
        ("model", "Models"): [text("model"), *sizes, rows],
        ("study", "Studies"): [text("study"), text("kind"), datasets, *progress],
        ("unfinished", "Unfinished"): [text("study"), text("dataset"), *progress],
    }
    items = {group[0]["item"]: group for group in group_by(records, "item")}
    for (item, title), columns in sections.items():
        if item in items:
            yield Table.of(columns, items[item], title)
    if "failure" in items:
        yield _failure_table(items["failure"])


def _next_steps(connection: DuckDBPyConnection, records: list[Record]) -> list[str]:
    notes = [] if records else ["The warehouse is empty. Start with `alstab add`."]
    studies = all_studies(connection, with_redos=True)
    unfinished = [record["study"] for record in records if record["item"] == "unfinished"]
    unfinished += [name for name in studies if name.endswith(REDO)]
    if unused := column(
        connection,
        "select name from stored_datasets anti join stored_series using (dataset_id)"
        " where not list_contains(suites, 'model') order by name",
    ):
        if "active" in studies:
            notes.append(f"In no study yet: {listing(unused)}.")
            unfinished.append("active")
        else:
            notes.append(f"In no study yet: {listing(unused)}. `alstab run` starts one.")
    notes += [finishing(connection, studies[name]) for name in dict.fromkeys(unfinished)]
    return notes + [note for study in studies.values() for note in stale_notes(connection, study)]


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
    groups = group_by(failures, "study", "dataset", "criterion", "method", "cause")
    causes = []
    for group in groups[:_MOST_CAUSES]:
        runs = listing((row["run"] for row in group), _MOST_RUNS)
        causes.append(group[0] | {"runs": runs, "criterion": learner_name(group[0])})
    columns = [text(name) for name in ("study", "dataset", "criterion", "method", "runs", "cause")]
    rest = sum(map(len, groups[_MOST_CAUSES:]))
    legend = [f'And {counted(rest, "other")}: alstab sql "from failures"'] if rest else []
    return Table.of(columns, causes, "Failed runs", legend)
