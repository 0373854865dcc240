"""The options of `run`. Help is built from them, so this module imports nothing slow."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Annotated, Any

from alstab import registry
from alstab.api.options import Criteria, Learners, Seed, one_of
from alstab.checks import as_list
from alstab.flags import SEVERAL, Flag
from alstab.kinds import RUNNABLE

# Each kind of study takes only some of these options.
METHOD_OPTIONS = ("samplers", "ensembles", "classifiers", "perturbations")
RUN_OPTIONS = ("runs", "trials")


@dataclass(frozen=True)
class Request:
    """What a user asks `run` for. What is left out comes from the stored study, or a default.

    An option that takes several things may be given one. Each holds a list afterwards.
    """

    kind: Annotated[
        str | None, Flag("", "KIND", f"{', '.join(RUNNABLE)}. A new study is active unless told.")
    ] = None
    _: KW_ONLY
    study: Annotated[str | None, Flag("--study", "NAME", "Its name, if not its kind.")] = None
    datasets: Annotated[
        Sequence[str], Flag("--dataset", "NAME", "Only this dataset.", SEVERAL)
    ] = ()
    samplers: Annotated[
        Any, Flag("--sampler", "NAME", f"Active: {one_of(registry.SAMPLERS)}", SEVERAL)
    ] = ()
    ensembles: Annotated[
        Sequence[str],
        Flag("--ensemble", "NAME", f"Ensembles: {', '.join(registry.ENSEMBLES)}.", SEVERAL),
    ] = ()
    classifiers: Annotated[
        Any,
        Flag(
            "--classifier",
            "NAME",
            f"Cv, active: a learner, an ensemble, {one_of(registry.BASELINES)}",
            SEVERAL,
        ),
    ] = ()
    perturbations: Annotated[
        Sequence[str],
        Flag("--perturbation", "NAME", f"Resample: {', '.join(registry.PERTURBATIONS)}.", SEVERAL),
    ] = ()
    learners: Learners = ()
    criteria: Criteria = ()
    runs: Annotated[int | None, Flag("--runs", "N", "Active, resample: 25 at first.")] = None
    splits: Annotated[
        int | None,
        Flag("--splits", "N", "Active, resample: repeat all the runs on N evaluation sets."),
    ] = None
    trials: Annotated[int | None, Flag("--trials", "N", "Null: 2,000 at first.")] = None
    redo: Annotated[
        Sequence[str],
        Flag("--redo", "METHOD", "Compute its results again, and replace them.", SEVERAL),
    ] = ()
    unchanged: Annotated[
        Sequence[str],
        Flag("--unchanged", "METHOD", "Its results still stand, after an edit.", SEVERAL),
    ] = ()
    seed: Seed = None
    # Only those that were given, since a stored study supplies the others.
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in (*METHOD_OPTIONS, "datasets", "learners", "criteria", "redo", "unchanged"):
            object.__setattr__(self, name, as_list(getattr(self, name)))
