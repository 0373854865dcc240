"""Models: named trees that are kept, applied, checked and updated."""

from typing import TYPE_CHECKING, Annotated, Any, Unpack

from alstab import checks
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.data.options import Reading, Roles
from alstab.errors import AlstabError
from alstab.flags import Flag
from alstab.terminal import say
from alstab.warehouse.queries.arguments import check_alpha
from alstab.warehouse.queries.options import DEFAULT_ALPHA
from alstab.warehouse.rows import Frame, Record
from alstab.warehouse.storing.versions import bare_name, find_model

if TYPE_CHECKING:
    from alstab.models.estimator import Model

ModelName = Annotated[
    str, Flag("", "NAME", "A model: NAME is its last version, NAME@2 its second.")
]


class Modelling(WarehouseBase):
    """An answer's `attrs["summary"]` says what was read, and `attrs["findings"]` what it means."""

    def fit(
        self,
        source: opt.TableFile,
        target: opt.Target = None,
        *,
        name: opt.Name = None,
        learner: opt.OneLearner = "stable",
        positive: opt.Positive = (),
        drop: opt.Drop = (),
        nominal: opt.Nominal = (),
        group: opt.Group = None,
        time: opt.Time = None,
        labels: opt.LabelFiles = None,
        rounds: Annotated[
            str | None,
            Flag(
                "--rounds", "NAME", "Add the labels that `suggest --labels` keeps under this name."
            ),
        ] = None,
        replace: Annotated[
            bool, Flag("--replace", "", "Replace a model of this name, and all its versions.")
        ] = False,
        seed: opt.Seed = None,
        progress: bool = False,
        **options: Any,
    ) -> Frame:
        """Grow version 1 of a model on all labelled rows. Those with an empty target are its pool.

        Returns its rows of the view `model_rules`; `attrs["metrics"]` is its row of `models`.
        `options` are those of reading a file, and the learner's, such as `balance=True`.
        """
        from alstab.workflows import modelling

        options |= Roles(
            name=name,
            target=target,
            positive=positive,
            drop=drop,
            nominal=nominal,
            group=group,
            time=time,
        )
        how = learner, labels, rounds, seed or 0, replace, say if progress else None
        return self._deliver(modelling.fit(self._store, source, options, *how))

    def predict(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        output: opt.RowFile = None,
        **reading: Unpack[Reading],
    ) -> Frame:
        """Each row's own cells, then its `predicted` class, that class's `probability`, and its
        `rule`. A row that meets an unknown value has no one rule.
        """
        from alstab.workflows import scoring

        return scoring.predict(self._store, self._find(name), source, output, reading)

    def evaluate(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        alpha: Annotated[
            float, Flag("--alpha", "LEVEL", "The chance allowed of calling any sound rule weaker.")
        ] = DEFAULT_ALPHA,
        **reading: Unpack[Reading],
    ) -> Frame:
        """Try a model on labelled rows. Returns each rule's figures then and now, with a verdict.

        `attrs["metrics"]` has the model's figures now, and `attrs["then"]` those from fitting.
        """
        from alstab.workflows import scoring

        alpha, model = check_alpha(alpha), self._find(name)
        return self._deliver(scoring.evaluate(self._store, model, source, alpha, reading))

    def update(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        window: Annotated[
            int | None,
            Flag("--window", "N", "Learn from only the last N batches, this one included."),
        ] = None,
        progress: bool = False,
        **reading: Unpack[Reading],
    ) -> Frame:
        """Make a model's next version, which changes only the rules that the rows speak against.

        Returns a row for each rule, whose `change` is kept, added or dropped.
        """
        from alstab.workflows import modelling

        if window is not None:
            checks.whole("--window", window, 1)
        last = self._find(bare_name(name))
        if self._find(name)["version"] != last["version"]:
            raise AlstabError(f"Only the last version can be updated. Name it as {last['model']}.")
        tell = say if progress else None
        return self._deliver(modelling.update(self._store, last, source, window, reading, tell))

    def model(self, name: str) -> "Model":
        """A version of a model, as a fitted scikit-learn classifier."""
        from alstab.models.estimator import Model
        from alstab.models.kept import kept_of

        return Model.of(kept_of(self._find(name)))

    def _find(self, name: str) -> Record:
        with self._store.read() as connection:
            return find_model(connection, name)
