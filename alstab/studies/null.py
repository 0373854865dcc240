"""The null study: cross-validation of two learners whose true errors are equal, or nearly so."""

import numpy as np
import pyarrow as pa

from alstab.arrays import Array
from alstab.data.dataset import Attribute
from alstab.data.splitter import INDEPENDENT
from alstab.kernels.c45.grower import C45
from alstab.kernels.predicting import predict
from alstab.kinds import KINDS
from alstab.learners.learner import Classifier, Size
from alstab.studies.artifacts import Artifacts
from alstab.studies.experiment import Experiment, Method
from alstab.studies.seeds import stream
from alstab.studies.settings import NullSettings
from alstab.studies.splitting import FOLDS
from alstab.trees.coding import code

_ATTRIBUTE_BLOCK = [Attribute(f"x{number}") for number in range(5)]


class Null(Experiment[NullSettings]):
    """A run is one trial on a fresh sample.

    Learners A and B are both C4.5, each on its own block of attributes. The blocks are independent
    and, with no advantage, identically distributed, so the true errors are equal by symmetry.
    """

    kind = KINDS["null"]
    methods = kind.methods
    runs = 2000
    uses_datasets = False

    def size(self, method: Method) -> Size:
        trees = len(FOLDS) * (len(self.settings.advantages) + 1)
        return Size(trees, trees * self.settings.rows * len(_ATTRIBUTE_BLOCK))

    def compute(self, method: Method, learner: Classifier, run: int) -> Artifacts:
        settings = self.settings
        rng = stream(self.seed, "trial", run)
        labels = rng.integers(2, size=settings.rows)
        signs = (2 * labels - 1)[:, np.newaxis]
        noise_a, noise_b = rng.standard_normal((2, settings.rows, len(_ATTRIBUTE_BLOCK)))
        test_masks = [fold.masks(INDEPENDENT, labels, self.seed, "trial", run)[1] for fold in FOLDS]

        def fold_errors(cells: Array) -> list[int]:
            data = code(cells, _ATTRIBUTE_BLOCK, labels, class_count=2)
            grower = C45(data, settings.tree_options(learner.name))
            counts = []
            for is_test in test_masks:
                tree = grower.fit(np.flatnonzero(~is_test))
                predicted = predict(tree, data, np.flatnonzero(is_test))
                counts.append(int((predicted != labels[is_test]).sum()))
            return counts

        errors_b = fold_errors(noise_b + signs * settings.separation)
        rows = [
            fold.stored
            | {"advantage": advantage, "tested": int(is_test.sum()), "errors_a": a, "errors_b": b}
            for advantage in settings.advantages
            for fold, is_test, a, b in zip(
                FOLDS,
                test_masks,
                fold_errors(noise_a + signs * (settings.separation + advantage)),
                errors_b,
                strict=True,
            )
        ]
        return {"trial_folds": pa.Table.from_pylist(rows)}
