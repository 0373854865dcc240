"""A digest of an object's parameters and code, and of all that it uses in the user's own files.

Comments, docstrings and layout do not count. Nor does an installed package, which may be upgraded.
"""

import ast
import hashlib
import inspect
import pickle
import re
import sys
import sysconfig
import textwrap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import CodeType
from typing import Any

ORIGIN = "_alstab_origin"

_WRAPPED = ("__func__", "__wrapped__", "py_func", "func")
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
_NOT_OWN = sysconfig.get_path("stdlib"), str(Path(__file__).parents[1])


def is_own_file(file: str) -> bool:
    return "-packages" not in file and not file.startswith(_NOT_OWN)


def _is_own(thing: Any) -> bool:
    name = thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", None) or ""
    is_known = name.split(".")[0] in ("alstab", *sys.stdlib_module_names)
    return not is_known and "-packages" not in (
        getattr(sys.modules.get(name), "__file__", None) or ""
    )


class Shallow:
    """What format 0002 stored: the object's parameters, and the code of its own class alone."""

    def digest(self, thing: object) -> str:
        return hashlib.sha256(repr(self._essence(thing, ())).encode()).hexdigest()[:16]

    def _essence(self, thing: Any, within: tuple[int, ...]) -> object:
        if id(thing) in within:
            return "itself"
        within = (*within, id(thing))
        if inspect.isclass(thing) or inspect.isfunction(thing):
            return thing.__qualname__, self._code(thing, within)
        if isinstance(thing, Mapping):
            return sorted(
                ((str(key), self._essence(thing[key], within)) for key in thing if key != ORIGIN),
                key=lambda pair: pair[0],
            )
        if isinstance(thing, list | tuple):
            return [self._essence(item, within) for item in thing]
        if isinstance(thing, set | frozenset):
            return sorted(map(repr, thing))
        if hasattr(thing, "get_params"):
            return self._essence([type(thing), given_parameters(thing)], within)
        return self._object(thing, within)

    def _object(self, thing: Any, within: tuple[int, ...]) -> object:
        if hasattr(thing, "tolist"):
            return thing.tolist()
        if _ADDRESS.search(repr(thing)) and hasattr(thing, "__dict__"):
            return self._essence([type(thing), vars(thing)], within)
        return _ADDRESS.sub("", repr(thing))

    def _code(self, thing: Any, within: tuple[int, ...]) -> list[object]:
        sources: list[object] = []
        for owner in filter(_is_own, getattr(thing, "__mro__", [thing])):
            # A class that was typed into a notebook has no source, but its methods have.
            members = vars(owner) if inspect.isclass(owner) else {"_": owner}
            for function in filter(inspect.isfunction, members.values()):
                with suppress(OSError, SyntaxError):
                    sources.append(ast.unparse(_parsed(function)))
            sources += [
                f"{name} = {value!r}"
                for name, value in members.items()
                if isinstance(value, int | float | str) and not name.startswith("_")
            ]
        return sources


class Deep(Shallow):
    """It notes the `packages` and the user's `files` that it meets."""

    def __init__(self) -> None:
        self.packages: set[str] = set()
        self.files: list[str] = []
        self._followed: dict[int, object] = {}

    def _object(self, thing: Any, within: tuple[int, ...]) -> object:
        parts: list[object] | None = None
        if inspect.ismodule(thing):
            self.packages.add(thing.__name__.split(".")[0])
            return thing.__name__
        if isinstance(thing, partial):
            parts = [thing.func, thing.args, thing.keywords]
        elif isinstance(thing, property):
            parts = [thing.fget]
        elif wrapped := next(
            (
                getattr(thing, name)
                for name in _WRAPPED
                if name in dir(thing) and callable(getattr(thing, name))
            ),
            None,
        ):
            parts = [wrapped, getattr(thing, "__self__", None)]
        elif type(thing).__module__.startswith("scipy.stats") and hasattr(thing, "dist"):
            parts = [thing.dist.name, thing.args, thing.kwds]
        elif type(thing).__module__.startswith("numpy.random"):
            return hashlib.sha256(pickle.dumps(thing)).hexdigest()
        elif hasattr(thing, "to_numpy"):
            parts = [thing.to_numpy()]
        elif hasattr(thing, "__dict__") and _is_own(type(thing)):
            parts = [type(thing), vars(thing)]
        return super()._object(thing, within) if parts is None else self._essence(parts, within)

    def _code(self, thing: Any, within: tuple[int, ...]) -> list[object]:
        if id(thing) in self._followed:
            return []
        self._followed[id(thing)] = thing
        self.packages.add((thing.__module__ or "").split(".")[0])
        parts: list[object] = []
        if inspect.isclass(thing):
            for owner in filter(_is_own, thing.__mro__):
                members = vars(owner).items()
                parts.append(
                    {
                        name: one
                        for name, one in members
                        if callable(one) or not name.startswith(("__", "_abc", "_sklearn"))
                    }
                )
            parts.append(
                [base for base in thing.__mro__ if not _is_own(base)][:1] if _is_own(thing) else ()
            )
        elif _is_own(thing):
            self.files.append(thing.__code__.co_filename)
            parts = [_bare_code(thing), thing.__defaults__, thing.__kwdefaults__, *_used_by(thing)]
        else:
            parts = [getattr(thing, "__wrapped__", None)]
        return [self._essence(part, within) for part in parts]


def given_parameters(estimator: Any) -> dict[str, Any]:
    """Without its defaults, so that a new release of its library may add a parameter."""
    usual = inspect.signature(type(estimator).__init__).parameters
    return {
        name: value
        for name, value in estimator.get_params(deep=False).items()
        if name not in usual or repr(value) != repr(usual[name].default)
    }


def _parsed(function: Any) -> ast.Module:
    return ast.parse(textwrap.dedent(inspect.getsource(function)))


def _bare_code(function: Any) -> str:
    try:
        return _without_docstrings(_parsed(function))
    except (OSError, SyntaxError):  # it was piped in, or is a lambda in the middle of a statement
        return repr(
            [
                (
                    one.co_code,
                    one.co_names,
                    [c for c in one.co_consts if not isinstance(c, CodeType)],
                )
                for one in _nested(function.__code__)
            ]
        )


def _without_docstrings(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return ast.unparse(tree)


def _nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _nested(constant)


def _used_by(function: Any) -> Iterator[object]:
    """What it may reach by name: in its own file, in the user's other modules, and enclosed."""
    names = sorted(
        {
            name
            for code in _nested(function.__code__)
            for name in code.co_names
            if not name.startswith("__")
        }
    )
    spaces = [function.__globals__]
    for space in spaces:  # grows as it is read
        used = {name: space[name] for name in names if name in space}
        modules = (vars(one) for one in used.values() if inspect.ismodule(one) and _is_own(one))
        spaces += [one for one in modules if not any(one is known for known in spaces)]
        yield used
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            yield cell.cell_contents
    for name in (name for name in names if name not in function.__globals__):
        # A file that it imports only when it runs.
        file = Path(function.__code__.co_filename).with_name(f"{name}.py")
        if file.is_file() and file.name != Path(function.__code__.co_filename).name:
            with suppress(SyntaxError):
                yield _without_docstrings(ast.parse(file.read_bytes()))
