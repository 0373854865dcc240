"""From whatever a user gives as a method, to an object that has its name and knows its origin."""

import copy
import inspect
import pkgutil
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any, Generic, NamedTuple, TypeVar

from alstab import checks
from alstab.errors import AlstabError, unknown_name
from alstab.plugins.fingerprints import ORIGIN, Files, Fingerprint, given_parameters
from alstab.plugins.loading import load
from alstab.plugins.spelling import Spelling, spelling_of

_M = TypeVar("_M")
_S = TypeVar("_S")

# By the digest that a run left a method with: the one that it had before.
_as_before: dict[str, str] = {}


class Origin(NamedTuple):
    source: str  # a built-in name, or module:object
    parameters: dict[str, Any]
    call: str | None = None  # what makes it on the command line, if it was made so
    digest: str | None = None  # None for one that is built in, just as it comes
    source_digest: str | None = None  # of its files, if they hold `source`; or else empty
    packages: Collection[str] = ()
    files: Files = {}  # noqa: RUF012

    @property
    def is_built_in(self) -> bool:
        return ":" not in self.source


@dataclass(frozen=True)
class Role(Generic[_M]):
    """Samplers, learners or classifiers."""

    word: str
    native: type  # whose objects have a `name`
    built_in: Collection[str]
    make: Callable[[str], _M]  # one of those
    adapt: Callable[[Any, str], _M]  # a user's object, under a name; or it raises
    settings: Callable[[str], Mapping[str, Callable[..., object]]]  # a built-in's, with checks
    reserved: Collection[str]

    def find_all(self, given: Any) -> list[_M]:
        """From texts, objects and {name: either}s, alone or in a list."""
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
        if len(found := self.find_all(given)) != 1:
            raise AlstabError(f"Name one {self.word} here, not {len(found)}.")
        return found[0]

    def _find(self, thing: Any, name: Any) -> _M:
        if isinstance(thing, str):
            spelling = spelling_of(thing)
            name = spelling.name if name is None else name
            if spelling.reference in self.built_in:
                return self._built_in(spelling, name)
            if not spelling.is_own:
                error = unknown_name(self.word, spelling.reference, self.built_in)
                raise AlstabError(
                    f"{error} For your own, write module:object, as in mine:{self.word}."
                )
            return self._own(load(self.word, spelling), name, spelling)
        if isinstance(thing, self.native):
            own_name = getattr(thing, "name", None)
            if name is None and ORIGIN in vars(thing) and origin_of(thing).call:
                return thing  # type: ignore[return-value]
            is_ours = type(thing).__module__.startswith("alstab.") and not vars(thing)
            if is_ours and own_name in self.built_in:
                return self._built_in(Spelling(None, str(own_name)), name)
        return self._own(thing, name, None)

    def _built_in(self, spelling: Spelling, name: Any) -> _M:
        made, (arguments, named) = self.make(spelling.reference), spelling.arguments()
        origin = Origin(spelling.reference, named, spelling.call)
        known = self.settings(spelling.reference)
        if arguments or (named and not known):
            takes = f"arguments by name: {', '.join(known)}" if known else "no arguments"
            raise AlstabError(f"The {self.word} {spelling.reference} takes {takes}.")
        for setting, value in named.items():
            checks.choice(f"argument of {spelling.reference} called", setting, list(known))
            known[setting](**{setting: value})
        if named or name not in (None, spelling.reference):
            vars(made)["name"] = self._checked(spelling.call if name is None else name, made)
            origin = origin._replace(digest=Fingerprint(origin[:2]).digest, source_digest="")
        vars(made)[ORIGIN] = origin
        return made

    def _own(self, thing: Any, name: Any, spelling: Spelling | None) -> _M:
        if name is None and isinstance(thing, self.native):
            name = getattr(thing, "name", spelling and spelling.reference)
            name = name and name + (spelling.brackets if spelling else "")
        elif name is None:
            name = (
                spelling.call
                if spelling
                else getattr(thing, "name", None) or " ".join(repr(thing).split())
            )
        made = self.adapt(thing, self._checked(name, thing))
        found, kind = Fingerprint(getattr(made, "fingerprinted", made)), type(thing)
        source = spelling.reference if spelling else f"{kind.__module__}:{kind.__qualname__}"
        vars(made)[ORIGIN] = Origin(
            source,
            _parameters(thing) | (spelling.arguments()[1] if spelling else {}),
            spelling.call if spelling else None,
            _as_before.get(found.digest, found.digest),
            found.source_digest * (source.partition(":")[0] in found.files),
            found.packages,
            found.files,
        )
        return made

    def _checked(self, name: Any, thing: Any) -> str:
        if not isinstance(name, str) or not name.strip() or name in self.reserved:
            raise AlstabError(
                f"A {self.word} of your own cannot be called {name!r}. Give {type(thing).__name__} "
                f"a `name` that is text, and that no built-in {self.word} has."
            )
        return name


def origin_of(method: Any) -> Origin:
    """One that was made directly, and not found, is built in."""
    held: Origin | None = getattr(method, ORIGIN, None)
    return held or Origin(method if isinstance(method, str) else method.name, {})


def settings_for(method: Any, settings: _S) -> _S:
    """A built-in method's arguments stand in for those of the study."""
    origin = origin_of(method)
    given: Any = settings
    return (
        replace(given, **origin.parameters)
        if origin.is_built_in and origin.parameters
        else settings
    )


def fresh(method: _M) -> _M:
    """A copy of a user's method, so that what one run changes in it cannot reach the next."""
    return method if origin_of(method).is_built_in else copy.deepcopy(method)


def forgive_state(methods: Iterable[Any]) -> None:
    """What a run has changed in outer variables, such as a log of calls, is no new method."""
    for method in methods:
        if (origin := origin_of(method)).digest and not origin.is_built_in:
            _as_before[Fingerprint(getattr(method, "fingerprinted", method)).digest] = origin.digest


def renamed(thing: _M, name: str) -> _M:
    vars(made := copy.copy(thing))["name"] = name
    return made


def made_from(references: Mapping[str, str]) -> Callable[[str], Any]:
    return lambda name: pkgutil.resolve_name(references[name])()


def _parameters(thing: Any) -> dict[str, Any]:
    if hasattr(thing, "get_params"):
        return given_parameters(thing)
    names = inspect.signature(type(thing).__init__).parameters
    return {name: value for name, value in getattr(thing, "__dict__", {}).items() if name in names}
