"""Keeps the results of different code or parameters from being stored under one name."""

import json
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alstab import registry
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.plugins.finding import Origin, origin_of
from alstab.studies.classifiers.as_learner import AsLearner
from alstab.studies.experiment import name_of
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.inserts import insert_row
from alstab.warehouse.storing.methods import Recorded, recorded, run_command
from alstab.warehouse.storing.studies import Study

_ALWAYS_USED = ("alstab", "numpy", "numba")
_OF_1 = "starts_with(package_version, '1.')"


def check_unchanged(
    connection: Connection,
    study: Study,
    methods: Sequence[Any],
    learners: Sequence[Any],
    redone: Sequence[Recorded],
) -> Iterator[str]:
    """Raises if one has changed. Yields a note on each whose stored results cannot tell."""
    given = {(False, name_of(one)): one for one in methods} | {
        (True, one.name): one for one in learners
    }
    for then in recorded(connection, study):
        now, stored = given.get((then.is_learner, then.name)), then.row.get("code_digest")
        if now is None or then in redone or not _has_results(connection, study, then):
            continue
        origin = origin_of(now)
        if stored is None and then.call is None and origin.digest:
            yield (
                f"The stored results of {then.name!r} have no fingerprint. They are taken to be of "
                f"this code: if they are not, pass --redo {shlex.quote(then.name)}."
            )
        elif (
            stored not in (origin.digest, f"shallow {origin.shallow_digest}")
            or (then.call is None and not origin.digest)
            or (origin.source in registry.REVISED and _has_results(connection, study, then, _OF_1))
        ):
            flags = f"--redo {shlex.quote(then.name)}", then._replace(call=origin.call).flag
            cure = (
                f"`{run_command(connection, study, *flags)}`"
                if origin.call
                else f"redo={then.name!r}"
            )
            raise AlstabError(
                f"The {then.kind} {then.name!r} has changed since the study {study.name!r} stored "
                f"its results. To compute them again: {cure}. To keep both, give this one a new "
                "name."
            )


def record(
    connection: Connection, study: Study, methods: Sequence[Any], learners: Sequence[Any]
) -> None:
    """A record stands for as long as its digest does."""
    kinds = [(KINDS[study.kind].method_word, one) for one in methods]
    kinds += [("classifier" if isinstance(one, AsLearner) else "learner", one) for one in learners]
    for kind, one in kinds:
        name, origin = name_of(one), origin_of(one)
        mine = f"study_id = {study.study_id} and kind = '{kind}' and method = {literal(name)}"
        call = origin.call or (None if origin.digest else name)
        is_same = (
            f"source is not null and code_digest is not distinct from {literal(origin.digest)}"
        )
        if name == registry.NO_LEARNER:
            continue
        if scalar(connection, f"select 1 from stored_methods where {mine} and {is_same}"):
            if origin.call and origin.digest:
                connection.execute(
                    f'update stored_methods set "call" = {literal(call)} where {mine}'
                )
            continue
        connection.execute(f"delete from stored_methods where {mine}")
        insert_row(
            connection,
            "stored_methods",
            study_id=study.study_id,
            kind=kind,
            method=name,
            source=origin.source,
            parameters=json.dumps({key: _plain(value) for key, value in origin.parameters.items()}),
            code_digest=origin.digest,
            git_commit=_commit(origin),
            packages=json.dumps(_versions(origin)),
            call=call,
            max_classes=getattr(one, "max_classes", None),
        )


def _has_results(
    connection: Connection, study: Study, method: Recorded, units: str = "true"
) -> bool:
    own = f"study_id = {study.study_id} and {method.condition}"
    return bool(
        scalar(
            connection,
            f"select count(*) from stored_series join stored_units using (series_id) where {own}"
            f" and {units}",
        )
    )


def _plain(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(json.dumps(value, allow_nan=False))
    return " ".join(repr(value).split())


def _commit(origin: Origin) -> str | None:
    """Of the repository that the user's code lies in, with -dirty after any change."""
    folder = Path(origin.file).parent if origin.file else Path.cwd()
    asked = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    with suppress(OSError, subprocess.SubprocessError):
        if not origin.is_built_in:
            return (
                subprocess.run(
                    asked, cwd=folder, capture_output=True, text=True, timeout=10
                ).stdout.strip()
                or None
            )
    return None


def _versions(origin: Origin) -> dict[str, str]:
    names = {
        *_ALWAYS_USED,
        *origin.packages,
        *["sklearn"] * (origin.source in ("cart", *registry.BASELINES)),
    }
    found = {
        name: getattr(sys.modules.get(name), "__version__", None)
        for name in sorted(names - sys.stdlib_module_names)
    }
    return {name: str(version) for name, version in found.items() if version}
