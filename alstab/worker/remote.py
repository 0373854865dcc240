"""What runs on a Dask worker. It imports little until there is a unit to compute."""

import pickle
from collections.abc import Iterable
from functools import cache, lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from alstab.worker.units import Job, Outcome

# Pickled jobs, by key. Held here and not by Dask, which drops a copy whenever it lies idle.
_held: dict[str, bytes] = {}


def held() -> list[str]:
    return list(_held)


def hold(key: str, job: bytes) -> None:
    _held[key] = job


def release(keys: Iterable[str]) -> None:
    for key in keys:
        _held.pop(key, None)
    _job.cache_clear()


def compute(key: str, order: bytes) -> "Outcome | str | None":
    """None if this worker has not been given the job yet."""
    if key not in _held:
        return None
    from alstab.worker.units import compute_order

    _warm_up()
    return compute_order(_job(key), order)


@lru_cache(maxsize=1)
def _job(key: str) -> "Job":
    job: Job = pickle.loads(_held[key])
    return job


@cache
def _warm_up() -> None:
    from alstab.trees.warming import warm_up

    warm_up()
