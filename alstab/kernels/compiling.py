"""How kernels are compiled, and where the machine code is kept."""

import ast
import gc
import hashlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core.compiler import Compiler

_Function = TypeVar("_Function", bound=Callable[..., Any])


_PACKAGES, _FOLDER = ("alstab.kernels.", "alstab.trees."), Path(__file__).parents[1]

CACHE_ROOT = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("alstab"))


@cache
def _imports(source: Path) -> frozenset[Path]:
    """The files of those packages that a file imports."""
    names = []
    for statement in ast.parse(source.read_bytes()).body:
        if isinstance(statement, ast.ImportFrom):
            names += [f"{statement.module}.{alias.name}" for alias in statement.names]
            names.append(str(statement.module))
        elif isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
    inside = (name.split(".")[1:] for name in names if name.startswith(_PACKAGES))
    files = (_FOLDER.joinpath(*parts).with_suffix(".py") for parts in inside)
    return frozenset(file for file in files if file.is_file())


def sources_of(source: Path) -> list[Path]:
    """A file, and all of those packages' that it imports, however indirectly."""
    found = [source]
    for file in found:  # grows as it is read
        found += _imports(file).difference(found)
    return sorted(found)


@cache
def _cache_folder(source: Path) -> str:
    # Numba notices a change to a kernel's own file, but not to the kernels that it calls.
    sources = b"".join(file.read_bytes() for file in sources_of(source))
    edition = hashlib.sha256(sources + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]
    return str(CACHE_ROOT / f"{source.stem}-{edition}")


# Kernels allocate nothing, so they go without Numba's reference counts (_nrt), which would cost
# more than the work at a small node. No fastmath: rounding decides between tied splits.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# The compiler makes millions of objects, which the collector would otherwise visit over and over.
_OBJECTS_PER_COLLECTION = 1_000_000


@contextmanager
def _configured(**settings: object) -> Iterator[None]:
    users = {name: getattr(numba.config, name) for name in settings}
    vars(numba.config).update(settings)
    try:
        yield
    finally:
        vars(numba.config).update(users)


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and cache it on disk.

    The functions and constants that it uses must come from `kernels` or `trees`, by its imports.
    """
    folder = _cache_folder(Path(function.__code__.co_filename))
    try:
        with _configured(CACHE_DIR=folder):
            return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # there is nowhere to write
        return cast(_Function, numba.njit(nogil=True, **_OPTIONS)(function))


def for_arguments(function: _Function, *arguments: object) -> _Function:
    """A kernel's machine code for arguments of just these types, which it then never checks.

    Checking the learner's many arrays takes as long as growing a small tree.
    """
    if numba.config.DISABLE_JIT:
        return function
    users = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        return cast(_Function, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))
    finally:
        gc.set_threshold(*users)


class _LightCompiler(Compiler):  # type: ignore[misc]
    """Leaves most of the optimising to the kernel, which would repeat it anyway."""

    def compile_extra(self, function: Any) -> Any:
        with _configured(OPT=type(numba.config.OPT)(1), LOOP_VECTORIZE=0):
            return super().compile_extra(function)


def _helper(function: _Function, **options: object) -> _Function:
    compile_it = numba.njit(
        pipeline_class=_LightCompiler, no_cpython_wrapper=True, **_OPTIONS, **options
    )
    return cast(_Function, compile_it(function))


def inline(function: _Function) -> _Function:
    """Compile a function into the kernels that call it."""
    return _helper(function, forceinline=True)


def called(function: _Function) -> _Function:
    """For a large function, whose work dwarfs a call. Its callers then compile faster."""
    return _helper(function)


def spliced(function: _Function) -> _Function:
    """For a function with one caller and many callees, which then is not compiled by itself too."""
    return _helper(function, inline="always")
