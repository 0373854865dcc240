"""Reports what a warehouse holds, and what is unfinished."""

from alstab.errors import listing
from alstab.text import counted
from alstab.warehouse.file.opening import BusyError
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, Rows, column, select
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.methods import finishing, stale_notes
from alstab.warehouse.storing.studies import REDO, all_studies

# Each row is one item, and fills the columns that apply to it.
_STATUS_COLUMNS = [
    "item",
    "study",
    "kind",
    "dataset",
    "row_count",
    "attribute_count",
    "class_count",
    "datasets",
    "planned_units",
    "stored_units",
    "failed_units",
    "waiting_units",
    "is_finished",
    "criterion",
    "method",
    "run",
    "cause",
    "split",
    "model",
    "versions",
    "rules",
]

_ITEM_QUERIES = {
    "dataset": """
        select dataset, row_count, attribute_count, class_count from datasets order by dataset
        """,
    "study": statement("study_status"),
    "model": """
        select model, max(version) as versions, arg_max(rules, version) as rules,
            arg_max(row_count, version) as row_count
        from models group by model order by model
        """,
    "unfinished": "from study_progress where not is_finished order by study, dataset",
    "failure": "select * exclude (failed_at, traceback) from failures order by all",
}


def status(store: Store) -> Rows:
    """List the datasets, studies, models and failures, with notes on how to finish the work."""
    try:
        with store.read() as connection:
            records = _status_records(connection)
            notes = _next_steps(connection, records)
    except BusyError as busy:
        raise BusyError(busy.reason, spool_note(store)) from None
    if waiting := len(store.spooled()):
        records.append({"item": "spool", "waiting_units": waiting})
        notes.append(spool_note(store))
    return Rows(
        _STATUS_COLUMNS, [dict.fromkeys(_STATUS_COLUMNS) | record for record in records], notes
    )


def spool_note(store: Store) -> str:
    """Return a note on the results that wait in the spool, or "" if there are none."""
    waiting = len(store.spooled())
    if not waiting:
        return ""
    return (
        f"{store.spool_folder} holds {counted(waiting, 'result')}, for the current or the next "
        f"`alstab run` on {store.path} to store."
    )


def _status_records(connection: Connection) -> list[Record]:
    return [
        {"item": item} | record
        for item, query in _ITEM_QUERIES.items()
        for record in select(connection, query).records
    ]


def _next_steps(connection: Connection, records: list[Record]) -> list[str]:
    notes = [] if records else ["The warehouse is empty. Start with `alstab add`."]
    studies = all_studies(connection, with_redos=True)
    unfinished = [record["study"] for record in records if record["item"] == "unfinished"]
    unfinished += [name for name in studies if name.endswith(REDO)]
    if unused := _unused_datasets(connection):
        if "active" in studies:
            notes.append(f"In no study yet: {listing(unused)}.")
            unfinished.append("active")
        else:
            notes.append(f"In no study yet: {listing(unused)}. `alstab run` starts one.")
    notes += [finishing(connection, studies[name]) for name in dict.fromkeys(unfinished)]
    return notes + [note for study in studies.values() for note in stale_notes(connection, study)]


def _unused_datasets(connection: Connection) -> list[str]:
    return column(
        connection,
        "select name from stored_datasets anti join stored_series using (dataset_id)"
        " where not list_contains(suites, 'model') order by name",
    )
