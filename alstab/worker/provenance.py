"""Keeps the results of different code or parameters from being stored under one name."""

import json
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from alstab import registry
from alstab.kinds import KINDS
from alstab.learners.learner import Classifier, Learner
from alstab.plugins.finding import MethodOrigin, origin_of
from alstab.plugins.fingerprints import without_addresses
from alstab.studies.experiment import Method, name_of
from alstab.warehouse.rows import Connection, scalar
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.inserts import insert_row
from alstab.warehouse.storing.methods import Recorded, recorded
from alstab.warehouse.storing.studies import Study

_ALWAYS_USED = ("alstab", "numpy", "numba")
_IS_RELEASE_1 = "starts_with(package_version, '1.')"


def changed_methods(
    connection: Connection, study: Study, methods: Sequence[Method], learners: Sequence[Classifier]
) -> tuple[list[Recorded], list[Recorded]]:
    """Return the methods whose stored results are of other code, and those that cannot be checked.

    A changed one carries the `call` that makes it now.
    """
    given = {(False, name_of(one)): one for one in methods}
    given |= {(True, one.name): one for one in learners}
    changed, unverified = [], []
    for stored in recorded(connection, study):
        current = given.get((stored.is_learner, stored.name))
        if current is None or not _has_results(connection, study, stored):
            continue
        origin = origin_of(current)
        is_comparable = stored.row.get("source_digest") is not None or not origin.digest
        if is_comparable:
            # A user's method may be stored, with no digest, under what is now a built-in name.
            is_identified = bool(stored.call or origin.digest)
            is_same = is_identified and stored.row.get("code_digest") == origin.digest
        else:  # an earlier release took its digest in another way, or took none
            parameters = without_addresses(stored.row.get("parameters") or _parameters_json(origin))
            is_same = stored.is_own != origin.is_built_in and parameters == _parameters_json(origin)
        if not is_same or (
            origin.source in registry.REVISED
            and _has_results(connection, study, stored, _IS_RELEASE_1)
        ):
            changed.append(stored._replace(call=origin.call))
        elif not is_comparable and not origin.is_built_in:
            unverified.append(stored)
    return changed, unverified


def record(
    connection: Connection, study: Study, methods: Sequence[Method], learners: Sequence[Classifier]
) -> None:
    """Store the origin of each method and learner. A record stands while its digest does."""
    kinds = [(KINDS[study.kind].method_word, one) for one in methods]
    kinds += [("learner" if isinstance(one, Learner) else "classifier", one) for one in learners]
    for kind, one in kinds:
        name, origin = name_of(one), origin_of(one)
        row_key = f"study_id = {study.study_id} and kind = '{kind}' and method = {literal(name)}"
        call = origin.call or (None if origin.digest else name)
        is_same = (
            f"source is not null and code_digest is not distinct from {literal(origin.digest)}"
        )
        if name == registry.NO_LEARNER:
            continue
        if scalar(connection, f"select 1 from stored_methods where {row_key} and {is_same}"):
            if origin.call and origin.digest:
                connection.execute(
                    f'update stored_methods set "call" = {literal(call)} where {row_key}'
                )
            continue
        connection.execute(f"delete from stored_methods where {row_key}")
        insert_row(
            connection,
            "stored_methods",
            study_id=study.study_id,
            kind=kind,
            method=name,
            source=origin.source,
            parameters=_parameters_json(origin),
            source_digest=origin.source_digest,
            code_digest=origin.digest,
            git_commit=_git_commit(origin),
            packages=json.dumps(package_versions(origin)),
            call=call,
            max_classes=getattr(one, "max_classes", None),
        )


def _has_results(
    connection: Connection, study: Study, method: Recorded, condition: str = "true"
) -> bool:
    sql = (
        "select count(*) from stored_series join stored_units using (series_id)"
        f" where study_id = {study.study_id} and {method.condition} and {condition}"
    )
    return bool(scalar(connection, sql))


def _parameters_json(origin: MethodOrigin) -> str:
    plain = {name: _plain(value) for name, value in origin.parameters.items()}
    return without_addresses(json.dumps(plain))


def _plain(value: Any) -> Any:
    """Return a value as JSON holds it, or else its repr on one line."""
    with suppress(TypeError, ValueError):
        return json.loads(json.dumps(value, allow_nan=False))
    return " ".join(repr(value).split())


def _git_commit(origin: MethodOrigin) -> str | None:
    """Return the commit of the repository that holds a user's method, with -dirty if edited."""
    if origin.is_built_in:
        return None
    folder = next((Path(file).parent for file, _ in origin.files.values()), Path.cwd())
    command = ["git", "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=10)
    except (OSError, subprocess.SubprocessError):
        return None
    return done.stdout.strip() or None


def package_versions(origin: MethodOrigin) -> dict[str, str]:
    """Return the version of each loaded package that a method's results depend on."""
    names = {*_ALWAYS_USED, *origin.packages}
    if origin.source in ("cart", *registry.BASELINES):
        names.add("sklearn")
    found = {
        name: getattr(sys.modules.get(name), "__version__", None)
        for name in sorted(names - sys.stdlib_module_names)
    }
    return {name: str(version) for name, version in found.items() if version}
