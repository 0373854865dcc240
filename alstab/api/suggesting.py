"""Which rows of a user's table to label next."""

from typing import Annotated, Any

from alstab import registry
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.data.options import Loading
from alstab.flags import Flag, flatten_options
from alstab.terminal import say
from alstab.warehouse.queries.options import Criterion
from alstab.warehouse.rows import Frame


class Suggesting(WarehouseBase):
    @flatten_options
    def suggest(
        self,
        source: opt.TableFile,
        loading: Loading,
        *,
        batch: Annotated[int, Flag("--batch", "N", "How many rows.")] = 10,
        output: opt.RowFile = None,
        labels: opt.LabelFiles = None,
        sampler: Annotated[
            Any, Flag("--sampler", "NAME", opt.one_of(registry.SAMPLERS), str)
        ] = "qbag",
        learner: opt.OneLearner = None,
        criterion: Criterion = None,
        seed: opt.Seed = None,
        progress: bool = False,
        **settings: Any,
    ) -> Frame:
        """The rows to label next, of those whose target is empty, most wanted first.

        Each has its `row` number, its `score` and its own columns. The round's tree is stored:
        `attrs["rounds"]` has each round's PrevStab, and `attrs["findings"]` puts it in words.
        `labels` are earlier batches with their targets filled in, and are remembered. `settings`
        are those of the learner, and `committee`.
        """
        from alstab.workflows import suggesting

        learners = [one for one in (learner, criterion) if one is not None]
        how = batch, output, labels, sampler, learners, seed, say if progress else None
        return suggesting.suggest(self._store, source, loading, settings, *how)
