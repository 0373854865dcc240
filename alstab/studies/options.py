"""The options of `add --suite`, `stability`, `suggest` and `import scores`.

A field with a `Flag` is both a flag of the command and a keyword of the `Warehouse` method.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any

from alstab import checks, registry
from alstab.api.options import (
    Criteria,
    Jobs,
    LabelFiles,
    Learners,
    OneLearner,
    Place,
    Replace,
    RowFile,
    Seed,
    one_of,
)
from alstab.data.options import ScoreColumns, Source, Texts
from alstab.flags import SEVERAL, Flag
from alstab.warehouse.queries.options import Criterion, Epsilon, check_epsilon


@dataclass(frozen=True, kw_only=True)
class StabilityOptions:
    by: Annotated[
        str | None, Flag("--by", "COL", "Grow one tree per batch, site or month instead.")
    ] = None
    perturbation: Annotated[
        str | None,
        Flag(
            "--perturbation",
            "",
            "How the samples differ, if not as bootstraps.",
            choices=registry.PERTURBATIONS,
        ),
    ] = None
    runs: Annotated[int | None, Flag("--runs", "N", "Trees or pairs, if not 25.")] = None
    epsilon: Epsilon = 5.0
    learners: Learners = None
    criteria: Criteria = None
    replace: Replace = False
    study: Annotated[
        str | None, Flag("--study", "NAME", "Where to keep the trees, if not by their settings.")
    ] = None
    report: Annotated[
        Place | None, Flag("--report", "FILE", "Also write the results as one HTML page.", Path)
    ] = None
    seed: Seed = None
    jobs: Jobs = None

    def __post_init__(self) -> None:
        check_epsilon(self.epsilon)

    @property
    def named_learners(self) -> list[Any]:
        return [*checks.as_list(self.criteria), *checks.as_list(self.learners)]


@dataclass(frozen=True, kw_only=True)
class SuggestOptions:
    batch: Annotated[int, Flag("--batch", "N", "How many rows.")] = 10
    output: RowFile = None
    labels: LabelFiles = None
    sampler: Annotated[Any, Flag("--sampler", "NAME", one_of(registry.SAMPLERS), str)] = "qbag"
    learner: OneLearner = None
    criterion: Criterion = None
    seed: Seed = None

    def __post_init__(self) -> None:
        checks.whole("batch", self.batch, 1)


ScoreFile = Annotated[Source, Flag("", "FILE", "A wide or a long table.", Path)]
SuiteFolder = Annotated[
    Place | None, Flag("--from", "DIR", "The suite's files, if not OpenML's.", Path)
]
SuiteMembers = Annotated[Texts, Flag("--only", "NAME", "Only this one of the suite.", SEVERAL)]


@dataclass(frozen=True, kw_only=True)
class ScoreOptions(ScoreColumns):
    study: Annotated[str, Flag("--study", "NAME", "What to call it.")] = field(kw_only=False)
    replace: Annotated[bool, Flag("--replace", "", "Replace other scores under that name.")] = False
    metric: Annotated[
        str | None, Flag("--metric", "NAME", "What the scores measure, such as accuracy.")
    ] = None
