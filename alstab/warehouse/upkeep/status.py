"""What a warehouse holds, and what is unfinished."""

from alstab.errors import listing
from alstab.text import counted
from alstab.warehouse.file.opening import BusyError
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, Rows, column, select
from alstab.warehouse.sql import statement
from alstab.warehouse.storing.methods import finishing, stale_notes
from alstab.warehouse.storing.studies import REDO, all_studies

# Each row is one item, and fills the columns that apply to it.
COLUMNS = [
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

_ITEMS = {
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
    try:
        with store.read() as connection:
            records = _records(connection)
            unused, studies = _unused_datasets(connection), all_studies(connection, with_redos=True)
            unfinished = {one["study"]: 1 for one in records if one["item"] == "unfinished"}
            unfinished |= {name: 1 for name in studies if name.endswith(REDO)}
            unfinished |= {"active": 1} if unused and "active" in studies else {}
            cures = [finishing(connection, studies[name]) for name in unfinished]
            cures += [note for one in studies.values() for note in stale_notes(connection, one)]
    except BusyError as busy:
        raise BusyError(busy.path, busy.holder, spool_note(store)) from None
    notes = []
    if not records:
        notes.append("The warehouse is empty. Start with `alstab add`.")
    if unused:
        notes.append(
            f"In no study yet: {listing(unused)}."
            + " `alstab run` starts one." * ("active" not in studies)
        )
    notes += cures
    if waiting := len(store.spooled()):
        records.append({"item": "spool", "waiting_units": waiting})
        notes.append(spool_note(store))
    return Rows(COLUMNS, [dict.fromkeys(COLUMNS) | record for record in records], notes)


def spool_note(store: Store) -> str:
    """Empty if nothing is waiting."""
    waiting = len(store.spooled())
    if not waiting:
        return ""
    return (
        f"{store.spool_folder} holds {counted(waiting, 'result')}, for the current or the next "
        f"`alstab run` on {store.path} to store."
    )


def _records(connection: Connection) -> list[Record]:
    return [
        {"item": item} | record
        for item, query in _ITEMS.items()
        for record in select(connection, query).records
    ]


def _unused_datasets(connection: Connection) -> list[str]:
    return column(
        connection,
        "select name from stored_datasets anti join stored_series using (dataset_id)"
        " where not list_contains(suites, 'model') order by name",
    )
