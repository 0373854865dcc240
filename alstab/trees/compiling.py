"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numpy.typing import NDArray

# Kernels index record arrays and mix widths freely, which NumPy's stubs cannot follow.
Array = NDArray[Any]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def _cache_folder() -> str:
    # Numba notices a change to a kernel's own file, but not to the kernels that it calls.
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    edition = hashlib.sha256(sources + str(numba.config.BOUNDSCHECK).encode()).hexdigest()[:16]
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("alstab")
    return str(Path(root) / f"kernels-{edition}")


CACHE_FOLDER = _cache_folder()

# Kernels allocate nothing, so they go without Numba's reference counts (_nrt), which would cost
# more than the work at a small node. No fastmath: rounding decides between tied splits.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: _Function) -> _Function:
    """Compile a function that Python calls, and cache it on disk."""
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, CACHE_FOLDER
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
