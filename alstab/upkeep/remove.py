"""Works out what `remove` takes away, and takes it."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from duckdb import DuckDBPyConnection

from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.models.catalogue import bare_name, batch_ids, find_version, remove_model
from alstab.queries.selection import choose_names
from alstab.storage.datasets import dataset_id
from alstab.storage.methods import forget, recorded
from alstab.storage.sql import Rows, column, literal, select, statement
from alstab.storage.store import Store
from alstab.storage.studies import (
    REDO,
    Study,
    all_studies,
    get_study,
    remove_dataset,
    remove_results,
    remove_series,
    remove_study,
    require_no_model,
    save_study,
    study_with,
    tidy_redos,
)
from alstab.storage.user_objects import list_user_objects
from alstab.upkeep.options import RemoveOptions


def remove(store: Store, options: RemoveOptions) -> Rows:
    """Delete what the options name, and return a row for each thing that went."""
    study, datasets, dry_run = options.study, as_list(options.datasets), options.dry_run
    of_studies = study is not None or datasets or options.methods
    if sum(map(bool, (options.models, options.views, of_studies))) > 1:
        raise AlstabError("Remove models, and views, with a command of their own.")
    if options.models:
        rows = _remove_models(store, as_list(options.models), dry_run=dry_run)
    elif options.views:
        rows = _remove_views(store, as_list(options.views), dry_run=dry_run)
    elif options.methods:
        rows = _remove_methods(store, study, as_list(options.methods), datasets, dry_run=dry_run)
    else:
        rows = _remove_results(store, study, datasets, dry_run=dry_run)
    if not dry_run:
        store.compact()
    if backups := store.backups():
        rows.notes.append(f"A backup from an upgrade may still hold this: {listing(backups)}.")
    return rows


def _remove_results(
    store: Store, study: str | None, datasets: Sequence[str], *, dry_run: bool
) -> Rows:
    """Delete a study or some datasets; or, given both, only that study's results on those."""
    if study is None and not datasets:
        raise AlstabError(
            "Name what to remove, with --study, --dataset, --method, --model or --view."
        )
    with store.read() if dry_run else store.write() as connection:
        study_ids = [] if study is None else _with_redo(connection, get_study(connection, study))
        dataset_ids = [dataset_id(connection, name) for name in dict.fromkeys(datasets)]
        is_result = " and ".join(
            f"list_contains({literal(ids)}, {key})"
            for key, ids in [("study_id", study_ids), ("dataset_id", dataset_ids)]
            if ids
        )
        if study_ids and dataset_ids:
            study_ids = dataset_ids = []
        dataset_ids = sorted({*dataset_ids, *_snapshots(connection, is_result)})
        for doomed in dataset_ids:
            require_no_model(connection, doomed)
        losses = _losses(connection, study_ids, dataset_ids, is_result)
        if not losses.records:
            raise AlstabError(
                f"The study {study!r} has no results on those datasets. See `alstab status`."
            )
        if not dry_run:
            remove_results(connection, is_result)
            for doomed in study_ids:
                remove_study(connection, doomed)
            for doomed in dataset_ids:
                remove_dataset(connection, doomed)
            tidy_redos(connection)
    return losses


def _remove_methods(
    store: Store,
    name: str | None,
    methods: Sequence[str],
    datasets: Sequence[str],
    *,
    dry_run: bool,
) -> Rows:
    """Delete methods or learners from one study, or only their results on some datasets."""
    with store.read() if dry_run else store.write() as connection:
        study = study_with(connection, methods[0]) if name is None else get_study(connection, name)
        choose_names("method", methods, [*study.methods, *study.criteria])
        left = {
            key: tuple(one for one in getattr(study, key) if one not in methods)
            for key in ("methods", "criteria")
        }
        is_emptied = not left["methods"] or (study.criteria and not left["criteria"])
        if (is_emptied and not datasets) or study.kind == "suggest":
            raise AlstabError(
                f"The study {study.name!r} cannot do without that. To remove all of it, leave out "
                "--method."
            )
        doomed = [one for one in recorded(connection, study) if one.name in methods]
        mine = f"study_id in {literal(_with_redo(connection, study))}"
        mine += f" and ({' or '.join(one.condition for one in doomed)})"
        if datasets:
            mine += (
                f" and dataset_id in {literal([dataset_id(connection, one) for one in datasets])}"
            )
        losses = _losses(connection, [], [], mine)
        losses.columns.append("method")
        losses.records = losses.records or [
            dict.fromkeys(losses.columns) | {"item": "method", "study": study.name}
        ]
        for record in losses.records:
            record["method"] = ", ".join(methods)
        if not dry_run:
            remove_series(connection, mine)
            tidy_redos(connection)
        if not (dry_run or datasets):
            for one in doomed:
                forget(connection, study, one)
            connection.execute(
                f"delete from stored_imported_scores where study_id = {study.study_id} and method "
                f"in {literal(methods)}"
            )
            save_study(
                connection, replace(study, methods=left["methods"], criteria=left["criteria"])
            )
    return losses


def _remove_models(store: Store, names: Sequence[str], *, dry_run: bool) -> Rows:
    """Delete models with their batches, and any results on those."""
    with store.read() if dry_run else store.write() as connection:
        for name in names:
            if find_version(connection, name).model != name:
                raise AlstabError(
                    f"A model goes with all its versions, since each rests on the one before. To "
                    f"remove it, name it as {bare_name(name)}."
                )
        losses = select(
            connection,
            "select 'model' as item, model, count(*) as versions from stored_models"
            f" where list_contains({literal(names)}, model) group by model order by model",
        )
        batches = batch_ids(connection, names)
        also = _losses(connection, [], batches, f"list_contains({literal(batches)}, dataset_id)")
        columns = list(dict.fromkeys(losses.columns + also.columns))
        for name in () if dry_run else names:
            remove_model(connection, name)
    return Rows(columns, [dict.fromkeys(columns) | one for one in losses.records + also.records])


def _remove_views(store: Store, names: Sequence[str], *, dry_run: bool) -> Rows:
    """Delete views of the user's own, unless another of the user's objects needs one."""
    with store.read() as connection:
        own = list_user_objects(connection)
    views = {one.title: one for one in own if one.kind == "view"}
    doomed = [views[name] for name in choose_names("view of your own called", names, views)]
    for one, view in product(own, doomed):
        if one not in doomed and one.kind in ("view", "macro") and one.mentions(view):
            raise AlstabError(
                f"Nothing was removed: {one} mentions {view.name!r}. Remove or change it first."
            )
    if not dry_run:
        with store.write() as connection:
            connection.execute(";".join(f"drop view {view.path}" for view in doomed))
    return Rows(["item", "view"], [{"item": "view", "view": view.title} for view in doomed])


def _with_redo(connection: DuckDBPyConnection, study: Study) -> list[int]:
    redo = all_studies(connection, with_redos=True).get(study.name + REDO)
    return [one.study_id for one in (study, redo) if one]


def _snapshots(connection: DuckDBPyConnection, is_result: str) -> list[int]:
    """List the copies of a table that `suggest` made, and that only these results use."""
    return column(connection, statement("snapshots", is_result=is_result))


def _losses(
    connection: DuckDBPyConnection,
    study_ids: Sequence[int],
    dataset_ids: Sequence[int],
    is_result: str,
) -> Rows:
    """List what would go, with a row for a study, a dataset, or a study's results on a dataset."""
    return select(
        connection,
        statement(
            "losses",
            is_result=is_result,
            study_ids=literal(study_ids),
            dataset_ids=literal(dataset_ids),
        ),
    )
