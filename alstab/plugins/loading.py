"""Imports a user's code. What to import must come from the user, and never from a warehouse."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
import traceback
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs

from alstab.errors import AlstabError
from alstab.plugins.fingerprints import is_own_file
from alstab.plugins.spelling import Spelling

# The user's modules that we have imported, each with the content that its file then had.
_imported: dict[str, tuple[Path, bytes]] = {}


def load(role: str, spelling: Spelling) -> Any:
    """A class or a function is called, to make the object."""
    module, _, attribute = spelling.reference.partition(":")
    module, (arguments, named) = module.removesuffix(".py"), spelling.arguments()
    try:
        _import_from_here(module)
        found = pkgutil.resolve_name(f"{module}:{attribute}")
        if inspect.isclass(found) or inspect.isfunction(found):
            found = found(*arguments, **named)
        elif (arguments or named) and hasattr(found, "set_params"):
            from sklearn.base import clone

            found = clone(found).set_params(*arguments, **named)
        elif arguments or named:
            found = found(*arguments, **named)
    except (Exception, SystemExit) as error:
        raise AlstabError(
            f"Could not load the {role} {spelling.call!r}: {described(error)}. It must be an "
            f"object in {module}.py, in the current folder or in an installed package."
        ) from None
    with suppress(OSError):
        _mark(spelling).parent.mkdir(parents=True, exist_ok=True)
        _mark(spelling).touch()
    return found


def was_typed(spelling: Spelling) -> bool:
    """Whether this user has asked for just that, in this folder. No warehouse can make it so."""
    return _mark(spelling).exists()


def described(error: BaseException) -> str:
    """With the last line of the user's own that led to it."""
    frames = [
        one
        for one in traceback.extract_tb(error.__traceback__)
        if is_own_file(one.filename) and not one.filename.startswith("<frozen")
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _mark(spelling: Spelling) -> Path:
    digest = hashlib.sha256(repr((str(Path.cwd()), spelling.call)).encode()).hexdigest()
    return platformdirs.user_state_path("alstab") / "typed" / digest[:32]


def _import_from_here(module: str) -> None:
    import cloudpickle

    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)
    if any(not file.exists() or file.read_bytes() != then for file, then in _imported.values()):
        while _imported:  # edited, in a process that goes on, such as a notebook's
            sys.modules.pop(_imported.popitem()[0], None)
    importlib.invalidate_caches()
    before, was_quiet = set(sys.modules), sys.dont_write_bytecode
    # Python would take cached bytecode for a file that was edited within the same second.
    sys.dont_write_bytecode = True
    try:
        importlib.import_module(module)
    finally:
        sys.dont_write_bytecode = was_quiet
    # The user's own files travel with their objects, since a worker may not have this folder.
    for name in {module, *(set(sys.modules) - before)}:
        top = Path(here, name.partition(".")[0])
        file = Path(getattr(sys.modules[name], "__file__", None) or "/")
        if top.name != "alstab" and (file == top.with_suffix(".py") or top in file.parents):
            cloudpickle.register_pickle_by_value(sys.modules[name])
            _imported[name] = file, file.read_bytes()
