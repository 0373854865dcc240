"""The register of studies, and how a study or a dataset is deleted with all that it owns."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from duckdb import DuckDBPyConnection

from alstab.errors import AlstabError, listing, unknown_name
from alstab.registry import NO_LEARNER
from alstab.storage.sql import column, literal, select, statement
from alstab.storage.write import delete_rows, insert_row, next_id, now, update_rows
from alstab.version import __version__

# New results of `--redo` gather in a study with this after its name, until all of them are there.
REDO = " (redo)"


@dataclass(frozen=True)
class Study:
    """A row of `stored_studies`. `study_id` is 0 until it is saved."""

    name: str
    kind: str
    methods: tuple[str, ...]
    criteria: tuple[str, ...] = ()
    runs: int = 0
    seed: int | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    study_id: int = 0
    splits: int = 1

    def widened(self, methods: Iterable[str], criteria: Iterable[str], **changes: Any) -> "Study":
        """Return the study with these methods and learners too, and with any other `changes`."""
        methods = tuple(dict.fromkeys([*self.methods, *methods]))
        criteria = tuple(dict.fromkeys([*self.criteria, *criteria]))
        return replace(self, methods=methods, criteria=criteria, **changes)


def series_name(method: Any, criterion: Any, split: Any) -> str:
    """Name a series in a message, leaving out what goes without saying."""
    learner = "" if criterion == NO_LEARNER else f", {criterion}"
    return f"{method}{learner}" + (f", split {split}" if split > 1 else "")


def all_studies(connection: DuckDBPyConnection, *, with_redos: bool = False) -> dict[str, Study]:
    """Map each study's name to the study, oldest first."""
    listed = "select * exclude (package_version, created_at) from stored_studies order by study_id"
    studies = {}
    for row in select(connection, listed).records:
        row |= {key: tuple(row[key]) for key in ("methods", "criteria")}
        if with_redos or not row["name"].endswith(REDO):
            studies[row["name"]] = Study(**row | {"settings": json.loads(row["settings"])})
    return studies


def get_study(connection: DuckDBPyConnection, name: str) -> Study:
    """Return the study of that name, or raise AlstabError with the names that exist."""
    studies = all_studies(connection, with_redos=True)
    if name not in studies:
        raise unknown_name("study", name, studies)
    return studies[name]


def study_with(connection: DuckDBPyConnection, method: str) -> Study:
    """Return the only study that has a method or a learner of that name."""
    studies = all_studies(connection).values()
    having = [study for study in studies if method in (*study.methods, *study.criteria)]
    if len(having) > 1:
        names = listing(study.name for study in having)
        raise AlstabError(f"Several studies have {method!r}. Choose with --study: {names}.")
    if not having:
        known = {name: 1 for one in studies for name in (*one.methods, *one.criteria)}
        raise unknown_name("method", method, known)
    return having[0]


def save_study(connection: DuckDBPyConnection, study: Study) -> int:
    """Insert a new study, or widen a saved one, and return its id."""
    if study.study_id:
        scope = {key: getattr(study, key) for key in ("methods", "criteria", "runs", "splits")}
        update_rows(connection, "stored_studies", f"study_id = {study.study_id}", **scope)
        return study.study_id
    study_id = next_id(connection, "stored_studies", "study_id")
    row = asdict(study)
    row |= {"study_id": study_id, "settings": json.dumps(study.settings, sort_keys=True)}
    insert_row(connection, "stored_studies", **row, package_version=__version__, created_at=now())
    return study_id


def study_datasets(connection: DuckDBPyConnection, studies: Sequence[Study]) -> list[str]:
    """List the names of the datasets on which any of the studies has results."""
    ids = ", ".join(str(study.study_id) for study in studies)
    return column(
        connection,
        f"select dataset from stored_imported_scores where study_id in ({ids}) union "
        "select name from stored_series join stored_datasets using (dataset_id) "
        f"where study_id in ({ids}) order by all",
    )


def dataset_notes(connection: DuckDBPyConnection, names: Sequence[str]) -> dict[str, list[str]]:
    """Map each of the named datasets that has notes from its examination to those notes."""
    rows = connection.execute(
        "select name, notes from stored_datasets where len(notes) > 0"
        f" and name in (select unnest({literal(names)}::varchar[])) order by dataset_id"
    )
    return dict(rows.fetchall())


def remove_series(connection: DuckDBPyConnection, condition: str) -> None:
    """Delete the series that meet a condition on `stored_series`, with their results."""
    delete_rows(connection, "stored_series", condition)


def remove_results(connection: DuckDBPyConnection, condition: str) -> None:
    """Delete the series and splits that meet a condition on their study, dataset or split."""
    remove_series(connection, condition)
    delete_rows(connection, "stored_splits", condition)


def require_no_model(connection: DuckDBPyConnection, dataset_id: int) -> None:
    """Raise AlstabError if the dataset is a batch that some model has learnt from."""
    for name, model in connection.execute(
        "select name, model from stored_datasets join stored_models on list_contains(batches, name)"
        f" where dataset_id = {dataset_id} limit 1"
    ).fetchall():
        raise AlstabError(
            f"The model {model!r} has learnt from {name!r}, and needs it for its next update. They "
            f"go together, by `alstab remove --model`."
        )


def remove_dataset(connection: DuckDBPyConnection, dataset_id: int) -> None:
    require_no_model(connection, dataset_id)
    delete_rows(connection, "stored_datasets", f"dataset_id = {dataset_id}")


def remove_study(connection: DuckDBPyConnection, study_id: int) -> None:
    delete_rows(connection, "stored_studies", f"study_id = {study_id}")


def tidy_redos(connection: DuckDBPyConnection) -> None:
    """Narrow each unfinished redo to the methods that it still has series of, or delete it."""
    for study_id in column(connection, statement("narrow_redos", redo=literal(REDO))):
        remove_study(connection, study_id)
