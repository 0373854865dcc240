"""Can this decision tree be trusted? Stability, active learning and method comparison."""

import pkgutil

import lazy_loader

from alstab.moved import forward_old_names

# In a checkout this folder can shadow an installed alstab, which also holds cli/ and schema/.
__path__ = pkgutil.extend_path(__path__, __name__)

# The names of __init__.pyi, each loaded on first use: a query needs no scikit-learn or Numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

forward_old_names()
