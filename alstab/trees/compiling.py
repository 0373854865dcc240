"""How kernels are compiled, and where the machine code is kept."""

import ast
import hashlib
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numpy.typing import NDArray

# Kernels index record arrays and mix widths freely, which NumPy's stubs cannot follow.
Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


_TREES, _FOLDER = "alstab.trees", Path(__file__).parent

CACHE_ROOT = Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("alstab"))


@cache
def _imports(source: Path) -> frozenset[Path]:
    """The files of this package that a file imports."""
    names = []
    for statement in ast.parse(source.read_bytes()).body:
        if isinstance(statement, ast.ImportFrom):
            names += [f"{statement.module}.{alias.name}" for alias in statement.names]
            names.append(str(statement.module))
        elif isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
    inside = (name.split(".")[2:] for name in names if name.startswith(f"{_TREES}."))
    files = (_FOLDER.joinpath(*parts).with_suffix(".py") for parts in inside)
    return frozenset(file for file in files if file.is_file())


def sources_of(source: Path) -> list[Path]:
    """A file, and all of this package's that it imports, however indirectly."""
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


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and cache it on disk.

    The functions and constants that it uses must come from this package, by its file's imports.
    """
    folder = _cache_folder(Path(function.__code__.co_filename))
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # there is nowhere to write
        return cast(_Function, numba.njit(nogil=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = users_folder


def for_arguments(function: _Function, *arguments: object) -> _Function:
    """A kernel's machine code for arguments of just these types, which it then never checks.

    Checking the learner's many arrays takes as long as growing a small tree.
    """
    if numba.config.DISABLE_JIT:
        return function
    return cast(_Function, cast(Any, function).compile(tuple(map(numba.typeof, arguments))))


def inline(function: _Function) -> _Function:
    """Compile a function into the kernels that call it."""
    compile_inline = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)
    return cast(_Function, compile_inline(function))
