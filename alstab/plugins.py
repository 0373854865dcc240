"""How a sampler, learner or classifier is named, imported and given its origin."""

import ast
import copy
import hashlib
import importlib
import inspect
import pkgutil
import re
import sys
import traceback
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from importlib.abc import MetaPathFinder, SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import spec_from_loader
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar, cast

import platformdirs

from alstab import checks
from alstab.errors import AlstabError, unknown_name
from alstab.fingerprints import ORIGIN, Files, Fingerprint, given_parameters, is_own_file

_CALL = re.compile(r"\s*([\w.-]+(?::[\w.]+)?)\s*(\(.*\))?\s*", re.DOTALL)
_LONGEST = 10_000

_imported: Files = {}  # the user's files that this process has imported
_received: Files = {}  # those that a worker was sent

_M = TypeVar("_M")
_S = TypeVar("_S")

# From the digest that a method has after a run, to the one that it had before.
_digest_before_run: dict[str, str] = {}


class MethodSpec(NamedTuple):
    """The parts of `NAME=module:object(beta=2)`."""

    name: str | None
    reference: str  # a built-in name, or module:object
    brackets: str = ""  # the arguments, as text

    @property
    def is_own(self) -> bool:
        return bool(re.fullmatch(r"[\w.]+:[\w.]+", self.reference))

    @property
    def call(self) -> str:
        return self.reference + self.brackets

    def arguments(self) -> tuple[list[Any], dict[str, Any]]:
        """Return the positional and the keyword arguments, which must be literals."""
        try:
            call = ast.parse(f"f{self.brackets or '()'}", mode="eval").body
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name):
                named = {one.arg: ast.literal_eval(one.value) for one in call.keywords if one.arg}
                if len(named) == len(call.keywords):
                    return list(map(ast.literal_eval, call.args)), named
        except (ArithmeticError, MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            pass
        raise AlstabError(
            f"The arguments of {self.call!r:.200} must be plain values, each given once, as in "
            "(beta=0.5, kind='rbf', deep=True). Put text in quotes."
        )


class MethodOrigin(NamedTuple):
    """Where a method came from, as `stored_methods` records it."""

    source: str  # a built-in name, or module:object
    parameters: dict[str, Any]
    call: str | None = None  # what makes it on the command line, if it was made so
    digest: str | None = None  # None for a built-in method under its own name, with no arguments
    source_digest: str | None = None  # of its files, if they define `source`; or else empty
    packages: Collection[str] = ()  # the installed ones that it uses
    files: Files = {}  # noqa: RUF012

    @property
    def is_built_in(self) -> bool:
        return ":" not in self.source


@dataclass(frozen=True)
class Role(Generic[_M]):
    """One role that a method can have (sampler, learner or classifier), and how one is found."""

    word: str  # for messages
    base: type  # the class of ours that a user may subclass, whose objects have a `name`
    built_in: Collection[str]  # names that no method of a user's may take
    make: Callable[[str], _M]  # makes a built-in method from its name
    adapt: Callable[[Any, str], _M]  # makes a method of a user's object and a name, or raises
    arguments: Callable[[str], Sequence[str]]  # lists those that a built-in method takes
    check_argument: Callable[..., object]  # takes one of them as a keyword, and raises if it is bad

    def find_all(self, given: Any) -> list[_M]:
        """Return the methods for texts, objects and {name: either}s, given alone or in a list."""
        found: dict[str, Any] = {}
        for entry in checks.as_list(given):
            for name, thing in entry.items() if isinstance(entry, Mapping) else [(None, entry)]:
                one: Any = self._find(thing, name)
                if origin_of(found.setdefault(one.name, one)).digest != origin_of(one).digest:
                    raise AlstabError(
                        f"Two {self.word}s are called {one.name!r}. Name each, as in "
                        "NAME=module:object(beta=2), or in Python by a dictionary."
                    )
        return list(found.values())

    def find(self, given: Any) -> _M:
        """Do as `find_all` does, where exactly one method is wanted."""
        if len(found := self.find_all(given)) != 1:
            raise AlstabError(f"Name one {self.word} here, not {len(found)}.")
        return found[0]

    def _find(self, thing: Any, name: Any) -> _M:
        if isinstance(thing, str):
            spec = parse_method_spec(thing)
            name = spec.name if name is None else name
            if spec.reference in self.built_in:
                return self._find_built_in(spec, name)
            if not spec.is_own:
                error = unknown_name(self.word, spec.reference, self.built_in)
                raise AlstabError(
                    f"{error} For your own, write module:object, as in mine:{self.word}."
                )
            return self._find_own(_load_method(self.word, spec), name, spec)
        if isinstance(thing, self.base):
            own_name = getattr(thing, "name", None)
            if name is None and ORIGIN in vars(thing) and origin_of(thing).call:
                return thing  # type: ignore[return-value]
            is_ours = type(thing).__module__.startswith("alstab.") and not vars(thing)
            if is_ours and own_name in self.built_in:
                return self._find_built_in(MethodSpec(None, str(own_name)), name)
        return self._find_own(thing, name, None)

    def _find_built_in(self, spec: MethodSpec, name: Any) -> _M:
        made, (arguments, named) = self.make(spec.reference), spec.arguments()
        origin = MethodOrigin(spec.reference, named, spec.call)
        known = self.arguments(spec.reference)
        if arguments or (named and not known):
            takes = f"arguments by name: {', '.join(known)}" if known else "no arguments"
            raise AlstabError(f"The {self.word} {spec.reference} takes {takes}.")
        for setting, value in named.items():
            checks.choice(f"argument of {spec.reference} called", setting, known)
            self.check_argument(**{setting: value})
        if named or name not in (None, spec.reference):
            vars(made)["name"] = self._check_name(spec.call if name is None else name, made)
            origin = origin._replace(digest=Fingerprint(origin[:2]).digest, source_digest="")
        vars(made)[ORIGIN] = origin
        return made

    def _find_own(self, thing: Any, name: Any, spec: MethodSpec | None) -> _M:
        name = self._default_name(thing, spec) if name is None else name
        made = self.adapt(thing, self._check_name(name, thing))
        found, kind = _fingerprint(made), type(thing)
        source = spec.reference if spec else f"{kind.__module__}:{kind.__qualname__}"
        vars(made)[ORIGIN] = MethodOrigin(
            source,
            _parameters(thing) | (spec.arguments()[1] if spec else {}),
            spec.call if spec else None,
            _digest_before_run.get(found.digest, found.digest),
            found.source_digest if source.partition(":")[0] in found.files else "",
            found.packages,
            found.files,
        )
        return made

    def _default_name(self, thing: Any, spec: MethodSpec | None) -> Any:
        if isinstance(thing, self.base):
            name = getattr(thing, "name", spec and spec.reference)
            return name and name + (spec.brackets if spec else "")
        if spec:
            return spec.call
        if isinstance(thing, partial):
            thing = getattr(thing.func, "__self__", thing.func)
        name = thing.__name__ if inspect.isfunction(thing) else getattr(thing, "name", None)
        return name or " ".join(repr(thing).split())

    def _check_name(self, name: Any, thing: Any) -> str:
        if not isinstance(name, str) or not name.strip() or name in self.built_in:
            raise AlstabError(
                f"A {self.word} of your own cannot be called {name!r}. Give {type(thing).__name__} "
                f"a `name` that is text, and that no built-in {self.word} has."
            )
        return name


def parse_method_spec(text: str) -> MethodSpec:
    """Split a method's text into its parts. A name may itself hold `=` and brackets."""
    if len(text) > _LONGEST:
        raise AlstabError(f"A method's name and arguments may take {_LONGEST:,} characters.")
    for start in (0, *(sign.end() for sign in re.finditer("=", text))):
        if found := _CALL.fullmatch(text, start):
            name = text[: start - 1].strip() if start else None
            spec = MethodSpec(name, found[1], found[2] or "")
            if not re.search(r"\)\s*=", spec.brackets) or spec.is_own:
                return spec
    if "(" in text and ")" not in text:
        raise AlstabError(f"{text!r:.200} lacks a closing bracket. Put all of it in quotes.")
    return MethodSpec(None, text)


def origin_of(method: Any) -> MethodOrigin:
    """Return a method's origin. One that no `Role` found is built in."""
    origin: MethodOrigin | None = getattr(method, ORIGIN, None)
    return origin or MethodOrigin(method if isinstance(method, str) else method.name, {})


def settings_for(method: Any, settings: _S) -> _S:
    """Return the study's settings, overridden by the arguments of a built-in method."""
    origin = origin_of(method)
    if not (origin.is_built_in and origin.parameters):
        return settings
    return cast(_S, replace(cast(Any, settings), **origin.parameters))


def fresh_copy(method: _M) -> _M:
    """Return a copy of a user's method, so that what one run changes cannot reach the next."""
    return method if origin_of(method).is_built_in else copy.deepcopy(method)


def keep_digests_after_run(methods: Iterable[Any]) -> None:
    """Let the methods keep their digests after a run that changed an outer variable.

    Otherwise a method that logs its calls would count as edited when it is next given.
    """
    for method in methods:
        if (origin := origin_of(method)).digest and not origin.is_built_in:
            _digest_before_run[_fingerprint(method).digest] = origin.digest


def copy_with_name(thing: _M, name: str) -> _M:
    """Return a shallow copy of a method, under another name."""
    vars(made := copy.copy(thing))["name"] = name
    return made


def instantiate(references: Mapping[str, str], name: str) -> Any:
    """Import the class that a table of `alstab.registry` gives for `name`, and call it."""
    return pkgutil.resolve_name(references[name])()


def was_typed(spec: MethodSpec) -> bool:
    """Tell whether this user has given this very method before, in this folder."""
    return _typed_marker(spec).exists()


def describe_error(error: BaseException) -> str:
    """Describe an error in one line, with the last line of the user's code that led to it."""
    frames = [
        one
        for one in traceback.extract_tb(error.__traceback__)
        if is_own_file(one.filename) and not one.filename.startswith("<frozen")
    ]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"


def receive_files(files: Files) -> None:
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


class _ReceivedImporter(MetaPathFinder, SourceLoader):  # type: ignore[misc]
    """Imports the user's files as they were sent to a worker, which may lack their folder."""

    def find_spec(self, name: str, *_: object, **__: object) -> ModuleSpec | None:
        return spec_from_loader(name, self) if name in _received else None

    def get_filename(self, name: str) -> str:
        return _received[name][0]

    def get_data(self, path: str) -> bytes:
        return dict(_received.values())[path]


def _load_method(role: str, spec: MethodSpec) -> Any:
    """Import a user's method. A class or a function is called, to make the object.

    A function that would still lack an argument is the sampler itself, and takes the `Round`.
    """
    module, _, attribute = spec.reference.partition(":")
    module, (arguments, named) = module.removesuffix(".py"), spec.arguments()
    try:
        _import_from_here(module)
        found = pkgutil.resolve_name(f"{module}:{attribute}")
        if role == "sampler" and _lacks_one_argument(found, arguments, named):
            found = partial(found, **named) if named else found
        elif inspect.isclass(found) or inspect.isfunction(found):
            found = found(*arguments, **named)
        elif (arguments or named) and hasattr(found, "set_params"):
            from sklearn.base import clone

            found = clone(found).set_params(*arguments, **named)
        elif arguments or named:
            found = found(*arguments, **named)
    except (Exception, SystemExit) as error:
        raise AlstabError(
            f"Could not load the {role} {spec.call!r}: {describe_error(error)}. It must be an "
            f"object in {module}.py, in the current folder or in an installed package."
        ) from None
    with suppress(OSError):
        _typed_marker(spec).parent.mkdir(parents=True, exist_ok=True)
        _typed_marker(spec).touch()
    return found


def _lacks_one_argument(found: Any, arguments: list[Any], named: dict[str, Any]) -> bool:
    if not inspect.isfunction(found) or arguments:
        return False
    return any(
        first.default is first.empty and first.name not in named
        for first in list(inspect.signature(found).parameters.values())[:1]
        if first.kind in (first.POSITIONAL_ONLY, first.POSITIONAL_OR_KEYWORD)
    )


def _typed_marker(spec: MethodSpec) -> Path:
    digest = hashlib.sha256(repr((str(Path.cwd()), spec.call)).encode()).hexdigest()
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


def _fingerprint(method: Any) -> Fingerprint:
    """Fingerprint a method, or the user's object that it wraps as `fingerprinted`."""
    return Fingerprint(getattr(method, "fingerprinted", method))


def _parameters(thing: Any) -> dict[str, Any]:
    if hasattr(thing, "get_params"):
        return given_parameters(thing)
    names = inspect.signature(type(thing).__init__).parameters
    return {name: value for name, value in getattr(thing, "__dict__", {}).items() if name in names}
