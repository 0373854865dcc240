"""`add`: examines tables, and stores them as datasets."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from alstab.data.examining import examine
from alstab.data.loading import Loaded, load
from alstab.data.options import Loading, Source
from alstab.errors import AlstabError
from alstab.warehouse.file.store import Store
from alstab.warehouse.rows import Rows
from alstab.warehouse.storing.datasets import store_dataset
from alstab.workflows.labels import ANYWAY, require_sample

_COLUMNS = ["dataset", "outcome", "row_count", "attribute_count", "class_count"]


@dataclass(frozen=True)
class AddResult:
    """The answer of `add`."""

    datasets: Rows  # a row for each
    summary: dict[str, list[str]]  # by dataset: what was read


def add(store: Store, sources: Sequence[Source], loading: Loading, may_replace: bool) -> AddResult:
    """Read, examine and store each source. If one fails, none is stored."""
    if not sources:
        raise AlstabError("Name a file or a built-in dataset to add, or pass --suite.")
    if loading.name is not None and len(sources) > 1:
        raise AlstabError("--name fits one dataset. Add them one at a time.")
    examined = (examine(load(source, loading), loading) for source in sources)
    return add_loaded(store, [require_sample(store, one, ANYWAY) for one in examined], may_replace)


def add_loaded(store: Store, tables: Sequence[Loaded], may_replace: bool) -> AddResult:
    """Store tables that have been read already, in one transaction."""
    name, count = Counter(table.dataset.name for table in tables).most_common(1)[0]
    if count > 1:
        raise AlstabError(f"Two sources would be called {name!r}. Add each with its --name.")
    rows = Rows(_COLUMNS, [])
    with store.write(create=True) as connection:
        for table in tables:
            dataset = table.dataset
            outcome = store_dataset(connection, dataset, replace=may_replace)
            figures = (dataset.name, outcome, *dataset.cells.shape, len(dataset.classes))
            rows.records.append(dict(zip(_COLUMNS, figures, strict=True)))
            prefix = f"{dataset.name}: " if len(tables) > 1 else ""
            rows.notes += [prefix + note for note in table.notes]
    return AddResult(rows, {table.dataset.name: table.summary for table in tables})
