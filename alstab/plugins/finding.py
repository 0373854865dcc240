"""Turns whatever a user gives as a method into an object that has a name and an `MethodOrigin`."""

import copy
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar, cast

from alstab import checks
from alstab.errors import AlstabError, unknown_name
from alstab.plugins.fingerprints import ORIGIN, Files, Fingerprint, given_parameters
from alstab.plugins.loading import load
from alstab.plugins.spelling import Spelling, spelling_of

_M = TypeVar("_M")
_S = TypeVar("_S")

# From the digest that a method has after a run, to the one that it had before.
_digest_before_run: dict[str, str] = {}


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
            spelling = spelling_of(thing)
            name = spelling.name if name is None else name
            if spelling.reference in self.built_in:
                return self._find_built_in(spelling, name)
            if not spelling.is_own:
                error = unknown_name(self.word, spelling.reference, self.built_in)
                raise AlstabError(
                    f"{error} For your own, write module:object, as in mine:{self.word}."
                )
            return self._find_own(load(self.word, spelling), name, spelling)
        if isinstance(thing, self.base):
            own_name = getattr(thing, "name", None)
            if name is None and ORIGIN in vars(thing) and origin_of(thing).call:
                return thing  # type: ignore[return-value]
            is_ours = type(thing).__module__.startswith("alstab.") and not vars(thing)
            if is_ours and own_name in self.built_in:
                return self._find_built_in(Spelling(None, str(own_name)), name)
        return self._find_own(thing, name, None)

    def _find_built_in(self, spelling: Spelling, name: Any) -> _M:
        made, (arguments, named) = self.make(spelling.reference), spelling.arguments()
        origin = MethodOrigin(spelling.reference, named, spelling.call)
        known = self.arguments(spelling.reference)
        if arguments or (named and not known):
            takes = f"arguments by name: {', '.join(known)}" if known else "no arguments"
            raise AlstabError(f"The {self.word} {spelling.reference} takes {takes}.")
        for setting, value in named.items():
            checks.choice(f"argument of {spelling.reference} called", setting, known)
            self.check_argument(**{setting: value})
        if named or name not in (None, spelling.reference):
            vars(made)["name"] = self._check_name(spelling.call if name is None else name, made)
            origin = origin._replace(digest=Fingerprint(origin[:2]).digest, source_digest="")
        vars(made)[ORIGIN] = origin
        return made

    def _find_own(self, thing: Any, name: Any, spelling: Spelling | None) -> _M:
        name = self._default_name(thing, spelling) if name is None else name
        made = self.adapt(thing, self._check_name(name, thing))
        found, kind = _fingerprint(made), type(thing)
        source = spelling.reference if spelling else f"{kind.__module__}:{kind.__qualname__}"
        vars(made)[ORIGIN] = MethodOrigin(
            source,
            _parameters(thing) | (spelling.arguments()[1] if spelling else {}),
            spelling.call if spelling else None,
            _digest_before_run.get(found.digest, found.digest),
            found.source_digest if source.partition(":")[0] in found.files else "",
            found.packages,
            found.files,
        )
        return made

    def _default_name(self, thing: Any, spelling: Spelling | None) -> Any:
        if isinstance(thing, self.base):
            name = getattr(thing, "name", spelling and spelling.reference)
            return name and name + (spelling.brackets if spelling else "")
        if spelling:
            return spelling.call
        return getattr(thing, "name", None) or " ".join(repr(thing).split())

    def _check_name(self, name: Any, thing: Any) -> str:
        if not isinstance(name, str) or not name.strip() or name in self.built_in:
            raise AlstabError(
                f"A {self.word} of your own cannot be called {name!r}. Give {type(thing).__name__} "
                f"a `name` that is text, and that no built-in {self.word} has."
            )
        return name


def origin_of(method: Any) -> MethodOrigin:
    """Return a method's origin. One that no `Role` found is built in."""
    origin: MethodOrigin | None = getattr(method, ORIGIN, None)
    return origin or MethodOrigin(method if isinstance(method, str) else method.name, {})


def settings_for(method: Any, settings: _S) -> _S:
    """Return the study's settings, overridden by the arguments of a built-in method."""
    origin = origin_of(method)
    if not (origin.is_built_in and origin.parameters):
        return settings
    overridden: _S = replace(cast(Any, settings), **origin.parameters)
    return overridden


def fresh(method: _M) -> _M:
    """Return a copy of a user's method, so that what one run changes cannot reach the next."""
    return method if origin_of(method).is_built_in else copy.deepcopy(method)


def forgive_state(methods: Iterable[Any]) -> None:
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


def _fingerprint(method: Any) -> Fingerprint:
    """A wrapper names in `fingerprinted` the user's object that it stands for."""
    return Fingerprint(getattr(method, "fingerprinted", method))


def _parameters(thing: Any) -> dict[str, Any]:
    if hasattr(thing, "get_params"):
        return given_parameters(thing)
    names = inspect.signature(type(thing).__init__).parameters
    return {name: value for name, value in getattr(thing, "__dict__", {}).items() if name in names}
