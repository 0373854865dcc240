"""Which rows of a user's table to label next."""

from typing import Annotated, Any

from alstab import registry
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.data.options import Roles
from alstab.flags import Flag
from alstab.terminal import say
from alstab.warehouse.queries.options import Criterion
from alstab.warehouse.rows import Frame


class Suggesting(WarehouseBase):
    def suggest(
        self,
        source: opt.TableFile,
        target: opt.Target = None,
        *,
        batch: Annotated[int, Flag("--batch", "N", "How many rows.")] = 10,
        output: opt.RowFile = None,
        labels: opt.LabelFiles = None,
        sampler: Annotated[
            Any, Flag("--sampler", "NAME", opt.one_of(registry.SAMPLERS), str)
        ] = "qbag",
        learner: opt.OneLearner = None,
        criterion: Criterion = None,
        name: opt.Name = None,
        positive: opt.Positive = (),
        drop: opt.Drop = (),
        nominal: opt.Nominal = (),
        group: opt.Group = None,
        time: opt.Time = None,
        keep: opt.Keep = (),
        independent: opt.Independent = False,
        seed: opt.Seed = None,
        progress: bool = False,
        **options: Any,
    ) -> Frame:
        """The rows to label next, of those whose target is empty, most wanted first.

        Each has its `row` number, its `score` and its own columns. The round's tree is stored:
        `attrs["rounds"]` has each round's PrevStab, and `attrs["findings"]` puts it in words.
        `labels` are earlier batches with their targets filled in, and are remembered. `options` are
        those of reading a file, and the settings of the learner and `committee`.
        """
        from alstab.workflows import suggesting

        options |= Roles(
            name=name,
            target=target,
            positive=positive,
            drop=drop,
            nominal=nominal,
            group=group,
            time=time,
            keep=keep,
            independent=independent,
        )
        learners = [one for one in (learner, criterion) if one is not None]
        how = batch, output, labels, sampler, learners, seed, say if progress else None
        return suggesting.suggest(self._store, source, options, *how)
