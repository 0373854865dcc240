"""Models: named trees that are kept, applied, checked and updated."""

from typing import TYPE_CHECKING, Annotated, Any

from alstab import checks, registry
from alstab.api import options as opt
from alstab.api.base import WarehouseBase
from alstab.data.options import Loading, Reading, Source
from alstab.errors import AlstabError
from alstab.flags import COLUMNS, RISK, TREE, Flag, flatten_options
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
_Budget = Annotated[
    float | str | None,
    Flag(
        "--budget",
        "SHARE",
        "Flag the riskiest rules that hold at most this share, such as 5%.",
        str,
        panel=RISK,
    ),
]
_MissCost = Annotated[
    float | None,
    Flag(
        "--miss-cost",
        "X",
        "Flag where that is cheaper, if a miss costs X false alarms.",
        panel=RISK,
    ),
]
_Learner = Annotated[
    Any,
    Flag(
        "--learner",
        "NAME",
        f"{opt.one_of(registry.LEARNERS)} Default: risk with --budget or --miss-cost, and "
        "otherwise stable.",
        str,
        panel=TREE,
    ),
]


_PERIODS = ("day", "week", "month", "quarter", "year")


class Modelling(WarehouseBase):
    """An answer's `attrs["summary"]` says what was read, and `attrs["findings"]` what it means."""

    @flatten_options
    def fit(
        self,
        source: opt.TableFile,
        loading: Loading,
        *,
        learner: _Learner = None,
        labels: opt.LabelFiles = None,
        rounds: Annotated[
            str | None,
            Flag(
                "--rounds",
                "NAME",
                "Add the labels that `suggest --labels` keeps under this name.",
                panel=COLUMNS,
            ),
        ] = None,
        replace: Annotated[
            bool, Flag("--replace", "", "Replace a model of this name, and all its versions.")
        ] = False,
        budget: _Budget = None,
        miss_cost: _MissCost = None,
        seed: opt.Seed = None,
        progress: bool = False,
        **settings: Any,
    ) -> Frame:
        """Grow version 1 of a model on all labelled rows. Those with an empty target are its pool.

        Returns its rows of the view `model_rules`; `attrs["metrics"]` is its row of `models`.
        `settings` are the learner's, such as `balance=True`.
        """
        from alstab.models.decisions import checked_decision
        from alstab.workflows import modelling

        decision = checked_decision(budget, miss_cost)
        if learner is None:
            learner = "risk" if decision else "stable"
        how = learner, labels, rounds, seed or 0, replace, decision, say if progress else None
        return self._deliver(modelling.fit(self._store, source, loading, settings, *how))

    @flatten_options
    def predict(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        output: opt.RowFile = None,
        allow_drift: Annotated[
            bool, Flag("--allow-drift", "", "Score the rows, though they look like another unit.")
        ] = False,
        reading: Reading,
    ) -> Frame:
        """Each row's own cells, then its `predicted` class, that class's `probability`, its `rule`
        and, with a positive class, its `risk`. A row that meets an unknown value has no one rule.
        `attrs["drift"]` lists how the rows differ from those in fitting.
        """
        from alstab.workflows import scoring

        return scoring.predict(self._store, self._find(name), source, output, allow_drift, reading)

    @flatten_options
    def evaluate(
        self,
        name: ModelName,
        source: opt.TableFile,
        *,
        alpha: Annotated[
            float, Flag("--alpha", "LEVEL", "The chance allowed of calling any sound rule weaker.")
        ] = DEFAULT_ALPHA,
        margin: Annotated[
            float, Flag("--margin", "SHARE", "Only a larger drop than this counts as weaker.")
        ] = 0.0,
        every: Annotated[
            str | None,
            Flag(
                "--every", "", "Evaluate each such period of the --time column.", choices=_PERIODS
            ),
        ] = None,
        reading: Reading,
    ) -> Frame:
        """Try a model on labelled rows that it has not learnt. Returns each rule's verdict.

        `attrs["metrics"]` has the model's figures now, and `attrs["then"]` those from fitting.
        With `every` the rows are for each period, as are `attrs["evaluations"]`.
        `attrs["is_weaker"]` says whether the model or a rule is weaker in any.
        """
        from alstab.workflows import evaluating

        checks.choice("period", every or "day", _PERIODS)
        if not (isinstance(margin, int | float) and 0 <= margin < 1):
            raise AlstabError(f"--margin is a share from 0 to below 1, such as 0.05, not {margin}.")
        alpha, model = check_alpha(alpha), self._find(name)
        return self._deliver(
            evaluating.evaluate(self._store, model, source, alpha, float(margin), every, reading)
        )

    @flatten_options
    def update(
        self,
        name: ModelName,
        source: Annotated[
            "Source | None", Flag("", "FILE", "New labelled rows, if there are any.", str)
        ] = None,
        *,
        window: Annotated[
            int | str | None,
            Flag(
                "--window",
                "N|all",
                "Learn from the last N batches, this one included, from now on.",
                str,
            ),
        ] = None,
        budget: _Budget = None,
        miss_cost: _MissCost = None,
        progress: bool = False,
        reading: Reading,
    ) -> Frame:
        """Make a model's next version, which changes only the rules that the rows speak against.

        Returns a row for each rule, whose `change` is kept, added or dropped. If the model is
        weaker on the new rows, it raises AlstabError unless a `window` says which batches count.
        """
        from alstab.models.decisions import checked_decision
        from alstab.workflows import updating

        decision = checked_decision(budget, miss_cost)
        if source is None and window is None and not decision:
            raise AlstabError("Give a file of new rows, or else --budget, --miss-cost or --window.")
        window = int(window) if isinstance(window, str) and window.isdecimal() else window
        if window not in (None, "all"):
            checks.whole("--window, unless it is all,", window, 1)
            window = checks.plain(window)
        last = self._find(bare_name(name))
        if self._find(name)["version"] != last["version"]:
            raise AlstabError(f"Only the last version can be updated. Name it as {last['model']}.")
        tell = say if progress else None
        return self._deliver(
            updating.update(self._store, last, source, window, decision, reading, tell)
        )

    def model(self, name: str) -> "Model":
        """A version of a model, as a fitted scikit-learn classifier."""
        from alstab.models.estimator import Model
        from alstab.models.kept import kept_of

        return Model.of(kept_of(self._find(name)))

    def _find(self, name: str) -> Record:
        with self._store.read() as connection:
            return find_model(connection, name)
