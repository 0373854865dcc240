"""A version is grown while the warehouse is free, and then stored in one transaction."""

import json
from collections.abc import Callable
from typing import Any

import joblib

from alstab.data.columns.plan import Habits
from alstab.data.dataset import Attribute
from alstab.errors import AlstabError
from alstab.models.decisions import decided
from alstab.models.drift import profile
from alstab.models.fitting import Growing
from alstab.models.kept import Kept, with_others
from alstab.plugins.finding import origin_of
from alstab.plugins.loading import described
from alstab.terminal import Tell, busy
from alstab.trees.documents import to_document
from alstab.warehouse.rows import Connection
from alstab.warehouse.storing import versions
from alstab.warehouse.storing.datasets import find_dataset, store_dataset
from alstab.worker import kernels

# Each thread has a workspace as large as the table.
_MOST_THREADS = 8


def grow_version(
    growing: Growing, name: str, version: int, settings: dict[str, Any], habits: Habits, tell: Tell
) -> Callable[[Connection], None]:
    """Grow a version, and return what stores it."""
    origin = origin_of(growing.learner)
    is_ours = origin.is_built_in
    if is_ours:
        kernels.load([origin.source], tell)
    with busy("Growing the tree, and others to test it"):
        try:
            grown = growing.grow(min(joblib.cpu_count(), _MOST_THREADS) if is_ours else 1)
        except Exception as error:
            if is_ours or isinstance(error, AlstabError | MemoryError):
                raise
            raise AlstabError(
                f"The learner {growing.learner.name!r} raised {described(error)}"
            ) from error
    batch = growing.batches[-1]
    kept = Kept(
        name=name,
        version=version,
        learner=growing.learner.name,
        target=Attribute(batch.target, batch.classes),
        class_codes=tuple(growing.class_codes),
        positive=growing.positive,
        habits=with_others(habits, grown.tree),
        tree=grown.tree,
        counts=grown.counts,
        rules=grown.rules,
    )
    kept, tables = decided(kept, grown.tables, settings)
    facts: dict[str, Any] = {
        "model": name,
        "version": version,
        "learner": kept.learner,
        "settings": json.dumps(settings, sort_keys=True),
        "batches": [each.name for each in growing.batches[-growing.window :]],
        "withdrawn": list(growing.withdrawn) or None,
        "classes": growing.classes,
        "positive": growing.positive,
        "spans": grown.spans,
        "document": kept.to_json(),
        "profile": json.dumps(profile(kept, growing.learnt())),
        "fold_trees": [
            json.dumps(to_document(twin) | {"until": until}) for twin, until in grown.twins
        ],
    }

    def save(connection: Connection) -> None:
        if version == 1 or not find_dataset(
            connection, batch.name
        ):  # a new --window may bring no new rows
            store_dataset(connection, batch)
        versions.store_version(connection, facts, tables)

    return save
