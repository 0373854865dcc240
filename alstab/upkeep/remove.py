"""Works out what `remove` takes away, and takes it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from duckdb import DuckDBPyConnection

from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.models.catalogue import bare_name, batch_ids, find_version, remove_model
from alstab.queries.selection import choose_names
from alstab.storage import studies
from alstab.storage.datasets import dataset_id
from alstab.storage.methods import imported_methods
from alstab.storage.sql import Rows, column, literal, select, statement
from alstab.storage.store import Store
from alstab.storage.studies import REDO, Study, all_studies, get_study, study_with
from alstab.storage.user_objects import list_user_objects
from alstab.upkeep.options import RemoveOptions


def remove(store: Store, options: RemoveOptions) -> Rows:
    """Delete what the options name, and return a row for each thing that went."""
    of_studies = options.study is not None or as_list(options.datasets) or options.methods
    if sum(map(bool, (options.models, options.views, of_studies))) > 1:
        raise AlstabError("Remove models, and views, with a command of their own.")
    if store.compaction_mark.exists():  # an earlier removal was cut short
        store.compact()
    if options.views:
        rows = _remove_views(store, options)
    elif options.models or of_studies:
        with store.read() if options.dry_run else store.write() as connection:
            if options.models:
                rows = _remove_models(connection, options)
            elif options.methods:
                rows = _remove_methods(connection, options)
            else:
                rows = _remove_results(connection, options)
            if not options.dry_run:
                store.compaction_mark.touch()
    else:
        raise AlstabError(
            "Name what to remove, with --study, --dataset, --method, --model or --view."
        )
    if not options.dry_run:
        store.compact()
    if backups := store.backups():
        rows.notes.append(f"A backup from an upgrade may still hold this: {listing(backups)}.")
    return rows


def _remove_results(connection: DuckDBPyConnection, options: RemoveOptions) -> Rows:
    """Delete a study or some datasets; or, given both, only that study's results on those."""
    study = options.study
    study_ids = [] if study is None else _with_redo(connection, get_study(connection, study))
    dataset_ids = [dataset_id(connection, name) for name in as_list(options.datasets)]
    is_result = _owned_by(study_ids, dataset_ids)
    if study_ids and dataset_ids:
        study_ids = dataset_ids = []
    snapshots = column(connection, statement("snapshots", is_result=is_result))
    dataset_ids = sorted({*dataset_ids, *snapshots})
    for one in dataset_ids:
        studies.require_no_model(connection, one)
    losses = _losses(connection, is_result, study_ids, dataset_ids)
    if not losses.records:
        raise AlstabError(
            f"The study {study!r} has no results on those datasets. See `alstab status`."
        )
    if not options.dry_run:
        studies.remove_results(connection, is_result)
        for one in study_ids:
            studies.remove_study(connection, one)
        for one in dataset_ids:
            studies.remove_dataset(connection, one)
        studies.tidy_redos(connection)
    return losses


def _remove_methods(connection: DuckDBPyConnection, options: RemoveOptions) -> Rows:
    """Delete methods or learners from one study, or only their results on some datasets."""
    name, methods, datasets = options.study, as_list(options.methods), as_list(options.datasets)
    study = study_with(connection, methods[0]) if name is None else get_study(connection, name)
    choose_names("method", methods, [*study.methods, *study.criteria])
    left = replace(
        study,
        methods=tuple(one for one in study.methods if one not in methods),
        criteria=tuple(one for one in study.criteria if one not in methods),
    )
    imported = set(imported_methods(connection, study))  # `run` can do nothing with those alone
    is_emptied = set(left.methods) <= imported or (
        study.criteria and set(left.criteria) <= imported
    )
    if (is_emptied and not datasets) or study.kind == "suggest":
        raise AlstabError(
            f"The study {study.name!r} cannot do without that. To remove all of it, leave out "
            "--method."
        )
    dataset_ids = [dataset_id(connection, one) for one in datasets]
    is_result = _owned_by(_with_redo(connection, study), dataset_ids)
    is_result += f" and list_has_any([method, criterion], {literal(methods)})"
    losses = _losses(connection, is_result)
    if not options.dry_run:
        studies.remove_series(connection, is_result)
        studies.tidy_redos(connection)
        if not datasets:
            mine = f"study_id = {study.study_id}"
            connection.execute(statement("forget_methods", mine=mine, methods=literal(methods)))
            studies.save_study(connection, left)
    nothing = dict.fromkeys(losses.columns) | {"item": "method", "study": study.name}
    records = [one | {"method": ", ".join(methods)} for one in losses.records or [nothing]]
    return Rows([*losses.columns, "method"], records)


def _remove_models(connection: DuckDBPyConnection, options: RemoveOptions) -> Rows:
    """Delete models with their batches, and any results on those."""
    names = as_list(options.models)
    for name in names:
        if find_version(connection, name).model != name:
            raise AlstabError(
                "A model goes with all its versions, since each rests on the one before. To "
                f"remove it, name it as {bare_name(name)}."
            )
    losses = select(
        connection,
        "select 'model' as item, model, count(*) as versions from stored_models"
        f" where list_contains({literal(names)}, model) group by model order by model",
    )
    batches = batch_ids(connection, names)
    also = _losses(connection, f"list_contains({literal(batches)}, dataset_id)", (), batches)
    columns = list(dict.fromkeys(losses.columns + also.columns))
    for name in () if options.dry_run else names:
        remove_model(connection, name)
    return Rows(columns, [dict.fromkeys(columns) | one for one in losses.records + also.records])


def _remove_views(store: Store, options: RemoveOptions) -> Rows:
    """Delete views of the user's own, unless another of the user's objects needs one."""
    with store.read() as connection:
        own = list_user_objects(connection)
    views = {one.title: one for one in own if one.kind == "view"}
    names = choose_names("view of your own called", as_list(options.views), views)
    chosen = [views[name] for name in names]
    for one, view in product(own, chosen):
        if one not in chosen and one.kind in ("view", "macro") and one.mentions(view):
            raise AlstabError(
                f"Nothing was removed: {one} mentions {view.name!r}. Remove or change it first."
            )
    if not options.dry_run:
        with store.write() as connection:
            connection.execute(";".join(f"drop view {view.path}" for view in chosen))
    return Rows(["item", "view"], [{"item": "view", "view": view.title} for view in chosen])


def _with_redo(connection: DuckDBPyConnection, study: Study) -> list[int]:
    redo = all_studies(connection, with_redos=True).get(study.name + REDO)
    return [one.study_id for one in (study, redo) if one]


def _owned_by(study_ids: Sequence[int], dataset_ids: Sequence[int]) -> str:
    """Return the SQL condition for these studies' results on these datasets. No ids means any."""
    owners = {"study_id": study_ids, "dataset_id": dataset_ids}
    return " and ".join(f"{key} in {literal(ids)}" for key, ids in owners.items() if ids)


def _losses(
    connection: DuckDBPyConnection,
    is_result: str,
    study_ids: Sequence[int] = (),
    dataset_ids: Sequence[int] = (),
) -> Rows:
    """List what would go, with a row for a study, a dataset, or a study's results on a dataset."""
    ids = {"study_ids": literal(study_ids), "dataset_ids": literal(dataset_ids)}
    return select(connection, statement("losses", is_result=is_result, **ids))
