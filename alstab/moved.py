"""Lets pickles load that name a module from which their classes have since moved."""

import importlib
import sys
from functools import partial
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, cast

_HOMES = {
    "alstab.models.kept": "alstab.models.version",
    "alstab.models.regions": "alstab.trees.conditions",
    "alstab.trees.committees": "alstab.kernels.committees",
    "alstab.trees.estimators": "alstab.estimators",
    **{
        f"alstab.trees.estimators.{name}": f"alstab.estimators.{name}"
        for name in ("classifier", "ensembles", "stable", "tree_classifier")
    },
}


class _Forwarder:
    """An import hook that makes each old module, and forwards its names to the new one."""

    def find_spec(self, name: str, *_where: object, **_more: object) -> ModuleSpec | None:
        return ModuleSpec(name, cast(Any, self), is_package=True) if name in _HOMES else None

    def create_module(self, _spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        home = importlib.import_module(_HOMES[module.__name__])
        vars(module)["__getattr__"] = partial(getattr, home)


def forward_old_names() -> None:
    """Install the import hook. It comes last, so a module that exists is never forwarded."""
    sys.meta_path.append(_Forwarder())
