"""Which rows of a user's table to label next."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from alstab import checks, registry
from alstab.api import options as opt
from alstab.api.base import WarehouseBase, parted
from alstab.api.modelling import LabelFiles, teller
from alstab.flags import Flag
from alstab.report.round_words import round_findings
from alstab.warehouse.rows import Rows
from alstab.worker.busy import busy

if TYPE_CHECKING:
    import pandas as pd


class Suggesting(WarehouseBase):
    def suggest(
        self,
        source: opt.TableFile,
        target: opt.Target = None,
        *,
        batch: Annotated[int, Flag("--batch", "N", "How many rows.")] = 10,
        output: Annotated[
            opt.Place | None, Flag("--output -o", "FILE", "Write csv, tsv, xlsx or parquet.", Path)
        ] = None,
        labels: LabelFiles = None,
        sampler: Annotated[
            Any, Flag("--sampler", "NAME", opt.one_of(registry.SAMPLERS), str)
        ] = "qbag",
        learner: opt.OneLearner = None,
        criterion: opt.Criterion = None,
        name: opt.Name = None,
        positive: opt.Positive = (),
        drop: opt.Drop = (),
        nominal: opt.Nominal = (),
        seed: opt.Seed = None,
        progress: bool = False,
        **options: Any,
    ) -> "pd.DataFrame":
        """The rows to label next, of those whose target is empty, most wanted first.

        Each has its `row` number, its `score` and its own columns. The round's tree is stored:
        `attrs["rounds"]` has each round's PrevStab, and `attrs["findings"]` puts it in words.
        `labels` are earlier batches with their targets filled in, and are remembered. `options` are
        those of reading a file, and the settings of the learner and `committee`.
        """
        from alstab.api.outputs import check_output, write_output
        from alstab.api.own_rows import add_columns, own_rows
        from alstab.data.loading import load
        from alstab.learners.finding import find_learner
        from alstab.report.row_files import file_content
        from alstab.sampling.samplers import find_sampler
        from alstab.worker import kernels
        from alstab.worker.suggesting import remembered, suggest
        from alstab.worker.typed_labels import filled_in

        reading, settings = parted(options)
        checks.whole("batch", batch, 1)
        chosen, named = (
            find_sampler(sampler),
            [one for one in (learner, criterion) if one is not None],
        )
        grown_by = find_learner(named) if named else None
        path = None if output is None else check_output(self._store, output)
        how: Any = {"name": name, "target": target, "positive": positive, "drop": drop}
        how |= {"nominal": nominal, "keep_unlabelled": True}
        with busy("Reading the table"):
            own = load(source, **how, **reading)
        loaded, typed = filled_in(
            own, remembered(self._store, own.dataset.name), labels, how, reading
        )
        kernels.load(["entropy", *([grown_by.name] if grown_by else [])], teller(progress))
        with busy("Growing the trees"), self._store.write(create=True) as connection:
            result = suggest(
                connection, loaded.dataset, typed, chosen, grown_by, int(batch), seed, settings
            )
        picked = own_rows(source, own.table, result.rows)
        add_columns(picked, {"row": own.row_numbers[result.rows], "score": result.scores}, at=0)
        if path:
            write_output(self._store, path, file_content(picked, path))
        picked.attrs = Rows([], [], [*loaded.notes, *result.notes]).to_frame().attrs | {
            "summary": {loaded.dataset.name: loaded.summary},
            "target": loaded.dataset.target,
            "typed_labels": len(typed),
            "rounds": result.rounds,
            "findings": list(round_findings(result.rounds)) if result.rounds else [],
        }
        return picked
