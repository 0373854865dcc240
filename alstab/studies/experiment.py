"""`Experiment`: what planning and workers need to know about a kind of study."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa

from alstab import checks, registry
from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.errors import AlstabError, listing
from alstab.kinds import Kind
from alstab.learners.finding import find_learners
from alstab.learners.learner import Classifier, Size
from alstab.learners.settings import Settings
from alstab.sampling.sampler import Sampler
from alstab.studies.artifacts import Artifacts, split_table
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.settings import StabilitySettings
from alstab.studies.splitting import require_folds

FEWEST_ROWS = 10

# What a study compares: a sampler, a classifier, or the name of a perturbation.
Method = str | Sampler | Classifier
_S = TypeVar("_S", bound=Settings)
_T = TypeVar("_T", bound=StabilitySettings)


def name_of(method: Method) -> str:
    return method if isinstance(method, str) else method.name


class Experiment(ABC, Generic[_S]):
    """One kind of study on one dataset. Making one is cheap; `compute` does the work.

    A result follows from the dataset, the settings, the seed and the arguments of `compute` alone.
    """

    kind: ClassVar[Kind]
    methods: ClassVar[tuple[str, ...]]  # these three are a new study's defaults
    learners: ClassVar[tuple[str, ...]] = ("entropy",)
    runs: ClassVar[int]
    uses_datasets: ClassVar[bool] = True

    class_count = 2

    def __init__(self, dataset: Dataset | None, settings: _S, seed: int) -> None:
        self.settings = settings
        self.seed = seed
        self.notes: list[str] = []
        if dataset is not None:
            self.prepare(dataset)

    @classmethod
    def default_methods(cls, settings: _S) -> tuple[str, ...]:
        """Return the names of a new study's methods, if the user gives none."""
        return cls.methods

    @classmethod
    def known_methods(cls, settings: _S) -> tuple[str, ...]:
        """Return the names of the built-in methods that it can run."""
        return cls.kind.methods

    @classmethod
    def find_methods(cls, given: Sequence[Any], settings: _S) -> Sequence[Method]:
        """Turn what the user gave into methods, or raise AlstabError."""
        for name in given:
            checks.choice(cls.kind.method_word, name, cls.known_methods(settings))
        return list(given)

    @classmethod
    def find_learners(cls, given: Sequence[Any]) -> Sequence[Classifier]:
        """Turn what the user gave into learners, or raise AlstabError."""
        learners = find_learners(given)
        for learner in learners:
            if learner.name not in cls.learners:
                raise AlstabError(
                    f"This kind of study grows its trees by {listing(cls.learners)}, not by "
                    f"{learner.name}. To compare learners, use `alstab run cv` or `run resample`."
                )
        return learners

    def prepare(self, dataset: Dataset) -> None:
        """Take in the dataset, or raise AlstabError if this kind of study cannot use it."""

    def run_labels(self) -> list[str] | None:
        """Return what each run stands for, if the data and not the user decide the runs."""
        return None

    def split(self) -> pa.Table | None:
        """Return the row of `stored_splits`, if the study stores trees."""
        return None

    def advice(self) -> str | None:
        """Return advice on how to shrink a job that will be slow."""
        return None

    def admit(self, method: Method) -> None:
        """Raise AlstabError if the method cannot be run on this dataset."""

    @abstractmethod
    def size(self, method: Method) -> Size:
        """Estimate the work of one run."""

    @abstractmethod
    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        """Compute the run with this number, from 1, and return the tables to store."""


class TreeExperiment(Experiment[_T]):
    """A study that stores single trees, measured on one stratified evaluation set."""

    learners = registry.PAPER_LEARNERS
    runs = 25

    @classmethod
    def find_learners(cls, given: Sequence[Any]) -> Sequence[Classifier]:
        return find_learners(given)

    def hold_out(self, problem: Problem, strata: Array, left_out: str = "") -> None:
        """Set `evaluation` and `training`. `left_out` says why rows are missing, if they are."""
        rng = stream(self.seed, "evaluation")
        check_usable(problem.dataset.name, problem.labels, len(problem.attributes), left_out)
        # Some are held out, and samples of the others must be able to differ.
        require_folds(problem.dataset, problem.splitter, 4 if problem.splitter.times is None else 3)
        is_held = problem.splitter.hold_out(strata, self.settings.evaluation_share, rng)
        self.problem, self.class_count = problem, len(problem.classes)
        self.evaluation, self.training = np.flatnonzero(is_held), np.flatnonzero(~is_held)
        clusters = problem.splitter.take(self.training).clusters
        if clusters is not None and not clusters.any():
            raise AlstabError(
                f"{problem.dataset.name} has just one group or period left to train on, so its "
                "samples cannot differ. Add rows, or lower --evaluation-share."
            )
        if len(self.evaluation) == 0 or len(self.training) < 4:
            raise AlstabError(
                f"{problem.dataset.name} has {len(self.training)} rows to train on and "
                f"{len(self.evaluation)} to evaluate on. Add rows, or change --evaluation-share."
            )

    def split(self) -> pa.Table:
        return split_table(self.problem, self.evaluation)


def check_usable(name: str, labels: Array, attribute_count: int, left_out: str = "") -> None:
    """Refuse a dataset that is too small for a study. `left_out` says why rows are missing."""
    if attribute_count == 0:
        lack = "no attribute"
    elif len(labels) < FEWEST_ROWS:
        lack = f"only {len(labels)} rows"
    elif labels.min() == labels.max():
        lack = "only one class"
    else:
        return
    raise AlstabError(
        f"{name} has {lack}{left_out}. A study needs {FEWEST_ROWS} labelled rows, two classes and "
        "an attribute."
    )
