"""What runs on a Dask worker. It imports little until there is a unit to compute."""

import pickle
from collections.abc import Iterable
from functools import lru_cache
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
    from alstab.worker.kernels import load_kernels
    from alstab.worker.units import compute_order

    return compute_order(_job(key), order, lambda unit: load_kernels([unit]))


@lru_cache(maxsize=1)
def _job(key: str) -> "Job":
    job: Job = pickle.loads(_held[key])
    return job
