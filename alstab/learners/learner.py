"""The interface of a learner."""

from typing import TYPE_CHECKING, Any, NamedTuple

from alstab.learners.settings import Settings

if TYPE_CHECKING:
    import pandas as pd

    from alstab.trees.coding import CodedTable
    from alstab.trees.compiling import Array
    from alstab.trees.grower import Grower


class Sample(NamedTuple):
    """All that a learner may know. Nominal columns are categoricals, and NaN is unknown."""

    X: "pd.DataFrame"
    y: "Array"  # the name of each row's class
    weights: "Array"  # a row that a bootstrap drew twice has the weight 2
    pool: "pd.DataFrame"  # rows that have no label yet; often there are none
    previous: dict[str, Any] | None  # the run's last tree, in the form of `to_dict`
    seed: int  # for every random choice
    settings: Settings


class Learner:
    """A named way to grow one tree. Give it a `name`, and write `grow`.

    A built-in learner writes `on` instead, and works on coded rows with no copying.
    """

    name: str
    max_classes: int | None = None

    def grow(self, sample: Sample) -> Any:
        """A tree: nested dictionaries as `C45Classifier.to_dict` gives them, an estimator that has
        that method, or a scikit-learn tree fitted on `sample.X` or on its `pandas.get_dummies`.
        """
        raise NotImplementedError(f"The learner {self.name!r} needs a method `grow(sample)`.")

    def on(self, table: "CodedTable", settings: Settings) -> "Grower":
        """Get ready to grow trees on rows of one table."""
        from alstab.learners.samples import SampleGrower

        return SampleGrower(self, table, settings)

    def committee(self, table: "CodedTable", settings: Settings) -> "Grower | None":
        """What grows the trees by which a sampler chooses rows, if not this learner itself."""
        return None

    def takes(self, class_count: int) -> bool:
        return class_count <= (self.max_classes or class_count)
