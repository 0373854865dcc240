"""The options of `fit`, `predict`, `evaluate` and `update`, and the settings that a model keeps.

A field with a `Flag` is both a flag of the command and a keyword of the `Warehouse` method.
"""

import json
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, fields
from typing import Annotated, Any, NamedTuple, Self

from alstab import checks, registry
from alstab.data.options import Source
from alstab.errors import AlstabError
from alstab.flags import COLUMNS, RISK, TREE, Flag
from alstab.learners.settings import Settings
from alstab.options import LabelFiles, RowFile, Seed, one_of
from alstab.queries.parameters import DEFAULT_ALPHA
from alstab.queries.selection import check_alpha

_PERIODS = ("day", "week", "month", "quarter", "year")

VersionName = Annotated[
    str, Flag("", "NAME", "A model: NAME is its last version, NAME@2 its second.")
]
NewRows = Annotated["Source | None", Flag("", "FILE", "New labelled rows, if there are any.", str)]


class Decision(NamedTuple):
    """How a model chooses the rows to flag. Exactly one of the two is given."""

    budget: float | None = None  # the largest share of the rows that may be flagged
    miss_cost: float | None = None  # what a missed case costs, in false alarms


@dataclass(frozen=True, kw_only=True)
class _DecisionOptions:
    budget: Annotated[
        float | str | None,
        Flag(
            "--budget",
            "SHARE",
            "Grow the tree to flag the riskiest rows, up to this share, such as 5%.",
            str,
            panel=RISK,
        ),
    ] = None
    miss_cost: Annotated[
        float | None,
        Flag(
            "--miss-cost",
            "X",
            "Flag where that is cheaper, if a miss costs X false alarms.",
            panel=RISK,
        ),
    ] = None

    def decision(self) -> Decision | None:
        """Validate the two options, and return the decision that one of them asks for."""
        if self.budget is not None and self.miss_cost is not None:
            raise AlstabError(
                "--budget and --miss-cost each decide which rows are flagged. Pass --budget if you "
                "can look at only so many, and --miss-cost if you know what a miss costs."
            )
        if self.budget is not None:
            text = str(self.budget).strip()
            with suppress(ValueError):
                if 0 < (share := float(text.removesuffix("%")) / (100 if "%" in text else 1)) < 1:
                    return Decision(budget=share)
            raise AlstabError(
                f"--budget is a share of the rows, such as 5% or 0.05, and not {text!r}."
            )
        if self.miss_cost is None:
            return None
        with suppress(TypeError, ValueError):
            if 0 < float(self.miss_cost) < math.inf:
                return Decision(miss_cost=float(self.miss_cost))
        raise AlstabError(
            f"--miss-cost is a number above 0, such as 20, and not {self.miss_cost!r}."
        )


@dataclass(frozen=True, kw_only=True)
class FitOptions(_DecisionOptions):
    """The options of `fit`, apart from those of reading the table and those of the learner."""

    learner: Annotated[
        Any,
        Flag(
            "--learner",
            "NAME",
            f"{one_of(registry.LEARNERS)} Default: risk for two classes, and stable for more.",
            str,
            panel=TREE,
        ),
    ] = None
    baselines: Annotated[
        bool,
        Flag("--baselines", "", "Also try logistic regression and boosting on the same folds."),
    ] = False
    labels: LabelFiles = None
    rounds: Annotated[
        str | None,
        Flag(
            "--rounds",
            "NAME",
            "Add the labels that `suggest --labels` keeps under this name.",
            panel=COLUMNS,
        ),
    ] = None
    replace: Annotated[
        bool, Flag("--replace", "", "Replace a model of this name, and all its versions.")
    ] = False
    seed: Seed = None

    def __post_init__(self) -> None:
        checks.whole("seed", self.seed or 0, 0, 2**63 - 1)

    def to_keep(self) -> dict[str, Any]:
        """Return the options that `ModelSettings` has a field for, and so a model stores."""
        return _fields_of(ModelSettings, vars(self)) | {"seed": int(self.seed or 0)}


@dataclass(frozen=True, kw_only=True)
class PredictOptions:
    output: RowFile = None
    allow_drift: Annotated[
        bool, Flag("--allow-drift", "", "Score the rows, though they look like another unit.")
    ] = False


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions:
    alpha: Annotated[
        float, Flag("--alpha", "LEVEL", "The chance allowed of calling any sound rule weaker.")
    ] = DEFAULT_ALPHA
    margin: Annotated[
        float, Flag("--margin", "SHARE", "Only a larger drop than this counts as weaker.")
    ] = 0.0
    every: Annotated[
        str | None,
        Flag("--every", "", "Evaluate each such period of the --time column.", choices=_PERIODS),
    ] = None

    def __post_init__(self) -> None:
        checks.choice("period", self.every or "day", _PERIODS)
        if not (isinstance(self.margin, int | float) and 0 <= self.margin < 1):
            raise AlstabError(
                f"--margin is a share from 0 to below 1, such as 0.05, not {self.margin}."
            )
        check_alpha(self.alpha)


@dataclass(frozen=True, kw_only=True)
class UpdateOptions(_DecisionOptions):
    window: Annotated[
        int | str | None,
        Flag(
            "--window",
            "N|all",
            "Learn from the last N batches, this one included, from now on.",
            str,
        ),
    ] = None

    def batch_count(self) -> int | None:
        """Validate --window, and return it as a number, or None for all batches."""
        window = self.window
        if window is None or window == "all":
            return None
        window = int(window) if isinstance(window, str) and window.isdecimal() else window
        checks.whole("--window, unless it is all,", window, 1)
        return int(window)


@dataclass(frozen=True)
class ModelSettings:
    """What a version was made with. It is stored as one flat JSON object."""

    tree: Settings
    seed: int
    decision: Decision | None = None
    window: int | None = None  # how many of the latest batches it learns from, if not all
    first_learner: str | None = None  # that of version 1; later ones are anchored to it
    fingerprint: str | None = None  # of that learner's arguments and code, unless it is as built in
    is_risk: bool | None = None  # that learner is `risk` under another name

    @classmethod
    def from_json(cls, text: str) -> Self:
        """Read stored settings. One that an older release did not store has its default."""
        stored = json.loads(text)
        decision = Decision(*map(stored.get, Decision._fields))
        tree = Settings(**_fields_of(Settings, stored))
        return cls(tree, decision=decision if any(decision) else None, **_fields_of(cls, stored))

    def to_json(self) -> str:
        own = asdict(self)
        tree, decision = own.pop("tree"), own.pop("decision") or Decision()
        given = {key: one for key, one in (own | decision._asdict()).items() if one is not None}
        return json.dumps(tree | given, sort_keys=True, default=checks.plain)


def _fields_of(settings_type: Any, stored: Mapping[str, Any]) -> dict[str, Any]:
    return {one.name: stored[one.name] for one in fields(settings_type) if one.name in stored}
