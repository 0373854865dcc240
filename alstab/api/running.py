"""Running studies from Python."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from alstab.api.base import WarehouseBase

if TYPE_CHECKING:
    from alstab.sampling.sampler import Sampler
    from alstab.worker.running import RunSummary

# With the classes to set against the rest, so that DKM can run on each.
_DEMO_DATASETS = {
    "wdbc": ("malignant",),
    "digits": ("8",),
    "tic-tac-toe": (),
    "waveform": ("1",),
    "led-24": ("8",),
    "threenorm": (),
}


def as_list(value: Any) -> list[Any]:
    """One name or several."""
    if value is None:
        return []
    return list(value) if isinstance(value, Sequence) and not isinstance(value, str) else [value]


class Running(WarehouseBase):
    def demo(
        self, *, runs: int = 5, jobs: int | None = None, progress: bool = False
    ) -> "RunSummary":
        """Add six built-in datasets and run the active study on them, with no network."""
        from alstab.data.builtin import load_builtin
        from alstab.warehouse.datasets import store_dataset

        with self._store.write(create=True) as connection:
            for name, positive in _DEMO_DATASETS.items():
                store_dataset(connection, replace(load_builtin(name), positive=positive))
        return self.run(datasets=list(_DEMO_DATASETS), runs=runs, jobs=jobs, progress=progress)

    def run(
        self,
        kind: str | None = None,
        *,
        study: str | None = None,
        datasets: str | Sequence[str] | None = None,
        samplers: "str | Sampler | Sequence[str | Sampler] | None" = None,
        ensembles: str | Sequence[str] | None = None,
        perturbations: str | Sequence[str] | None = None,
        criteria: str | Sequence[str] | None = None,
        runs: int | None = None,
        trials: int | None = None,
        seed: int | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        wait: float = 60.0,
        dry_run: bool = False,
        progress: bool = False,
        **settings: Any,
    ) -> "RunSummary":
        """Compute what is missing from a study, as `alstab run` does.

        `kind` is active, ensembles, resample or null. `settings` are the command's other flags,
        such as `max_batch=200`. If any unit fails, AlstabError is raised once the rest are stored.
        """
        from alstab.worker.progress import Display
        from alstab.worker.request import Request
        from alstab.worker.running import Listener, run

        given = {
            "samplers": as_list(samplers),
            "ensembles": as_list(ensembles),
            "perturbations": as_list(perturbations),
            "runs": runs,
            "trials": trials,
        }
        request = Request(
            kind=kind,
            study=study,
            datasets=as_list(datasets),
            criteria=as_list(criteria),
            seed=seed,
            settings=settings,
            extent={name: value for name, value in given.items() if value not in (None, [])},
        )
        with Display(dry_run) if progress else Listener() as listener:
            return run(
                self._store,
                request,
                listener,
                jobs=jobs,
                scheduler=scheduler,
                wait=wait,
                dry_run=dry_run,
            )
