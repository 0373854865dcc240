"""The decorators that compile kernels with Numba, and the cache of their machine code."""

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
    """Return the files under `kernels` and `trees` that a file imports."""
    names, head = [], source.read_text("utf-8").partition("\n\n\n")[0]  # up to the first definition
    for statement in ast.parse(head).body:
        if isinstance(statement, ast.ImportFrom):
            names += [f"{statement.module}.{alias.name}" for alias in statement.names]
            names.append(str(statement.module))
        elif isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
    inside = (name.split(".")[1:] for name in names if name.startswith(_PACKAGES))
    files = (_FOLDER.joinpath(*parts).with_suffix(".py") for parts in inside)
    return frozenset(file for file in files if file.is_file())


def sources_of(source: Path) -> list[Path]:
    """Return a file, and all under `kernels` and `trees` that it imports, however indirectly."""
    found = [source]
    for file in found:  # grows as it is read
        found += _imports(file).difference(found)
    return sorted(found)


@cache
def _cache_folder(source: Path) -> str:
    # Numba notices a change to a kernel's own file, but not to the kernels that it calls.
    sources = b"".join(file.read_bytes() for file in sources_of(source))
    digest = hashlib.sha256(sources + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]
    return str(CACHE_ROOT / f"{source.stem}-{digest}")


# Kernels allocate nothing, so they go without Numba's reference counts (_nrt), which would cost
# more than the work at a small node. No fastmath: rounding decides between tied splits.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

# The compiler makes millions of objects, which the collector would otherwise visit over and over.
_OBJECTS_PER_COLLECTION = 1_000_000


@contextmanager
def _configured(**settings: object) -> Iterator[None]:
    saved = {name: getattr(numba.config, name) for name in settings}
    vars(numba.config).update(settings)
    try:
        yield
    finally:
        vars(numba.config).update(saved)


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
    """Return a kernel's machine code for arguments of these types, which it then never checks.

    Checking the types of C4.5's many arrays takes as long as growing a small tree.
    """
    if numba.config.DISABLE_JIT:
        return function
    saved = gc.get_threshold()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        return cast(_Function, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))
    finally:
        gc.set_threshold(*saved)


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
    """Compile a large function whose work dwarfs a call. Its callers then compile faster."""
    return _helper(function)


def spliced(function: _Function) -> _Function:
    """Paste a function with one caller and many callees into that caller, to compile it once."""
    return _helper(function, inline="always")
