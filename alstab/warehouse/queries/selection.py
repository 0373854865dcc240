"""Turns the options of a query into the SQL that selects its scores or curves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypedDict, Unpack

from alstab.checks import as_list
from alstab.errors import AlstabError
from alstab.kinds import KINDS, SCORED_KINDS
from alstab.metrics import DEFAULT_EPSILONS, MEASURES, STABILITIES, STATISTICS
from alstab.warehouse.literals import literal
from alstab.warehouse.queries import arguments
from alstab.warehouse.queries.arguments import Names, among, choose_names
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.scoring import batches
from alstab.warehouse.studies import Study, study_datasets

SCHEMES = ("10-fold", "5x2")
ACROSS = ("methods", "learners")


_ACROSS_LEARNERS = """select * replace (
    method as criterion,
    criterion as method,
    min(runs) over rivals = max(runs) over rivals as is_ranked
)
from (
{}
)
window rivals as (partition by dataset, method)"""


class Options(TypedDict, total=False):
    """What chooses the scores that a query is about. `alstab.api.options` explains each."""

    study: str | None
    statistic: str | None
    measure: str | None
    epsilon: float | None
    criterion: str | None
    learner: Names
    across: str
    datasets: Names
    methods: Names
    decimals: int | None
    scheme: str | None


@dataclass
class Selection:
    """Checked options. An empty list, like None, leaves that choice open."""

    study: Study
    statistics: list[str] = field(default_factory=list)
    measures: list[str] = field(default_factory=list)
    epsilon: float | None = None
    criteria: list[str] = field(default_factory=list)
    datasets: list[str] = field(default_factory=list)
    methods: list[str] = field(default_factory=list)
    decimals: int | None = None
    scheme: str | None = None
    is_across_learners: bool = False  # then `method` and `criterion` change places in the scores
    notes: list[str] = field(default_factory=list)
    batch: list[int] = field(default_factory=list)  # the series of one of `parts`

    def series_filter(self) -> str:
        """Picks the series, in any view that has their columns."""
        return "\n    and ".join(
            [
                f"study = {literal(self.study.name)}",
                *among("criterion", self.criteria),
                *among("dataset", self.datasets),
                *among("method", self.methods),
            ]
        )

    def series_ids(self, connection: Connection) -> str:
        """The finished series, as a constant list: a subquery would not narrow a macro's scans."""
        return f"{self.batch or self._finished(connection)}::integer[]"

    def parts(self, connection: Connection) -> "list[Selection]":
        """Itself; or, for an epsilon that must be worked out, batches that bound the memory."""
        if self._is_cached():
            return [self]
        found = batches(connection, self._finished(connection))
        return [replace(self, batch=batch) for batch, _ in found] or [self]

    def order(self) -> str:
        """Sorts comparisons as the paper's Table 2 does."""
        return (
            f"{arguments.position('criterion', self.held_fixed)}, measure nulls first,\n"
            f"    {arguments.position('statistic', list(STATISTICS))}, epsilon"
        )

    @property
    def rivals(self) -> Sequence[str]:
        """What the scores' column `method` holds."""
        if self.is_across_learners:
            return [name for name in self.study.criteria if name in (self.criteria or [name])]
        return [name for name in self.study.methods if name in (self.methods or [name])]

    @property
    def held_fixed(self) -> Sequence[str]:
        """What their column `criterion` may hold."""
        return self.study.methods if self.is_across_learners else self.study.criteria

    def method_order(self) -> str:
        return arguments.position("method", self.rivals)

    def scores_sql(self, connection: Connection) -> str:
        """A query with the columns of the view `scores`."""
        source = "scores"
        if computed := self._computed(connection, "region_scores"):
            source = f"(\n    with computed as (from {computed})\n"
            source += "    from series_scores('computed')\n)"
        elif self.scheme:
            source = f"ensemble_scores({literal(self.scheme)})"
        rounded = f"select * replace (round(score, {self.decimals}) as score)\n"
        sql = f"{rounded if self.decimals is not None else ''}from {source}\n{self._where()}"
        return _ACROSS_LEARNERS.format(sql) if self.is_across_learners else sql

    def curves_sql(self, connection: Connection) -> str:
        """A query with the columns of the view `curves`."""
        computed = self._computed(connection, "region_curves")
        source = f"{computed}\njoin series using (series_id)" if computed else "curves"
        return f"from {source}\n{self._where()}"

    def _where(self) -> str:
        conditions = [self.series_filter(), *among("statistic", self.statistics)]
        conditions += [f"(measure is null or {test})" for test in among("measure", self.measures)]
        if self.epsilon is not None:
            conditions.append(f"epsilon = {literal(self.epsilon)}")
        return "where " + "\n    and ".join(conditions)

    def _finished(self, connection: Connection) -> list[int]:
        query = f"select series_id from series where runs > 0 and {self.series_filter()}"
        return sorted(column(connection, query))

    def _is_cached(self) -> bool:
        return self.epsilon in (None, *self.study.settings.get("epsilons", DEFAULT_EPSILONS))

    def _computed(self, connection: Connection, macro: str) -> str | None:
        """The call that works out an epsilon which the warehouse does not store."""
        if self._is_cached():
            return None
        epsilons, statistics = literal([self.epsilon]), literal(self.statistics)
        return f"{macro}({self.series_ids(connection)}, {epsilons}, statistics := {statistics})"


