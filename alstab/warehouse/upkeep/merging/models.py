"""Merges models. One file's versions of a model must be the first versions of the other's."""

from alstab.warehouse.models import model_tables
from alstab.warehouse.rows import Connection, scalar


def model_conflicts(connection: Connection) -> list[str]:
    unlike = connection.execute(
        """
        select model, min(version)
        from stored_models as a
        join other.stored_models as b using (model, version)
        where a.document <> b.document or a.settings <> b.settings or a.batches <> b.batches
        group by model
        order by model
        """
    ).fetchall()
    return [f"the model {model!r} has another version {version}" for model, version in unlike]


def copy_models(connection: Connection) -> int:
    """Returns how many versions are new. Their batches come with the other datasets."""
    count = "select count(*) from stored_models"
    before = scalar(connection, count)
    for table in model_tables(connection):
        key = "model, version, digest" if table == "stored_model_evaluations" else "model, version"
        connection.execute(
            f"insert into {table} by name from other.{table} as theirs"
            f" anti join {table} as ours using ({key})"
        )
    return int(scalar(connection, count) - before)


def copy_typed_labels(connection: Connection) -> None:
    """Those of a study that both files have. Where both have labelled a row, ours stands."""
    connection.execute(
        """
        insert into stored_typed_labels by name
        from (
            select t.* replace (pairs.study_id as study_id)
            from other.stored_typed_labels as t
            join study_pairs as pairs on pairs.other_id = t.study_id
        ) anti join stored_typed_labels using (study_id, row_number, cells)
        """
    )
