"""Keeps the results of different code or parameters from being stored under one name."""

import json
import shlex
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alstab import registry
from alstab.errors import AlstabError
from alstab.kinds import KINDS
from alstab.plugins.finding import Origin, origin_of
from alstab.plugins.fingerprints import without_addresses
from alstab.studies.classifiers.as_learner import AsLearner
from alstab.studies.experiment import name_of
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.inserts import insert_row
from alstab.warehouse.storing.methods import Recorded, recorded, run_command
from alstab.warehouse.storing.studies import Study

_ALWAYS_USED = ("alstab", "numpy", "numba")
_OF_1 = "starts_with(package_version, '1.')"


def changed_methods(
    connection: Connection, study: Study, methods: Sequence[Any], learners: Sequence[Any]
) -> tuple[list[Recorded], list[Recorded]]:
    """Those whose stored results are of other code, and those for which there is no telling.

    Each has the `call` that makes it now.
    """
    given = {(False, name_of(one)): one for one in methods}
    given |= {(True, one.name): one for one in learners}
    changed, unsure = [], []
    for then in recorded(connection, study):
        now = given.get((then.is_learner, then.name))
        if now is None or not _has_results(connection, study, then):
            continue
        origin = origin_of(now)
        is_comparable = then.row.get("source_digest") is not None or not origin.digest
        if is_comparable:
            is_same = then.row.get("code_digest") == origin.digest and (then.call or origin.digest)
        else:  # an earlier release took its digest in another way, or took none
            parameters = without_addresses(then.row.get("parameters") or _parameters(origin))
            is_same = then.is_own != origin.is_built_in and parameters == _parameters(origin)
        if not is_same or (
            origin.source in registry.REVISED and _has_results(connection, study, then, _OF_1)
        ):
            changed.append(then._replace(call=origin.call))
        elif not is_comparable and not origin.is_built_in:
            unsure.append(then)
    return changed, unsure


def refusal(connection: Connection, study: Study, method: Recorded) -> AlstabError:
    name = shlex.quote(method.name)
    again, stands = f"redo={method.name!r}", f"unchanged={method.name!r}"
    if method.call:
        again = f"`{run_command(connection, study, f'--redo {name}', method.flag)}`"
        stands = f"--unchanged {name}"
    return AlstabError(
        f"The {method.kind} {method.name!r} has changed since the study {study.name!r} stored its "
        f"results. To compute them again: {again}. To keep both, give this one a new name."
        + f" If the edit cannot affect its results, pass {stands}."
        * method.is_own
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
            parameters=_parameters(origin),
            source_digest=origin.source_digest,
            code_digest=origin.digest,
            git_commit=_commit(origin),
            packages=json.dumps(package_versions(origin)),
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


def _parameters(origin: Origin) -> str:
    plain = {name: _plain(value) for name, value in origin.parameters.items()}
    return without_addresses(json.dumps(plain))


def _plain(value: Any) -> Any:
    with suppress(TypeError, ValueError):
        return json.loads(json.dumps(value, allow_nan=False))
    return " ".join(repr(value).split())


def _commit(origin: Origin) -> str | None:
    """Of the repository that the user's code lies in, with -dirty after any change."""
    folder = next((Path(file).parent for file, _ in origin.files.values()), Path.cwd())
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


def package_versions(origin: Origin) -> dict[str, str]:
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
