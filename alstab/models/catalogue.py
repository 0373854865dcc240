"""Finds and deletes the stored versions of models."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING

from duckdb import DuckDBPyConnection

from alstab.errors import AlstabError, listing, unknown_name
from alstab.models.options import ModelSettings
from alstab.storage.sql import column, literal, select
from alstab.storage.studies import remove_dataset
from alstab.storage.write import delete_rows

if TYPE_CHECKING:
    from alstab.data.dataset import Dataset
    from alstab.models.version import ModelVersion

_VERSIONED = re.compile(r"(.+)@([0-9]{1,9})")


@dataclass(frozen=True)
class Profile:
    """What a version's training rows were like."""

    # For each tested numeric column: far below its least value, its 1st and 99th percentiles, and
    # far above its greatest value.
    ranges: dict[str, list[float]]
    has_unknown: list[str]  # the columns that had unknown values


@dataclass(frozen=True)
class StoredVersion:
    """A row of `stored_models`. `schema/tables.py` describes its columns."""

    model: str
    version: int
    learner: str
    settings: ModelSettings
    batches: list[str]
    classes: list[str]
    positive: str | None
    document: str
    fold_trees: list[str]
    withdrawn: list[int]
    profile: Profile
    grown_in: int | None = None

    @property
    def title(self) -> str:
        return f"{self.model}@{self.version}"

    @property
    def condition(self) -> str:
        """The SQL condition for its rows of any table or view of models."""
        return f"model = {literal(self.model)} and version = {self.version}"

    def load(self) -> "ModelVersion":
        """Parse the document. That needs NumPy, which a query does without."""
        from alstab.models.version import from_json

        return from_json(self.document, f"The model {self.model!r}")


def model_names(connection: DuckDBPyConnection) -> list[str]:
    return column(connection, "select distinct model from stored_models order by all")


def bare_name(name: str) -> str:
    """Return NAME, from NAME or NAME@2."""
    return found[1] if (found := _VERSIONED.fullmatch(name)) else name


def all_versions(connection: DuckDBPyConnection, condition: str = "true") -> list[StoredVersion]:
    """List the versions that meet a condition on `stored_models`, oldest first."""
    rows = select(connection, f"from stored_models where {condition} order by model, version")
    for row in rows.records:
        profile = json.loads(row["profile"] or "{}")
        row["profile"] = Profile(profile.get("ranges", {}), profile.get("has_unknown", []))
        row["settings"] = ModelSettings.from_json(row["settings"])
        row["withdrawn"] = row["withdrawn"] or []
    names = [one.name for one in fields(StoredVersion)]
    return [StoredVersion(**{name: row[name] for name in names}) for row in rows.records]


def version_count(connection: DuckDBPyConnection, model: str) -> int:
    return len(column(connection, f"select 1 from stored_models where model = {literal(model)}"))


def find_version(connection: DuckDBPyConnection, name: str | None) -> StoredVersion:
    """Find NAME@2; for NAME, its last version; and for None, that of the only model."""
    known = model_names(connection)
    if not known:
        raise AlstabError("This warehouse has no model. Check --db, or make one with `alstab fit`.")
    if name is None and len(known) > 1:
        raise AlstabError(f"Name a model with --model: {listing(known)}.")
    name = known[0] if name is None else str(name)
    if (model := bare_name(name)) not in known:
        raise unknown_name("model", model, known)
    last = version_count(connection, model)
    version = last if model == name else int(name.rpartition("@")[2])
    if not (found := all_versions(connection, f"model = {literal(model)} and version = {version}")):
        raise AlstabError(f"There is no {name}. The last version is {model}@{last}.")
    return found[0]


def load_batches(connection: DuckDBPyConnection, stored: StoredVersion) -> list["Dataset"]:
    """Load all of a model's batches up to this version, those outside its window too."""
    from alstab.storage.datasets import load_dataset

    names = column(
        connection,
        f"select batches[-1] from stored_models where model = {literal(stored.model)}"
        f" and version <= {stored.version} order by version",
    )
    return [load_dataset(connection, name) for name in dict.fromkeys(names)]


def require_unchanged(connection: DuckDBPyConnection, stored: StoredVersion, name: str) -> None:
    """Check, inside a transaction, that `name` is still the version that the work was done on."""
    if find_version(connection, name).document != stored.document:
        raise AlstabError(
            f"Another command changed the model {stored.model!r} meanwhile, and nothing was "
            "stored. Run this again."
        )


def batch_ids(connection: DuckDBPyConnection, models: Sequence[str]) -> list[int]:
    """List the ids of the datasets that any of the models has learnt from."""
    return column(
        connection,
        "select dataset_id from stored_datasets where name in"
        f" (select unnest(batches) from stored_models where model in {literal(models)})",
    )


def remove_model(connection: DuckDBPyConnection, model: str) -> None:
    """Delete a model's versions, and its batches, which own the series of its trees."""
    batches = batch_ids(connection, [model])
    delete_rows(connection, "stored_models", f"model = {literal(model)}")
    for dataset_id in batches:
        remove_dataset(connection, dataset_id)
