"""Trees on perturbed samples of one table, or on each of its batches."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from alstab.arrays import Array
from alstab.data.dataset import UNLABELLED, Dataset
from alstab.data.splitter import share_of
from alstab.errors import AlstabError, listing, unknown_name
from alstab.kernels.committees import kernel_seed
from alstab.kinds import KINDS
from alstab.learners.learner import Classifier, Learner, Size, grower_of
from alstab.studies.artifacts import Artifacts, Step, tree_tables
from alstab.studies.experiment import FEWEST_ROWS, Method, TreeExperiment, name_of
from alstab.studies.problem import Problem
from alstab.studies.seeds import stream
from alstab.studies.settings import ResampleSettings, as_stored
from alstab.trees.tree import Tree

BY_GROUP = "by"
_GROWING_BATCHES = 6
# These grow several trees a run, for PrevStab to compare. The others grow one, for RunStab.
_TREES_IN_A_RUN = {"halves": 2, "one-row": 2, "growing": 1 + _GROWING_BATCHES}


def study_name(settings: Mapping[str, Any]) -> str:
    """Name the study of `stability` after its settings, so that other settings get another."""
    defaults = as_stored(ResampleSettings()) | {"seed": 0}
    given = as_stored(ResampleSettings(**{k: v for k, v in settings.items() if k != "seed"}))
    words = ["resample"]
    for key, value in sorted((given | {"seed": settings["seed"]}).items()):
        if value != defaults[key]:
            shown = {"balance": "", "prefer": "-" + "-".join(given.get("prefer", ()))}
            words.append(key.replace("_", "-") + shown.get(key, f"-{settings[key]}"))
    return "-".join(words)


def group_names(dataset: Dataset, column: str) -> list[str]:
    """Return the values that occur in a column, in order."""
    position = [attribute.name for attribute in dataset.attributes].index(column)
    cells, declared = dataset.cells[:, position], dataset.attributes[position].values
    return [_value_name(value, declared) for value in np.unique(cells[~np.isnan(cells)])]


def _value_name(value: float, declared: tuple[str, ...] | None) -> str:
    return f"{value:.15g}" if declared is None else declared[int(value)]


class Resample(TreeExperiment[ResampleSettings]):
    """Stability under resampling. A run grows trees on one perturbation of the training rows."""

    kind = KINDS["resample"]

    @classmethod
    def default_methods(cls, settings: ResampleSettings) -> tuple[str, ...]:
        return cls.known_methods(settings)[:1]

    @classmethod
    def known_methods(cls, settings: ResampleSettings) -> tuple[str, ...]:
        return cls.kind.methods if settings.by is None else (BY_GROUP,)

    def prepare(self, dataset: Dataset) -> None:
        examples = np.flatnonzero(dataset.labels != UNLABELLED)
        attributes = np.arange(len(dataset.attributes))
        self._group_names: list[str] | None = None
        self._groups = np.zeros(len(examples), dtype=np.intp)
        if self.settings.by is not None:
            names = [attribute.name for attribute in dataset.attributes]
            if self.settings.by not in names:
                raise unknown_name(f"column of {dataset.name} called", self.settings.by, names)
            position = names.index(self.settings.by)
            examples = self._form_groups(dataset, position, examples)
            attributes = np.delete(attributes, position)
        problem = Problem.of(dataset, examples, attributes)
        self.hold_out(problem, self._groups * len(problem.classes) + problem.labels)
        trained = set(self._groups[self.training].tolist())
        groups = self.run_labels() or []
        if empty := [name for at, name in enumerate(groups) if at not in trained]:
            raise AlstabError(
                f"Holding out whole groups or the latest rows leaves {self.settings.by} = "
                f"{listing(empty)} no row to train on. Leave out --group and --time, or --by."
            )

    def _form_groups(self, dataset: Dataset, position: int, examples: Array) -> Array:
        """Name the groups that are large enough, and return the examples in them."""
        column, declared = dataset.attributes[position]
        cells = dataset.cells[examples, position]
        values, sizes = np.unique(cells[~np.isnan(cells)], return_counts=True)
        names = np.array([_value_name(value, declared) for value in values])
        is_large = sizes >= FEWEST_ROWS
        if is_large.sum() < 2:
            raise AlstabError(
                f"Fewer than two values of {column!r} have {FEWEST_ROWS} rows or more. Give --by a "
                "column that names a batch, such as a site or a month."
            )
        is_kept = np.isin(cells, values[is_large])
        if not is_kept.all():
            small = f" ({listing(names[~is_large])})" if not is_large.all() else ""
            self.notes.append(
                f"{dataset.name}: left out {(~is_kept).sum():,} rows whose {column!r} is unknown "
                f"or has fewer than {FEWEST_ROWS} rows{small}."
            )
        self._group_names = names[is_large].tolist()
        self._groups = np.searchsorted(values[is_large], cells[is_kept])
        return examples[is_kept]

    def run_labels(self) -> list[str] | None:
        return self._group_names

    def size(self, method: Method) -> Size:
        trees = _TREES_IN_A_RUN.get(name_of(method), 1)
        return Size(trees, trees * len(self.training) * len(self.problem.attributes))

    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        assert isinstance(learner, Learner)
        grower = grower_of(learner, self.problem.table, self.settings)
        seeds = stream(self.seed, "learner", name_of(method), run)
        trees, earlier = [], np.empty(0, dtype=np.intp)
        tree: Tree | None = None
        for sample in self._samples(name_of(method), run):
            added = sample[~np.isin(sample, earlier)]
            # A tree on other rows altogether is a fresh start, and not an update.
            previous = tree if len(added) < len(sample) else None
            rows, repeats = np.unique(sample, return_counts=True)
            tree = grower.fit(rows, repeats, previous=previous, seed=kernel_seed(seeds))
            trees.append(Step(tree, len(sample), added))
            earlier = sample
        return tree_tables(self.problem, self.evaluation, trees)

    def _samples(self, method: str, run: int) -> list[Array]:
        """Return the training rows of each tree of a run. A bootstrap repeats some."""
        rows = self.training
        rng = stream(self.seed, "perturbation", method, run)
        if method == BY_GROUP:
            return [rows[self._groups[rows] == run - 1]]
        splitter, count = self.problem.splitter.take(rows), len(rows)
        if method == "bootstrap":
            return [np.repeat(rows, splitter.bootstrap(count, rng))]
        if method == "halves":
            half, whole = splitter.nested_samples(count, [(count + 1) // 2, count], rng)
            return [rows[half], rows[whole[len(half) :]]]
        kept = min(max(share_of(count, self.settings.subsample_share), 1), count - 1)
        sizes = [kept, kept + 1] if method == "one-row" else [kept]
        if method == "growing":
            sizes = list(map(round, np.linspace(max(count / 4, 1), count, 1 + _GROWING_BATCHES)))
        return [rows[chosen] for chosen in splitter.nested_samples(count, sizes, rng)]
