"""Can this decision tree be trusted? Stability, active learning and method comparison."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from alstab.errors import AlstabError as AlstabError
from alstab.errors import AlstabWarning as AlstabWarning
from alstab.version import __version__ as __version__

if TYPE_CHECKING:
    from alstab.api.two_trees import agreement as agreement
    from alstab.api.two_trees import region_stability as region_stability
    from alstab.api.warehouse import Warehouse as Warehouse
    from alstab.learners.learner import Learner as Learner
    from alstab.learners.learner import Sample as Sample
    from alstab.models.estimator import Model as Model
    from alstab.models.estimator import load_model as load_model
    from alstab.sampling.sampler import Round as Round
    from alstab.sampling.sampler import Sampler as Sampler
    from alstab.trees.estimators.classifier import C45Classifier as C45Classifier
    from alstab.trees.estimators.ensembles import C45BaggingClassifier as C45BaggingClassifier
    from alstab.trees.estimators.ensembles import C45BoostingClassifier as C45BoostingClassifier
    from alstab.trees.estimators.ensembles import C45ForestClassifier as C45ForestClassifier
    from alstab.trees.estimators.ensembles import (
        C45RandomTreesClassifier as C45RandomTreesClassifier,
    )
    from alstab.trees.estimators.ensembles import C45SubspaceClassifier as C45SubspaceClassifier
    from alstab.trees.estimators.stable import StableTreeClassifier as StableTreeClassifier

# In a checkout this folder can shadow an installed alstab, which also holds cli/ and schema/.
__path__ = pkgutil.extend_path(__path__, __name__)

# Loaded on first use: scikit-learn and numba take seconds to import, and a query needs neither.
_HOMES = {
    "C45BaggingClassifier": "alstab.trees.estimators.ensembles",
    "C45BoostingClassifier": "alstab.trees.estimators.ensembles",
    "C45Classifier": "alstab.trees.estimators.classifier",
    "C45ForestClassifier": "alstab.trees.estimators.ensembles",
    "C45RandomTreesClassifier": "alstab.trees.estimators.ensembles",
    "C45SubspaceClassifier": "alstab.trees.estimators.ensembles",
    "Learner": "alstab.learners.learner",
    "Sample": "alstab.learners.learner",
    "Model": "alstab.models.estimator",
    "load_model": "alstab.models.estimator",
    "Round": "alstab.sampling.sampler",
    "Sampler": "alstab.sampling.sampler",
    "StableTreeClassifier": "alstab.trees.estimators.stable",
    "Warehouse": "alstab.api.warehouse",
    "agreement": "alstab.api.two_trees",
    "region_stability": "alstab.api.two_trees",
}

__all__ = ["AlstabError", "AlstabWarning", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'alstab' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