def choose(
    connection: Connection, kinds: Sequence[str] = SCORED_KINDS, **options: Unpack[Options]
) -> Selection:
    """Check the options against the warehouse. Without a statistic, select those of Table 2."""
    study, statistic, measure = (
        options.get("study"),
        options.get("statistic"),
        options.get("measure"),
    )
    epsilon, decimals, scheme = (
        options.get("epsilon"),
        options.get("decimals"),
        options.get("scheme"),
    )
    datasets, across = options.get("datasets"), options.get("across", ACROSS[0])
    choose_names("choice for --across", across, ACROSS)
    choose_names("statistic", statistic, STATISTICS)
    choose_names("measure", measure, MEASURES)
    choose_names("scheme", scheme, SCHEMES)
    epsilon = None if epsilon is None else arguments.check_epsilon(epsilon)
    statistics = [statistic] if statistic else []
    if not statistic and (measure or epsilon is not None):
        statistics = list(STABILITIES)
    able = [kind for kind in kinds if set(statistics) <= set(KINDS[kind].statistics)]
    chosen = arguments.choose_study(
        connection, study, able if able and study is None else kinds, datasets
    )
    if chosen.kind not in able:
        raise AlstabError(
            f"The study {chosen.name!r} has only the statistic "
            f"{', '.join(KINDS[chosen.kind].statistics)}. Name that with --statistic, and "
            "leave out --measure and --epsilon."
        )
    if scheme and chosen.kind != "ensembles":
        raise AlstabError(f"--scheme is for ensemble studies, and {chosen.name!r} is not one.")
    if across == "learners" and not KINDS[chosen.kind].stores_trees:
        raise AlstabError(f"The study {chosen.name!r} has no learners to rank. Leave out --across.")
    learners = [*as_list(options.get("criterion")), *as_list(options.get("learner"))]
    selection = Selection(
        chosen,
        statistics,
        criteria=choose_names("learner", learners, chosen.criteria),
        datasets=choose_datasets(connection, [chosen], datasets),
        methods=choose_names("method", options.get("methods"), chosen.methods),
        decimals=None if decimals is None else arguments.check_decimals(decimals),
        scheme=scheme,
        is_across_learners=across == "learners",
    )
    return _with_measure(selection, measure, epsilon)


def choose_datasets(connection: Connection, studies: Sequence[Study], wanted: Names) -> list[str]:
    """The datasets asked for. One that none of the studies covers is refused."""
    names = as_list(wanted)
    return choose_names("dataset", names, study_datasets(connection, studies)) if names else []


def _with_measure(selection: Selection, measure: str | None, epsilon: float | None) -> Selection:
    if not selection.statistics:
        return replace(selection, measures=["agreement", "region"])
    if selection.statistics[0] not in STABILITIES:
        if measure or epsilon is not None:
            selection.notes.append("--measure and --epsilon apply only to stability.")
        return selection
    measure = measure or "region"
    if measure != "region" and epsilon is not None:
        selection.notes.append("--epsilon applies only to the measure region.")
        epsilon = None
    if measure == "region" and epsilon is None and len(selection.statistics) == 1:
        epsilon = 0.0
    return replace(selection, measures=[measure], epsilon=epsilon)
