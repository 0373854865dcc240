"""Turns the options of a query into the SQL that selects its scores or curves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypedDict

from alstab.errors import AlstabError
from alstab.warehouse.literals import literal
from alstab.warehouse.queries import arguments
from alstab.warehouse.queries.arguments import Names, among, choose_names
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.scoring import DEFAULT_EPSILONS, batches
from alstab.warehouse.studies import Study, study_datasets

STABILITIES = ("finalstab", "prevstab", "runstab")
STATISTICS = ("error", "size", *STABILITIES, "score")
MEASURES = ("agreement", "kappa", "region")
SCHEMES = ("10-fold", "5x2")
TREE_KINDS = ("active", "resample", "suggest", "trees")

_STATISTICS_OF_KIND = {
    **dict.fromkeys(TREE_KINDS, ("error", "size", *STABILITIES)),
    "ensembles": ("error",),
    "scores": ("score",),
}


class Options(TypedDict, total=False):
    """The arguments of `choose` that a query passes on."""

    study: str | None
    statistic: str | None
    measure: str | None
    epsilon: float | None
    criterion: str | None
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
            f"{arguments.position('criterion', self.study.criteria)}, measure nulls first,\n"
            f"    {arguments.position('statistic', STATISTICS)}, epsilon"
        )

    def method_order(self) -> str:
        return arguments.position("method", self.study.methods)

    def scores_sql(self, connection: Connection) -> str:
        """A query with the columns of the view `scores`."""
        source = "scores"
        if computed := self._computed(connection, "region_scores"):
            source = f"(\n    with computed as (from {computed})\n"
            source += "    from series_scores('computed')\n)"
        elif self.scheme:
            source = f"ensemble_scores({literal(self.scheme)})"
        rounded = f"select * replace (round(score, {self.decimals}) as score)\n"
        return f"{rounded if self.decimals is not None else ''}from {source}\n{self._where()}"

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
    connection: Connection,
    kinds: Sequence[str] = tuple(_STATISTICS_OF_KIND),
    *,
    study: str | None = None,
    statistic: str | None = None,
    measure: str | None = None,
    epsilon: float | None = None,
    criterion: str | None = None,
    datasets: Names = None,
    methods: Names = None,
    decimals: int | None = None,
    scheme: str | None = None,
) -> Selection:
    """Check the options against the warehouse. Without a statistic, select those of Table 2."""
    choose_names("statistic", statistic, STATISTICS)
    choose_names("measure", measure, MEASURES)
    choose_names("scheme", scheme, SCHEMES)
    epsilon = None if epsilon is None else arguments.check_epsilon(epsilon)
    statistics = [statistic] if statistic else []
    if not statistic and (measure or epsilon is not None):
        statistics = list(STABILITIES)
    able = [kind for kind in kinds if set(statistics) <= set(_STATISTICS_OF_KIND[kind])]
    chosen = arguments.choose_study(
        connection, study, able if able and study is None else kinds, datasets
    )
    if chosen.kind not in able:
        raise AlstabError(
            f"The study {chosen.name!r} has only the statistic "
            f"{', '.join(_STATISTICS_OF_KIND[chosen.kind])}. Name that with --statistic, and "
            "leave out --measure and --epsilon."
        )
    if scheme and chosen.kind != "ensembles":
        raise AlstabError(f"--scheme is for ensemble studies, and {chosen.name!r} is not one.")
    selection = Selection(
        chosen,
        statistics,
        criteria=choose_names("criterion", criterion, chosen.criteria),
        datasets=choose_datasets(connection, [chosen], datasets),
        methods=choose_names("method", methods, chosen.methods),
        decimals=None if decimals is None else arguments.check_decimals(decimals),
        scheme=scheme,
    )
    return _with_measure(selection, measure, epsilon)


def choose_datasets(connection: Connection, studies: Sequence[Study], wanted: Names) -> list[str]:
    """The datasets asked for. One that none of the studies covers is refused."""
    return choose_names("dataset", wanted, study_datasets(connection, studies)) if wanted else []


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
