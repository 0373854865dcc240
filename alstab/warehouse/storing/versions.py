"""Finds, stores and deletes the versions of models."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from alstab.errors import AlstabError, unknown_name
from alstab.version import __version__
from alstab.warehouse.rows import Connection, Record, column, select
from alstab.warehouse.sql import Value, literal, statement
from alstab.warehouse.storing.inserts import insert_row, insert_table, now
from alstab.warehouse.storing.ownership import remove_dataset, tables_with

if TYPE_CHECKING:
    import pyarrow as pa

_VERSIONED = re.compile(r"(.+)@([0-9]{1,9})")


def model_names(connection: Connection) -> list[str]:
    return column(connection, "select distinct model from stored_models order by all")


def bare_name(name: str) -> str:
    """NAME, from NAME or NAME@2."""
    return found[1] if (found := _VERSIONED.fullmatch(name)) else name


def versions(connection: Connection, model: str) -> list[Record]:
    """A model's rows of `stored_models`, oldest first, without the trees."""
    return select(
        connection,
        "select * exclude (document, fold_trees, profile) from stored_models"
        f" where model = {literal(model)} order by version",
    ).records


def find_model(connection: Connection, name: str) -> Record:
    """The row of `stored_models` for NAME, which is the last version, or for NAME@2."""
    name = str(name)
    model = bare_name(name)
    if not (held := versions(connection, model)):
        if known := model_names(connection):
            raise unknown_name("model", model, known)
        raise AlstabError("This warehouse has no model. Check --db, or make one with `alstab fit`.")
    version = len(held) if model == name else int(name.rpartition("@")[2])
    if not 1 <= version <= len(held):
        raise AlstabError(f"There is no {name}. The last version is {model}@{len(held)}.")
    return select(connection, f"from stored_models where {is_version(model, version)}").records[0]


def is_version(model: str, version: int) -> str:
    return f"model = {literal(model)} and version = {version}"


def history(connection: Connection, model: Record) -> list[str]:
    """All batches up to this version, those outside its window too."""
    held = versions(connection, model["model"])[: model["version"]]
    return list(dict.fromkeys(one["batches"][-1] for one in held))


def require_unchanged(connection: Connection, model: Record, name: str) -> None:
    """Inside the transaction: `name` must still be the version that the work was done on."""
    if find_model(connection, name)["document"] != model["document"]:
        raise AlstabError(
            f"Another command changed the model {model['model']!r} meanwhile, and nothing was "
            "stored. Run this again."
        )


def tables_of(connection: Connection, model: Record) -> dict[str, "pa.Table"]:
    mine = is_version(model["model"], model["version"])
    return {
        name: connection.sql(f"from stored_model_{name} where {mine}").to_arrow_table()
        for name in ("regions", "trials")
    }


def store_version(
    connection: Connection, facts: Mapping[str, Value], tables: Mapping[str, "pa.Table"]
) -> None:
    stamped = {**facts, "package_version": __version__, "created_at": now()}
    insert_row(connection, "stored_models", **stamped)
    owner = {name: literal(facts[name]) for name in ("model", "version")}
    for name, rows in tables.items():
        insert_table(connection, f"stored_model_{name}", rows, owner)


def try_evaluations(
    connection: Connection, model: Record, counts: "pa.Table", **facts: Value
) -> None:
    """Judge some evaluations in temporary tables, which even a reader may make.

    `tried` is like `stored_model_evaluations`, and `tried_checks` has the rows of `_checks`.
    """
    connection.execute(
        "create or replace temp table tried as from stored_model_evaluations limit 0"
    )
    facts |= {"model": model["model"], "version": model["version"]}
    facts |= {"evaluated_at": now(to_the_second=False), "learnt": 0}
    insert_table(connection, "tried", counts, {name: literal(one) for name, one in facts.items()})
    connection.execute("create or replace temp table tried_checks as from _checks('tried')")


def store_evaluations(connection: Connection, model: Record) -> None:
    """Those that were just tried."""
    mine = is_version(model["model"], model["version"])
    connection.execute(statement("store_evaluations", mine=mine))
    connection.execute(statement("judge_evaluations"))


def batch_ids(connection: Connection, models: Sequence[str]) -> list[int]:
    return column(
        connection,
        "select dataset_id from stored_datasets where name in"
        f" (select unnest(batches) from stored_models where model in {literal(models)})",
    )


def remove_model(connection: Connection, model: str) -> None:
    """With all its versions, and the batches that they learnt from."""
    batches = batch_ids(connection, [model])
    for table in tables_with("model"):
        connection.execute(f"delete from {table} where model = {literal(model)}")
    for dataset_id in batches:
        remove_dataset(connection, dataset_id)
