"""Works out what `remove` takes away, and takes it."""

from collections.abc import Sequence

from alstab.errors import AlstabError
from alstab.warehouse.datasets import dataset_id
from alstab.warehouse.literals import literal
from alstab.warehouse.models import bare_name, find_model, remove_model
from alstab.warehouse.ownership import (
    remove_dataset,
    remove_results,
    remove_study,
    require_no_model,
)
from alstab.warehouse.rows import Connection, Rows, column, select
from alstab.warehouse.store import Store
from alstab.warehouse.studies import get_study


def remove(store: Store, study: str | None, datasets: Sequence[str], *, dry_run: bool) -> Rows:
    """A study, some datasets, or, given both, only that study's results on those datasets."""
    if study is None and not datasets:
        raise AlstabError("Name what to remove, with --study, --dataset or --model.")
    with store.read() if dry_run else store.write() as connection:
        study_ids = [] if study is None else [get_study(connection, study).study_id]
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
    return losses


def remove_models(store: Store, names: Sequence[str], *, dry_run: bool) -> Rows:
    """One row for each model."""
    with store.read() if dry_run else store.write() as connection:
        for name in names:
            if find_model(connection, name)["model"] != name:
                raise AlstabError(
                    f"A model goes with all its versions, since each rests on the one before. To "
                    f"remove it, name it as {bare_name(name)}."
                )
        losses = select(
            connection,
            "select 'model' as item, model, count(*) as versions from stored_models"
            f" where list_contains({literal(names)}, model) group by model order by model",
        )
        for name in () if dry_run else names:
            remove_model(connection, name)
    return losses


def _snapshots(connection: Connection, is_result: str) -> list[int]:
    """The copies of a table that `suggest` made, and that only these results use."""
    return column(
        connection,
        f"""
        select dataset_id from stored_series
        join stored_datasets using (dataset_id)
        where list_contains(suites, 'suggest')
        group by dataset_id
        having bool_and({is_result})
        """,
    )


def _losses(
    connection: Connection, study_ids: Sequence[int], dataset_ids: Sequence[int], is_result: str
) -> Rows:
    """One row per item that goes: a study, a dataset, or a study's results on a dataset."""
    return select(
        connection,
        f"""
        with units as (select series_id, count(*) as units from stored_units group by all),
        trees as (select series_id, count(*) as trees from stored_trees group by all),
        items as (
            select
                'results' as item,
                y.name as study,
                d.name as dataset,
                coalesce(sum(u.units), 0) as units,
                coalesce(sum(t.trees), 0) as trees
            from (from stored_series where {is_result}) as s
            join stored_studies as y using (study_id)
            left join stored_datasets as d using (dataset_id)
            left join units as u using (series_id)
            left join trees as t using (series_id)
            group by all
            union all by name
            select 'study' as item, name as study from stored_studies
            where list_contains({literal(study_ids)}, study_id)
            union all by name
            select 'dataset' as item, name as dataset from stored_datasets
            where list_contains({literal(dataset_ids)}, dataset_id)
        )
        from items order by item = 'results', study, dataset
        """,
    )
