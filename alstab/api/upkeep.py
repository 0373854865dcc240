"""Looking after a warehouse."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.flags import SEVERAL, Flag
from alstab.warehouse.file.store import Store
from alstab.warehouse.queries.options import Datasets, Names
from alstab.warehouse.rows import Frame, Rows
from alstab.warehouse.upkeep.merging.joining import merge
from alstab.warehouse.upkeep.status import spool_note, status


class Upkeep(WarehouseBase):
    def status(self) -> Frame:
        """One row per `item`: a dataset, a study, something unfinished, a failure, the spool."""
        return self._deliver(status(self._store))

    def check(self, *, starting: Callable[[str], None] | None = None) -> Frame:
        """Verify the warehouse. It is sound if `check()["passed"].all()`.

        `starting` hears the name of each check as it begins.
        """
        from alstab.warehouse.upkeep.checking.verdicts import check

        return self._deliver(check(self._store, starting))

    def remove(
        self,
        *,
        study: Annotated[
            str | None, Flag("--study", "NAME", "The study, with its results.")
        ] = None,
        datasets: Annotated[
            Names, Flag("--dataset", "NAME", "The dataset, with its results.", SEVERAL)
        ] = None,
        models: Annotated[
            Names, Flag("--model", "NAME", "The model, with all its versions.", SEVERAL)
        ] = None,
        methods: Annotated[
            Names,
            Flag("--method", "NAME", "A sampler, learner or classifier, from one study.", SEVERAL),
        ] = None,
        views: Annotated[Names, Flag("--view", "NAME", "A view of your own.", SEVERAL)] = None,
        dry_run: Annotated[bool, Flag("--dry-run", "", "Say what would go.")] = False,
    ) -> Frame:
        """Delete models, a study, or datasets with their results, at once. Returns what went.

        Given datasets and a study or a method, only its results on those datasets go.
        """
        from alstab.warehouse.upkeep import remove

        store, datasets = self._store, as_list(datasets)
        if sum(map(bool, (models, views, study is not None or datasets or methods))) > 1:
            raise AlstabError("Remove models, and views, with a command of their own.")
        if models:
            rows = remove.remove_models(store, as_list(models), dry_run=dry_run)
        elif views:
            rows = remove.remove_views(store, as_list(views), dry_run=dry_run)
        elif methods:
            rows = remove.remove_methods(store, study, as_list(methods), datasets, dry_run=dry_run)
        else:
            rows = remove.remove(store, study, datasets, dry_run=dry_run)
        if not dry_run:
            store.compact()
        if backups := store.backups():
            rows.notes.append(f"A backup from an upgrade may still hold this: {listing(backups)}.")
        return self._deliver(rows)

    def export(
        self,
        folder: Annotated[
            opt.Place,
            Flag(
                "",
                "FOLDER",
                "It gets a file for each view. A name that ends in .duckdb gets a whole copy.",
                Path,
            ),
        ],
        *,
        format: Annotated[
            str, Flag("--format", "", "The kind of file.", choices=("parquet", "csv"))
        ] = "parquet",
        views: Annotated[Names, Flag("--view", "NAME", "Only this view.", SEVERAL)] = None,
        study: Annotated[str | None, Flag("--study", "NAME", "Only this study.")] = None,
        datasets: Datasets = None,
        replace: Annotated[bool, Flag("--replace", "", "Write over an earlier export.")] = False,
    ) -> Frame:
        """Write the public views, and your own views and tables, as `parquet` or `csv` files.

        Returns a row for each file. If `folder` ends in .duckdb, it is a backup of the whole.
        """
        from alstab.warehouse.upkeep.exporting import export

        with self._store.read() as connection:
            rows = export(
                connection,
                Path(folder).expanduser(),
                format=format,
                views=as_list(views),
                study=study,
                datasets=as_list(datasets),
                replace=replace,
            )
        rows.notes += filter(None, [spool_note(self._store)])
        return self._deliver(rows)

    def merge(
        self,
        *others: Annotated[
            opt.Place, Flag("", "OTHER...", "Warehouses, which are only read.", list[Path])
        ],
    ) -> Frame:
        """Take in other warehouses, which are only read. Returns a row for each.

        Each is merged wholly, or, if it conflicts with this one, not at all.
        """
        from alstab.worker.request import arranged

        if not others:
            raise AlstabError("Name a warehouse to merge.")
        sources = [Store(Path(other)) for other in others]
        if absent := [source.path for source in sources if not source.path.exists()]:
            raise AlstabError(f"There is no warehouse at {absent[0]}, and nothing was merged.")
        records = [merge(self._store, source, arranged) for source in sources]
        notes = [f"Not merged yet: {note}" for note in map(spool_note, sources) if note]
        return self._deliver(Rows(list(records[0]), records, notes))
