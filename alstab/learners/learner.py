"""The interface of a learner."""

from typing import Any

from alstab.learners.samples import Sample, SampleGrower
from alstab.learners.settings import Settings
from alstab.trees.coding import CodedTable
from alstab.trees.grower import Grower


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

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        """Get ready to grow trees on rows of one table."""
        return SampleGrower(self.name, self.grow, table, settings)

    def committee(self, table: CodedTable, settings: Settings) -> Grower | None:
        """What grows the trees by which a sampler chooses rows, if not this learner itself."""
        return None

    def takes(self, class_count: int) -> bool:
        return class_count <= (self.max_classes or class_count)
