"""`add` and `import scores`: store the tables that studies start from."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import pyarrow as pa
from duckdb import DuckDBPyConnection

from alstab.data.builtin import load_builtin
from alstab.data.diagnostics import examine
from alstab.data.external_scores import ExternalScore, load_scores
from alstab.data.load import LoadedData, load
from alstab.data.options import Loading, Reading, Source, checked_name
from alstab.errors import AlstabError
from alstab.storage.datasets import store_dataset
from alstab.storage.sql import Rows
from alstab.storage.store import Store
from alstab.storage.studies import Study, all_studies, remove_study, save_study
from alstab.storage.write import insert_table
from alstab.studies.labels import ANYWAY, require_sample
from alstab.studies.options import ScoreOptions

# With the classes to set against the rest, so that DKM can run on each.
_DEMO_DATASETS = {
    "wdbc": ("malignant",),
    "digits": ("8",),
    "tic-tac-toe": (),
    "waveform": ("1",),
    "led-24": ("8",),
    "threenorm": (),
}


@dataclass(frozen=True)
class AddResult:
    """The answer of `add` or `import scores`."""

    rows: Rows  # one for each dataset or study, with its name and the `outcome`
    summary: dict[str, list[str]]  # by that name: what was read


def add(store: Store, sources: Sequence[Source], loading: Loading, may_replace: bool) -> AddResult:
    """Read, examine and store each source. If one fails, none is stored."""
    if not sources:
        raise AlstabError("Name a file or a built-in dataset to add, or pass --suite.")
    if loading.name is not None and len(sources) > 1:
        raise AlstabError("--name fits one dataset. Add them one at a time.")
    examined = (examine(load(source, loading), loading) for source in sources)
    return add_loaded(store, [require_sample(store, one, ANYWAY) for one in examined], may_replace)


def add_loaded(store: Store, tables: Sequence[LoadedData], may_replace: bool) -> AddResult:
    """Store tables that have been read already, in one transaction."""
    name, count = Counter(table.dataset.name for table in tables).most_common(1)[0]
    if count > 1:
        raise AlstabError(f"Two sources would be called {name!r}. Add each with its --name.")
    rows = Rows(["dataset", "outcome", "row_count", "attribute_count", "class_count"], [])
    with store.write(create=True) as connection:
        for table in tables:
            dataset = table.dataset
            outcome = store_dataset(connection, dataset, replace=may_replace)
            figures = (dataset.name, outcome, *dataset.cells.shape, len(dataset.classes))
            rows.records.append(dict(zip(rows.columns, figures, strict=True)))
            prefix = f"{dataset.name}: " if len(tables) > 1 else ""
            rows.notes += [prefix + note for note in table.notes]
    return AddResult(rows, {table.dataset.name: table.summary for table in tables})


def add_demo_datasets(store: Store) -> list[str]:
    """Store the built-in datasets of `demo`, and return their names."""
    with store.write(create=True) as connection:
        for name, positive in _DEMO_DATASETS.items():
            store_dataset(connection, replace(load_builtin(name), positive=positive))
    return list(_DEMO_DATASETS)


def import_scores(
    store: Store, source: Source, options: ScoreOptions, reading: Reading, higher_is_better: bool
) -> AddResult:
    """Read a table of scores, and store it as a study."""
    if higher_is_better not in (True, False):
        raise AlstabError("higher_is_better must be True or False: it is never guessed.")
    name = checked_name("--study", options.study)
    settings: dict[str, Any] = {"higher_is_better": bool(higher_is_better)}
    if options.metric is not None:
        settings["metric"] = checked_name("--metric", options.metric)
    scores = load_scores(source, options, reading)
    study = Study(name, "scores", scores.methods, settings=settings)
    with store.write(create=True) as connection:
        outcome = _store_scores(connection, study, scores.scores, options.replace)
    record = {
        "study": name,
        "outcome": outcome,
        "dataset_count": len({score.dataset for score in scores.scores}),
        "method_count": len(scores.methods),
    }
    return AddResult(Rows(list(record), [record], scores.notes), {name: scores.summary})


def _store_scores(
    connection: DuckDBPyConnection, study: Study, scores: Sequence[ExternalScore], may_replace: bool
) -> Literal["added", "unchanged", "replaced"]:
    """Store scores as a new study, and say what became of any older one of its name."""
    table, columns = "stored_imported_scores", ExternalScore._fields
    is_higher = study.settings["higher_is_better"]
    if stored := all_studies(connection).get(study.name):
        if stored.kind != study.kind:
            raise AlstabError(
                f"The study {study.name!r} holds {stored.kind} results, not imported scores. "
                "Choose another --study."
            )
        sql = f"select {', '.join(columns)} from {table} where study_id = {stored.study_id}"
        if set(connection.execute(sql).fetchall()) != set(scores):
            has = "other scores"
        elif stored.settings["higher_is_better"] != is_higher:
            has = "these scores, in the other direction"
        elif not study.settings.items() <= stored.settings.items():
            has = f"these scores, but not as the metric {study.settings['metric']!r}"
        else:
            return "unchanged"
        if not may_replace:
            raise AlstabError(
                f"The study {study.name!r} already has {has}. Choose another --study, or pass "
                "--replace."
            )
        remove_study(connection, stored.study_id)
    rows = pa.table(list(zip(*scores, strict=True)), names=columns)
    study_id = save_study(connection, study)
    insert_table(connection, table, rows, study_id=study_id, higher_is_better=is_higher)
    return "replaced" if stored else "added"
