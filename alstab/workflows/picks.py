"""The rows that `suggest` has chosen. They were picked for being hard, so figures on them are not
those of the table. They are known by their cells, in whatever file they come back.
"""

import json
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.copies import row_keys
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.loading import Loaded
from alstab.errors import AlstabError
from alstab.report.layout import grouped
from alstab.trees.coding import single
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Connection, Record, column, select
from alstab.warehouse.storing.inserts import insert_table
from alstab.workflows.typed_labels import coded_cells, named_cells

ANYWAY = " To use these rows all the same, pass --independent."
_LEAST_SHARE = 0.02


def store_picks(connection: Connection, study_id: int, table: Dataset, rows: Array) -> None:
    keys = pd.Series(row_keys(table.cells))
    shares = keys.map(keys.value_counts(normalize=True))
    mine = f"from stored_picks where study_id = {study_id}"
    known = set(column(connection, f"select cells {mine}"))
    picks = {
        json.dumps(named_cells(table.attributes, table.cells[row])): shares[row] for row in rows
    }
    if new := [{"cells": cells, "share": picks[cells]} for cells in picks if cells not in known]:
        owner = {"study_id": str(study_id), "batch": f"(select coalesce(max(batch), 0) + 1 {mine})"}
        insert_table(connection, "stored_picks", pa.Table.from_pylist(new), owner)


def marked_if_chosen(store: Store, loaded: Loaded) -> Loaded:
    """With `is_chosen`, if its labelled rows hold clearly more picks than a sample would."""
    if loaded.dataset.is_independent or not store.path.exists():
        return loaded
    with store.read() as connection:
        picks = select(connection, "from stored_picks order by all").records
    is_chosen = any(_are_too_many(loaded.dataset, own) for own in grouped(picks, "study_id"))
    return replace(loaded, dataset=replace(loaded.dataset, is_chosen=is_chosen))


def require_sample(store: Store, loaded: Loaded, cure: str = "") -> Loaded:
    if marked_if_chosen(store, loaded).dataset.is_chosen:
        raise AlstabError(
            f"Rows of {loaded.table.source} were chosen by `suggest` for being hard, so figures on "
            "them would not hold for other rows. Label a batch from `alstab suggest --sampler "
            f"random`, and use that.{cure}"
        )
    return loaded


def _are_too_many(dataset: Dataset, picks: Sequence[Record]) -> bool:
    """Of the batches up to any one, since the last ones may not have their labels yet."""
    named = [json.loads(pick["cells"]) for pick in picks]
    known = set().union(*named)
    cells = dataset.cells[dataset.labels != UNLABELLED]
    places = [at for at, (name, _) in enumerate(dataset.attributes) if name in known]
    if 2 * len(places) <= len(dataset.attributes):
        return False
    # In single precision, since a spreadsheet may round a number when it saves a file again.
    keys = row_keys(single(coded_cells(dataset.attributes, named)[:, places]))
    sizes = pd.Series(row_keys(single(cells[:, places]))).value_counts()
    table = pd.DataFrame(picks).assign(key=keys, found=sizes.reindex(keys, fill_value=0).to_numpy())
    so_far = table.drop_duplicates("key").groupby("batch")[["found", "share"]].sum().cumsum()
    due = len(cells) * so_far["share"]
    least = np.maximum(_LEAST_SHARE * len(cells), 3 * np.sqrt(due) + 2)
    return bool((so_far["found"] - due > least).any())
