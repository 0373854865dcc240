"""Imports a user's code. What to import must come from the user, and never from a warehouse."""

import hashlib
import importlib
import inspect
import pkgutil
import sys
import traceback
from contextlib import suppress
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from typing import Any

import platformdirs

from alstab.errors import AlstabError
from alstab.plugins.fingerprints import Files, Fingerprint, is_own_file
from alstab.plugins.spelling import Spelling

_imported: Files = {}
_received: Files = {}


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
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)
    # In a process that goes on, such as a notebook's, they may have been edited.
    if any(
        not Path(file).exists() or Path(file).read_bytes() != then
        for file, then in _imported.values()
    ):
        _forget(_imported)
    importlib.invalidate_caches()
    # Python would take cached bytecode for a file that was edited within the same second.
    was_quiet, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        _imported.update(Fingerprint(importlib.import_module(module)).files)
    finally:
        sys.dont_write_bytecode = was_quiet


def _forget(files: Files) -> None:
    while files:
        sys.modules.pop(files.popitem()[0], None)


class _Received(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """On a worker, which may not have the user's folder: imports the files as they were sent."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in _received else None

    def get_filename(self, name: str) -> str:
        return _received[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(_received.values())[path]


def receive(files: Files) -> None:
    if files and not any(isinstance(finder, _Received) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Received())
    if any(_received.get(name, sent) != sent for name, sent in files.items()):
        _forget(_received)
    _received.update(files)
    for name, (file, _) in files.items():  # a folder with no __init__.py is a package too
        folder = Path(file).parent if file.endswith("__init__.py") else Path(file)
        while name := name.rpartition(".")[0]:
            _received.setdefault(name, (str((folder := folder.parent) / "__init__.py"), b""))
