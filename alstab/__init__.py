"""Can this decision tree be trusted? Stability, active learning and method comparison."""

import importlib
import pkgutil
from typing import TYPE_CHECKING, Any

from alstab.errors import AlstabError as AlstabError
from alstab.errors import AlstabWarning as AlstabWarning
from alstab.version import __version__ as __version__

if TYPE_CHECKING:
    from alstab.api.warehouse import Warehouse as Warehouse

# In a checkout this folder can shadow an installed alstab, which also holds cli/ and schema/.
__path__ = pkgutil.extend_path(__path__, __name__)

# Loaded on first use: scikit-learn and numba take seconds to import, and a query needs neither.
_HOMES = {
    "Warehouse": "alstab.api.warehouse",
}

__all__ = ["AlstabError", "AlstabWarning", "__version__"]
__all__ += list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'alstab' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
