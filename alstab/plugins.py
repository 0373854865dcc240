"""Finds the object that `module:object` names, and tells whether a user's object has changed."""

import ast
import hashlib
import importlib
import inspect
import pkgutil
import re
import sys
import textwrap
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from alstab.errors import AlstabError, unknown_name

_ADDRESS = re.compile(r" at 0x[0-9a-f]+")


def is_reference(name: object) -> bool:
    return isinstance(name, str) and bool(re.fullmatch(r"[\w.]+:[\w.]+", name))


def find(role: str, name: str, built_in: Mapping[str, str]) -> Any:
    """A built-in by its name, or a user's object. A class or a function is called to make one.

    `name` must come from the user, and never from a warehouse: it may run any code.
    """
    if name in built_in:
        return pkgutil.resolve_name(built_in[name])()
    if not is_reference(name):
        error = unknown_name(role, name, built_in)
        raise AlstabError(f"{error} For your own, write module:object, as in mine:{role}.")
    module_name, _, attribute = name.partition(":")
    module_name = module_name.removesuffix(".py")
    try:
        _import_from_here(module_name)
        found = pkgutil.resolve_name(f"{module_name}:{attribute}")
        return found() if inspect.isclass(found) or inspect.isfunction(found) else found
    except (Exception, SystemExit) as error:
        raise AlstabError(
            f"Could not load the {role} {name!r}: {type(error).__name__}: {error}. It must be an "
            f"object in {module_name}.py, in the current folder or in an installed package."
        ) from None


def _import_from_here(module_name: str) -> None:
    import cloudpickle

    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)
    importlib.invalidate_caches()
    before = set(sys.modules)
    importlib.import_module(module_name)
    # The user's own files travel with their objects, since a worker may not have this folder.
    for name in {module_name, *(set(sys.modules) - before)}:
        top = Path(here, name.partition(".")[0])
        file = Path(getattr(sys.modules[name], "__file__", None) or "/")
        if top.name != "alstab" and (file == top.with_suffix(".py") or top in file.parents):
            cloudpickle.register_pickle_by_value(sys.modules[name])


def fingerprint(thing: object) -> str:
    """A digest of an object's parameters, and of its code if that is the user's own."""
    return hashlib.sha256(repr(_essence(thing, ())).encode()).hexdigest()[:16]


def _essence(thing: Any, within: tuple[int, ...]) -> object:
    if id(thing) in within:
        return "itself"
    within = (*within, id(thing))
    if inspect.isclass(thing) or inspect.isfunction(thing):
        return thing.__qualname__, _own_code(thing)
    if isinstance(thing, Mapping):
        return sorted((str(key), _essence(value, within)) for key, value in thing.items())
    if isinstance(thing, list | tuple):
        return [_essence(item, within) for item in thing]
    if isinstance(thing, set | frozenset):
        return sorted(map(repr, thing))
    if hasattr(thing, "get_params"):
        # Without its defaults, so that a new release of its library may add a parameter.
        usual = inspect.signature(type(thing).__init__).parameters
        given = {
            name: value
            for name, value in thing.get_params(deep=False).items()
            if name not in usual or repr(value) != repr(usual[name].default)
        }
        return _essence([type(thing), given], within)
    if hasattr(thing, "tolist"):
        return thing.tolist()
    if _ADDRESS.search(repr(thing)) and hasattr(thing, "__dict__"):
        return _essence([type(thing), vars(thing)], within)
    return _ADDRESS.sub("", repr(thing))


def _own_code(thing: Any) -> list[str]:
    """Comments and layout do not count. Nor does an installed package, which may be upgraded."""

    sources = []
    for owner in getattr(thing, "__mro__", [thing]):
        # A class that was typed into a notebook has no source, but its methods have.
        parts = vars(owner).values() if inspect.isclass(owner) else [owner]
        file = getattr(sys.modules.get(owner.__module__), "__file__", None) or ""
        if owner.__module__.split(".")[0] in ("alstab", *sys.stdlib_module_names) or (
            "-packages" in file
        ):
            continue
        for part in parts:
            if inspect.isfunction(part):
                with suppress(OSError, SyntaxError):
                    sources.append(ast.unparse(ast.parse(textwrap.dedent(inspect.getsource(part)))))
        if inspect.isclass(owner):
            sources += [
                f"{name} = {value!r}"
                for name, value in vars(owner).items()
                if isinstance(value, int | float | str) and not name.startswith("_")
            ]
    return sources
