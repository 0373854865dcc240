"""Stores a version of a model, and applies its decision on which rows to flag."""

import json
from dataclasses import asdict, replace

from duckdb import DuckDBPyConnection

from alstab.data.values import default_positive
from alstab.errors import AlstabError
from alstab.models.catalogue import StoredVersion
from alstab.models.drift import profile_of, store_indicators
from alstab.models.options import Decision, ModelSettings
from alstab.models.training import Trainer, Training
from alstab.models.version import RISK_STEP, ModelVersion
from alstab.schema import MODEL_STUDY
from alstab.storage.datasets import dataset_id, find_dataset, store_dataset
from alstab.storage.results import Series, store_series, store_split
from alstab.storage.sql import literal, select, statement
from alstab.storage.write import insert_row, now
from alstab.text import share
from alstab.trees.documents import to_document
from alstab.version import __version__

_ROUNDING = 1e-9


def save_trained(connection: DuckDBPyConnection, trainer: Trainer, training: Training) -> None:
    """Store a newly grown version with its newest batch, its trees and its predictions."""
    version, batch = training.version, trainer.batches[-1]
    # A new --window may bring no new rows.
    if version.version == 1 or not find_dataset(connection, batch.name):
        store_dataset(connection, batch)
    batch_id = dataset_id(connection, batch.name)
    store_split(connection, MODEL_STUDY, batch_id, training.split, version.version)
    for method, runs in training.series.items():
        series = Series(batch_id, method, version.learner, len(runs), version.version)
        series_id = store_series(connection, MODEL_STUDY, series, runs)
        connection.execute(  # the views of models need no cached scores
            f"update stored_series set scored_runs = planned_runs where series_id = {series_id}"
        )
    stored = StoredVersion(
        model=version.name,
        version=version.version,
        learner=version.learner,
        settings=trainer.settings,
        batches=[one.name for one in trainer.batches[-trainer.window :]],
        classes=list(trainer.classes),
        positive=version.positive,
        document="",  # it waits for the cutoff
        fold_trees=[
            json.dumps(to_document(tree) | {"until": until}) for tree, until in training.fold_models
        ],
        withdrawn=list(trainer.withdrawn),
        profile=profile_of(version, training.rows),
    )
    connection.register("new_rules", training.rules)
    connection.register("held_out", training.held_out)
    connection.register("training_risks", training.training_risks)
    owner = {"model": literal(stored.model), "version": stored.version, "mine": stored.condition}
    connection.execute(statement("store_rules", **owner))
    connection.execute(statement("store_trials", **owner))
    store_indicators(connection, version, stored.profile, training.rows)
    _save_decided(connection, stored, version)


def save_with_settings(
    connection: DuckDBPyConnection, last: StoredVersion, settings: ModelSettings
) -> None:
    """Store a next version that has the same trees as the last, under other settings."""
    stored = replace(
        last, version=last.version + 1, settings=settings, grown_in=last.grown_in or last.version
    )
    for table in ("stored_model_rules", "stored_model_trials", "stored_model_indicators"):
        connection.execute(
            f"insert into {table} select * replace (version + 1 as version) from {table}"
            f" where {last.condition}"
        )
    _save_decided(connection, stored, replace(last.load(), version=stored.version))


def require_sure_positive(
    target: str, sizes: dict[str, int], positive: str | None, cure: str
) -> None:
    """Refuse to guess the positive class, where the wrong one would flag the safest rows."""
    usual, is_in_doubt = default_positive(sizes)
    if is_in_doubt or usual != positive:
        total = sum(sizes.values())
        shares = " and ".join(f"{name!r} in {share(size / total)}" for name, size in sizes.items())
        flags = " or ".join(f"--positive {name!r}" for name in sizes)
        raise AlstabError(
            f"It is not clear which rows to flag: {target!r} is {shares} of the rows. "
            f"{cure} {flags}."
        )


def require_two_classes(target: str, classes: tuple[str, ...]) -> None:
    if len(classes) > 2:
        raise AlstabError(
            f"A risk is of one class against the rest, and {target!r} has {len(classes):,} classes."
            f" Fit with --positive CLASS, such as --positive {classes[-1]!r}."
        )


def _save_decided(
    connection: DuckDBPyConnection, stored: StoredVersion, version: ModelVersion
) -> None:
    """Apply any decision to a version's stored rules and counts, and then insert its own row."""
    mine = stored.condition
    if decision := stored.settings.decision:
        require_two_classes(version.target.name, tuple(version.tree.classes))
        rules = select(connection, f"from stored_model_rules where {mine}").records
        risks = [(rule["risk"], rule["reach"]) for rule in rules]
        sizes = version.counts[0]
        cutoff = _choose_cutoff(risks, decision, sizes[version.values.positive] / sizes.sum())
        version = replace(version, cutoff=cutoff)
        [negative] = set(version.tree.classes) - {version.positive}
        flagging = statement(
            "flag_trials",
            mine=mine,
            reach=literal(max((reach for risk, reach in risks if risk >= cutoff), default=-1.0)),
            positive=literal(version.positive),
            negative=literal(negative),
        )
        connection.execute(flagging)
    rule_numbers, class_codes = literal(version.rules.tolist()), literal(version.decided.tolist())
    connection.execute(statement("decide", mine=mine, rules=rule_numbers, class_codes=class_codes))
    row = vars(stored) | {
        "document": version.to_json(),
        "settings": stored.settings.to_json(),
        "profile": json.dumps(asdict(stored.profile)),
        "withdrawn": stored.withdrawn or None,
    }
    insert_row(connection, "stored_models", **row, package_version=__version__, created_at=now())


def _choose_cutoff(rules: list[tuple[float, float]], decision: Decision, average: float) -> float:
    """Return the least risk that is flagged. Under a budget, that is above the `average`.

    Each rule is its risk, and the share of the training rows that have that risk or more. The
    riskiest is flagged even if it is too large for the budget, since nothing tells its rows apart.
    """
    if decision.budget is None:
        return 1 / (1 + (decision.miss_cost or 0)) + _ROUNDING
    risky = [(risk, reach) for risk, reach in rules if reach > 0 and risk > average + RISK_STEP]
    if not risky:
        raise AlstabError(
            "No column tells risky rows from others, so there is nothing to flag. More rows or "
            "more telling columns may help. To see the figures, leave out --budget."
        )
    fitting = (risk for risk, reach in risky if reach <= decision.budget + _ROUNDING)
    return min(fitting, default=max(risky)[0])
