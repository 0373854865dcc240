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

_imported: Files = {}  # the user's files that this process has imported
_received: Files = {}  # those that a worker was sent


def load(role: str, spelling: Spelling) -> Any:
    """Import a user's method. A class or a function is called, to make the object."""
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
        _typed_marker(spelling).parent.mkdir(parents=True, exist_ok=True)
        _typed_marker(spelling).touch()
    return found


def was_typed(spelling: Spelling) -> bool:
    """Return whether this user has named just that method, in this folder. No warehouse can."""
    return _typed_marker(spelling).exists()


def described(error: BaseException) -> str:
    """Describe an error in one line, with the last line of the user's code that led to it."""
    frames = [
        one
        for one in traceback.extract_tb(error.__traceback__)
        if is_own_file(one.filename) and not one.filename.startswith("<frozen")
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def _typed_marker(spelling: Spelling) -> Path:
    digest = hashlib.sha256(repr((str(Path.cwd()), spelling.call)).encode()).hexdigest()
    return platformdirs.user_state_path("alstab") / "typed" / digest[:32]


def _import_from_here(module: str) -> None:
    """Import a module that may lie in the current folder, afresh if any file was edited."""
    here = str(Path.cwd())
    if here not in sys.path:
        sys.path.append(here)
    # In a process that goes on, such as a notebook's, they may have been edited.
    if any(
        not Path(file).exists() or Path(file).read_bytes() != content
        for file, content in _imported.values()
    ):
        _forget(_imported)
    importlib.invalidate_caches()
    # Python would take cached bytecode for a file that was edited within the same second.
    was_off, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        _imported.update(Fingerprint(importlib.import_module(module)).files)
    finally:
        sys.dont_write_bytecode = was_off


def _forget(files: Files) -> None:
    while files:
        sys.modules.pop(files.popitem()[0], None)


class _ReceivedImporter(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """Imports the user's files as they were sent to a worker, which may lack their folder."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in _received else None

    def get_filename(self, name: str) -> str:
        return _received[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(_received.values())[path]


def receive(files: Files) -> None:
    """On a worker, make the user's `files` importable, in place of any older versions."""
    if files and not any(isinstance(finder, _ReceivedImporter) for finder in sys.meta_path):
        sys.meta_path.insert(0, _ReceivedImporter())
    if any(_received.get(name, sent) != sent for name, sent in files.items()):
        _forget(_received)
    _received.update(files)
    for name, (file, _) in files.items():  # a folder with no __init__.py is a package too
        folder = Path(file).parent if file.endswith("__init__.py") else Path(file)
        while name := name.rpartition(".")[0]:
            _received.setdefault(name, (str((folder := folder.parent) / "__init__.py"), b""))
