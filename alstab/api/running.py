"""Running studies from Python."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

from alstab import registry
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.checks import as_list
from alstab.flags import SEVERAL, Flag
from alstab.kinds import RUNNABLE
from alstab.warehouse.queries.options import Datasets, Names

if TYPE_CHECKING:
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


class Running(WarehouseBase):
    def demo(
        self,
        *,
        runs: Annotated[int, Flag("--runs", "N", "The paper has 25.")] = 5,
        jobs: opt.Jobs = None,
        progress: bool = False,
    ) -> "RunSummary":
        """Add six built-in datasets and run the active study on them, with no network."""
        from alstab.data.builtin import load_builtin
        from alstab.warehouse.storing.datasets import store_dataset

        with self._store.write(create=True) as connection:
            for name, positive in _DEMO_DATASETS.items():
                store_dataset(connection, replace(load_builtin(name), positive=positive))
        return self.run(datasets=list(_DEMO_DATASETS), runs=runs, jobs=jobs, progress=progress)

    def run(
        self,
        kind: Annotated[
            str | None,
            Flag("", "KIND", f"{', '.join(RUNNABLE)}. A new study is active unless told."),
        ] = None,
        *,
        study: Annotated[str | None, Flag("--study", "NAME", "Its name, if not its kind.")] = None,
        datasets: Datasets = None,
        samplers: Annotated[
            Any, Flag("--sampler", "NAME", f"Active: {opt.one_of(registry.SAMPLERS)}", SEVERAL)
        ] = None,
        ensembles: Annotated[
            Names,
            Flag("--ensemble", "NAME", f"Ensembles: {', '.join(registry.ENSEMBLES)}.", SEVERAL),
        ] = None,
        classifiers: Annotated[
            Any,
            Flag(
                "--classifier",
                "NAME",
                f"Cv, active: a learner, an ensemble, {opt.one_of(registry.BASELINES)}",
                SEVERAL,
            ),
        ] = None,
        perturbations: Annotated[
            Names,
            Flag(
                "--perturbation",
                "NAME",
                f"Resample: {', '.join(registry.PERTURBATIONS)}.",
                SEVERAL,
            ),
        ] = None,
        learners: opt.Learners = None,
        criteria: opt.Criteria = None,
        runs: Annotated[int | None, Flag("--runs", "N", "Active, resample: 25 at first.")] = None,
        splits: Annotated[
            int | None,
            Flag("--splits", "N", "Active, resample: repeat all the runs on N evaluation sets."),
        ] = None,
        trials: Annotated[int | None, Flag("--trials", "N", "Null: 2,000 at first.")] = None,
        redo: Annotated[
            Names, Flag("--redo", "METHOD", "Compute its results again, and replace them.", SEVERAL)
        ] = None,
        unchanged: Annotated[
            Names,
            Flag("--unchanged", "METHOD", "Its results still stand, after an edit.", SEVERAL),
        ] = None,
        seed: opt.Seed = None,
        jobs: opt.Jobs = None,
        scheduler: Annotated[
            str | None, Flag("--scheduler", "ADDRESS", "Compute on this Dask cluster.")
        ] = None,
        wait: Annotated[
            float, Flag("--wait", "SECONDS", "How long to wait for a warehouse that is in use.")
        ] = 60.0,
        dry_run: Annotated[
            bool, Flag("--dry-run", "", "State the job and what it replaces, and stop.")
        ] = False,
        progress: bool = False,
        **settings: Any,
    ) -> "RunSummary":
        """Compute what is missing from a study, as `alstab run` does.

        A method is a text as on the command line, an object or {name: either}. `settings` are the
        command's other flags, such as `max_batch=200`. If any run fails, AlstabError is raised
        once the rest are stored.
        """
        from alstab.worker.progress import listener
        from alstab.worker.request import Request
        from alstab.worker.running import run

        given = {
            "samplers": as_list(samplers) or None,
            "ensembles": as_list(ensembles) or None,
            "classifiers": as_list(classifiers) or None,
            "perturbations": as_list(perturbations) or None,
            "runs": runs,
            "trials": trials,
        }
        request = Request(
            kind=kind,
            study=study,
            datasets=as_list(datasets),
            learners=[*as_list(criteria), *as_list(learners)],
            seed=seed,
            splits=splits,
            redo=as_list(redo),
            unchanged=as_list(unchanged),
            settings=settings,
            extent={name: value for name, value in given.items() if value is not None},
        )
        with listener(progress, dry_run) as hearing:
            return run(
                self._store,
                request,
                hearing,
                jobs=jobs,
                scheduler=scheduler,
                wait=wait,
                dry_run=dry_run,
            )
