"""How alike the trees of some groups would be if the rows were assigned to them at random."""

import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

from alstab.data.dataset import Dataset
from alstab.errors import AlstabWarning
from alstab.studies.request import Request
from alstab.studies.seeds import stream
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Rows, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.datasets import store_dataset
from alstab.worker.running import Listener, run

_COLUMNS = ["chance_stability", "chance_agreement", "chance_low", "shuffles"]
_MOST_SHUFFLES, _FEWEST_SHUFFLES = 19, 3
_CELLS_IN_ALL = 4_000_000


def add_chance(rows: Rows, dataset: Dataset, asked: Request, jobs: int | None) -> None:
    """Add to the rows of `stability --by` what the same study gives on shuffled groups.

    The shuffled tables and their trees go into a temporary warehouse.
    """
    position = [attribute.name for attribute in dataset.attributes].index(asked.settings["by"])
    shuffles = min(max(_CELLS_IN_ALL // dataset.cells.size, _FEWEST_SHUFFLES), _MOST_SHUFFLES)
    with tempfile.TemporaryDirectory(prefix="alstab-") as folder:
        store = Store(Path(folder) / "chance.duckdb")
        with store.write(create=True) as connection:
            for shuffle in range(shuffles):
                cells = dataset.cells.copy()
                rng = stream(asked.seed or 0, "chance", shuffle)
                cells[:, position] = dataset.splitter.shuffled(cells[:, position], rng)
                store_dataset(
                    connection, replace(dataset, name=f"{shuffle}", cells=cells, suites=())
                )
        with warnings.catch_warnings(action="ignore", category=AlstabWarning):
            run(store, replace(asked, study=None, datasets=()), Listener(), jobs=jobs)
        with store.read() as connection:
            chance = select(
                connection,
                "from _chance_stability((select list(series_id) from series),"
                f" {literal(rows.records[0]['epsilon'])})",
            ).records
    by_learner = {record.pop("criterion"): record for record in chance}
    rows.columns += _COLUMNS
    for record in rows.records:
        record |= by_learner[record["criterion"]]
