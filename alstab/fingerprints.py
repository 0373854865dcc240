"""A digest of a method: its arguments, and the user's own source files that it uses.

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
from importlib.machinery import PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CodeType
from typing import Any

ORIGIN = "_alstab_origin"  # the attribute in which a method keeps its `MethodOrigin`

# From a module's name to the path and the content of its file.
Files = dict[str, tuple[str, bytes]]

_LIBRARY_FOLDERS = (
    Path(sysconfig.get_path("stdlib")),
    Path(inspect.getfile(sys.modules["alstab"])).parent,
)
_DOCUMENTED = ast.Module, ast.ClassDef, ast.FunctionDef


class Fingerprint:
    """The digest of a method, with what went into it.

    `digest` covers its arguments and its code, and `source_digest` only the user's `files`.
    `packages` are the installed ones that it uses.
    """

    def __init__(self, method: object) -> None:
        self.files: Files = {}
        self.packages: set[str] = set()
        self._code: dict[str, str] = {}
        arguments = self._describe(method, ())
        self.source_digest = _digest(sorted(self._code.items()))
        self.digest = _digest([arguments, self.source_digest])

    def _describe(self, thing: Any, within: tuple[int, ...]) -> object:
        """Return an object as plain values that are the same in every process."""
        if id(thing) in within:
            return "itself"
        describe = partial(self._describe, within=(*within, id(thing)))
        if inspect.ismodule(thing):
            self._read(thing.__name__)
            return thing.__name__
        if inspect.isclass(thing) or inspect.isfunction(thing):
            package = (thing.__module__ or "").partition(".")[0]
            return package, thing.__qualname__, describe(self._parts_outside_files(thing))
        if isinstance(thing, Mapping):
            return sorted((str(key), repr(describe(thing[key]))) for key in thing if key != ORIGIN)
        if isinstance(thing, set | frozenset):
            return sorted(repr(describe(item)) for item in thing)
        if isinstance(thing, list | tuple):
            return list(map(describe, thing))
        parts = _parts(thing)
        return without_addresses(repr(thing)) if parts is None else describe(parts)

    def _parts_outside_files(self, code: Any) -> object:
        """Return what no file settles: a closure's values, or the code of a script or notebook."""
        module = code.__module__ or ""
        self._read(module)
        has_file = module in self.files
        if not (module == "__main__" or (has_file and "<" in code.__qualname__)):
            return None
        if inspect.isclass(code):
            members = vars(code).items()
            own = {name: one for name, one in members if callable(one) or name[:2] != "__"}
            written = {name: own[name] for name in own if name[:4] not in ("_abc", "_skl")}
            return code.__bases__, written
        names = () if has_file else _names_in(code.__code__)
        used = {name: code.__globals__[name] for name in names if name in code.__globals__}
        enclosed = [cell.cell_contents for cell in code.__closure__ or ()]
        return _source(code), code.__defaults__, code.__kwdefaults__, used, enclosed

    def _read(self, module: str) -> None:
        """Add a module's file if it is the user's, and those that it imports anywhere."""
        if module in self.files or module == "__main__":
            return
        file = _file_of(module)
        if not (file and file.endswith(".py") and is_own_file(file)) or _is_ours(module):
            self.packages.add(module.partition(".")[0])
            return
        with suppress(OSError, SyntaxError):  # which importing it will report
            tree = ast.parse(content := Path(file).read_bytes())
            self.files[module], self._code[module] = (file, content), _without_docstrings(tree)
            package = module if file.endswith("__init__.py") else module.rpartition(".")[0]
            for name in (package, *_imports(tree, package)):
                self._read(name)


def is_own_file(file: str) -> bool:
    """Return whether a file is the user's, and not of Python, alstab or an installed package."""
    path = Path(file)
    is_installed = {"site-packages", "dist-packages"} & set(path.parts)
    return not is_installed and not any(map(path.is_relative_to, _LIBRARY_FOLDERS))


def without_addresses(text: str) -> str:
    """Remove memory addresses from a repr, so that it is the same in every process."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", text)


def given_parameters(thing: Any) -> dict[str, Any]:
    """Return an object's arguments that are not defaults, so that its library may add one."""
    signature = inspect.signature(type(thing).__init__).parameters
    if hasattr(thing, "get_params"):
        current = thing.get_params(deep=False)
    else:
        attributes = {name.lstrip("_"): value for name, value in vars(thing).items()}
        current = {name: attributes[name] for name in signature if name in attributes}
    return {
        name: value
        for name, value in current.items()
        if name not in signature or repr(value) != repr(signature[name].default)
    }


def _parts(thing: Any) -> object:
    """Return what an object was made from, or None if its repr must do."""
    module = type(thing).__module__
    if isinstance(thing, partial):
        return thing.func, thing.args, thing.keywords
    if isinstance(thing, CodeType):
        return thing.co_code, thing.co_names, thing.co_consts
    if module.startswith("numpy.random"):
        return pickle.dumps(thing)
    if hasattr(thing, "to_numpy") or hasattr(thing, "tolist"):
        return _digest((thing.to_numpy() if hasattr(thing, "to_numpy") else thing).tolist())
    for name in ("__func__", "__wrapped__", "fget"):
        if name in dir(thing):
            return getattr(thing, name), getattr(thing, "__self__", None)
    if not hasattr(thing, "__dict__"):
        return None
    is_own = module == "__main__" or _is_ours(module) or is_own_file(_file_of(module) or __file__)
    if is_own and not hasattr(thing, "get_params"):
        return type(thing), vars(thing)
    given = given_parameters(thing)
    return (type(thing), given) if given or hasattr(thing, "get_params") else None


def _is_ours(module: str) -> bool:
    return module.partition(".")[0] == "alstab"


def _file_of(module: str) -> str | None:
    """Return the path of a module's file, without importing it."""
    if module in sys.modules or not module:
        return getattr(sys.modules.get(module), "__file__", None)
    parent, _, name = module.rpartition(".")
    folders = None
    for part in [*filter(None, parent.split(".")), name]:
        if not (spec := PathFinder.find_spec(part, folders)):
            return None
        folders = list(spec.submodule_search_locations or ())
    return spec.origin if spec else None


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (module, *(f"{module}.{alias.name}" for alias in node.names))


def _source(function: Any) -> object:
    with suppress(OSError, SyntaxError):  # it may have been piped in
        if function.__name__ != "<lambda>":
            return _without_docstrings(ast.parse(textwrap.dedent(inspect.getsource(function))))
    return function.__code__


def _names_in(code: CodeType) -> set[str]:
    inner = (_names_in(one) for one in code.co_consts if isinstance(one, CodeType))
    return set(code.co_names).union(*inner)


def _without_docstrings(tree: ast.Module) -> str:
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node):
            del node.body[0]
    return ast.unparse(tree)


def _digest(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
