"""Models: named trees that are kept, applied, checked and updated."""

from typing import TYPE_CHECKING

from alstab.api.base import WarehouseBase
from alstab.api.options import TableFile
from alstab.data.options import Loading, Reading
from alstab.flags import flatten_options
from alstab.learners.settings import Settings
from alstab.models.catalogue import find_version
from alstab.models.options import (
    EvaluateOptions,
    FitOptions,
    NewRows,
    PredictOptions,
    UpdateOptions,
    VersionName,
)
from alstab.terminal import say
from alstab.warehouse.rows import Frame, annotated

if TYPE_CHECKING:
    from alstab.models.estimator import Model


class Modelling(WarehouseBase):
    """An answer's `attrs["summary"]` says what was read, and `attrs["findings"]` what it means."""

    @flatten_options
    def fit(
        self,
        source: TableFile,
        loading: Loading,
        *,
        options: FitOptions,
        settings: Settings,
        progress: bool = False,
    ) -> Frame:
        """Grow version 1 of a model on all labelled rows. Those with an empty target are its pool.

        Returns its rows of the view `model_rules`; `attrs["metrics"]` is its row of `models`.
        """
        from alstab.models.fit import fit

        done = fit(self._store, source, loading, options, settings, say if progress else None)
        return done.rules.to_frame(
            metrics=done.metrics, summary=done.summary, findings=done.findings
        )

    @flatten_options
    def predict(
        self, name: VersionName, source: TableFile, *, options: PredictOptions, reading: Reading
    ) -> Frame:
        """Score a table with a model.

        Returns each row's own cells, then its `predicted` class, that class's `probability`, its
        `rule` and, with a positive class, its `risk`. A row that meets an unknown value has no one
        rule. `attrs["drift"]` lists how the rows differ from those in fitting.
        """
        from alstab.models.predict import predict

        done = predict(self._store, name, source, reading, options)
        return annotated(
            done.rows,
            done.notes,
            summary=done.summary,
            model=done.model,
            drift=done.drift,
            flagged=done.flagged,
        )

    @flatten_options
    def evaluate(
        self, name: VersionName, source: TableFile, *, options: EvaluateOptions, reading: Reading
    ) -> Frame:
        """Try a model on labelled rows that it has not learnt. Returns each rule's verdict.

        `attrs["metrics"]` has the model's figures now, and `attrs["then"]` those from fitting.
        With `every` the rows are for each period, as are `attrs["evaluations"]`.
        `attrs["is_weaker"]` says whether the model or a rule is weaker in any.
        """
        from alstab.models.evaluate import evaluate

        done = evaluate(self._store, name, source, reading, options)
        return done.rules.to_frame(
            metrics=done.evaluations[-1],
            then=done.then,
            evaluations=done.evaluations,
            is_weaker=done.is_weaker,
            summary=done.summary,
            findings=done.findings,
        )

    @flatten_options
    def update(
        self,
        name: VersionName,
        source: NewRows = None,
        *,
        options: UpdateOptions,
        reading: Reading,
        progress: bool = False,
    ) -> Frame:
        """Make a model's next version, which changes only the rules that the rows speak against.

        Returns a row for each rule, whose `change` is kept, added or dropped. If the model is
        weaker on the new rows, it raises AlstabError unless a `window` says which batches count.
        """
        from alstab.models.update import update

        done = update(self._store, name, source, reading, options, say if progress else None)
        return done.rules.to_frame(
            metrics=done.metrics, summary=done.summary, findings=done.findings
        )

    def model(self, name: str) -> "Model":
        """Return a version of a model as a fitted scikit-learn classifier."""
        from alstab.models.estimator import Model

        with self._store.read() as connection:
            return Model.of(find_version(connection, name).load())
