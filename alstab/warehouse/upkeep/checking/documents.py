"""Checks each model's JSON document against its stored tree, its counts and its batches."""

from collections import Counter
from collections.abc import Iterator

from alstab.errors import AlstabError
from alstab.models import catalogue
from alstab.trees.conditions import Region
from alstab.warehouse.rows import Connection, scalar, select
from alstab.warehouse.sql import statement
from alstab.warehouse.upkeep.checking.problem import Problem, problems_of


def models(connection: Connection) -> Iterator[Problem]:
    """Find models whose stored parts are missing, or disagree with one another."""
    yield from problems_of(
        connection,
        "select null::integer as series_id, concat('the model ', model, ' ', fault) as text"
        f" from ({statement('model_gaps')})",
    )
    for stored in catalogue.all_versions(connection):
        if fault := _model_fault(connection, stored):
            yield Problem(f"{stored.title} {fault}")


def _model_fault(connection: Connection, stored: catalogue.StoredVersion) -> str | None:
    try:
        version = stored.load()
    except AlstabError:
        return "has a document that cannot be read"
    rows = select(connection, f"from _model_regions() where {stored.condition}").records
    regions, leaves = {row["rule"]: Region.of(row) for row in rows}, version.tree.regions()
    if sorted(row["rule"] for row in rows) != sorted(version.rules[list(leaves)]):
        return "has other rules than its document"
    counts: Counter[tuple[int, str]] = Counter()
    for leaf, region in leaves.items():
        if regions[rule := int(version.rules[leaf])] != region:
            return f"has another rule {rule} than its document"
        for name, count in zip(version.tree.classes, version.counts[leaf].tolist(), strict=True):
            counts[rule, name] = count
    tested = connection.execute(
        "select rule, actual, sum(row_count) from stored_model_trials"
        f" where {stored.condition} group by all"
    ).fetchall()
    labelled = scalar(connection, statement("rows_learnt", mine=stored.condition))
    is_alike = counts == Counter({(rule, name): count for rule, name, count in tested if rule})
    if not is_alike or sum(count for _, _, count in tested) != labelled:
        return "has figures from other rows than those that it learnt from"
    return None
