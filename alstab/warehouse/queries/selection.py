"""Turns the options of a query into the SQL that selects its scores or curves."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from alstab.checks import as_list
from alstab.metrics import STATISTICS
from alstab.warehouse.queries import arguments
from alstab.warehouse.queries.arguments import among, choose_names
from alstab.warehouse.queries.options import SCHEMES, SUMMARIES, Names
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.scoring import (
    FOLD_KINDS,
    batches,
    stored_epsilons,
    stored_measures,
    stored_statistics,
)
from alstab.warehouse.storing.studies import Study, study_datasets

_EVEN_LEARNERS = """count(distinct (runs, splits)) over (
    partition by dataset, method, statistic, measure, epsilon
) = 1 as is_ranked"""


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
    is_by_learner: bool = False  # two learners are compared, and keep their column
    summary: str | None = None  # of a curve, if not the weighted mean
    at_labels: int | None = None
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
        """Itself; or, for scores that must be worked out, batches that bound the memory."""
        return [self] if self.is_cached() else self.in_batches(connection)

    def in_batches(self, connection: Connection) -> "list[Selection]":
        found = batches(connection, self._finished(connection))
        return [replace(self, batch=batch) for batch in found] or [self]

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
        scheme = literal(self.scheme or SCHEMES[0])
        if self.statistics == ["seconds"]:
            source = "timing_scores()"
        elif self.summary:
            call = (
                f"summaries_of('computed', {literal(self.summary)}, at_labels := "
                f"{literal(self.at_labels)})"
            )
            source = _through(call, self.curves_sql(connection).removeprefix("from "))
        elif self.is_cached():
            source = f"ensemble_scores({scheme})" if self.scheme else "scores"
        elif self.study.kind in FOLD_KINDS:
            source = (
                f"fold_means_of({self.series_ids(connection)}, {literal(self.statistics)}, "
                f"{scheme})"
            )
        else:
            source = _through("series_scores('computed')", self._trees_call(connection, "scores"))
        changes = [] if self.decimals is None else [f"round(score, {self.decimals}) as score"]
        if self.methods and self.study.kind == "scores":
            changes.append("bool_and(score is not null) over (partition by dataset) as is_ranked")
        elif self.methods or self.is_by_learner:
            ranked = (
                f"select (dataset, criterion, method) from {self.series}\n    where study = "
                f"{literal(self.study.name)} and is_ranked"
            )
            changes.append(
                _EVEN_LEARNERS
                if self.is_by_learner
                else f"(dataset, criterion, method) in (\n    {ranked}\n) as is_ranked"
            )
        replaced = f"select * replace ({', '.join(changes)})\n" if changes else ""
        sql = f"{replaced}from {source}\n{self.where()}"
        return statement("across_learners", scores=sql) if self.is_across_learners else sql

    @property
    def series(self) -> str:
        """As that view. Methods that were not asked for keep no dataset out of a ranking."""
        return f"series_among({literal(self.methods)})" if self.methods else "series"

    @property
    def meaning(self) -> str | None:
        """What one of its scores is, where there is a choice."""
        if self.statistics == ["seconds"] or not (self.summary or self.study.kind == "active"):
            return None
        return (
            f"at {self.at_labels} labels" if self.summary == "at" else self.summary or SUMMARIES[0]
        )

    def curves_sql(self, connection: Connection) -> str:
        """A query with the columns of the view `curves`."""
        source = "curves"
        if not self.is_cached():
            source = _through("series_curves('computed')", self._trees_call(connection, "curves"))
        return f"from {source}\n{self.where()}"

    def is_cached(self) -> bool:
        return self.statistics == ["seconds"] or (
            self.epsilon in (None, *stored_epsilons(self.study))
            and set(self.statistics) <= set(stored_statistics(self.study))
            and set(self.measures) <= set(stored_measures(self.study))
        )

    def where(self) -> str:
        conditions = [self.series_filter(), *among("statistic", self.statistics)]
        conditions += [f"(measure is null or {test})" for test in among("measure", self.measures)]
        if self.epsilon is not None:
            conditions.append(f"epsilon = {literal(self.epsilon)}")
        return "where " + "\n    and ".join(conditions)

    def _finished(self, connection: Connection) -> list[int]:
        query = f"select series_id from series where runs > 0 and {self.series_filter()}"
        return sorted(column(connection, query))

    def _trees_call(self, connection: Connection, wanted: str) -> str:
        """The call that works out the scores, or curves, which the warehouse does not store."""
        series, statistics = self.series_ids(connection), literal(self.statistics)
        if not self.measures:
            return f"class_{wanted}({series}, statistics := {statistics})"
        epsilons = stored_epsilons(self.study) if self.epsilon is None else [self.epsilon]
        return (
            f"region_{wanted}({series}, {literal(epsilons)}, statistics := {statistics}, "
            f"measures := {literal(self.measures)})"
        )


def _through(macro: str, computed: str) -> str:
    return f"(\n    with computed as (from {computed})\n    from {macro}\n)"


def choose_datasets(connection: Connection, studies: Sequence[Study], wanted: Names) -> list[str]:
    """The datasets asked for. One that none of the studies covers is refused."""
    names = as_list(wanted)
    return choose_names("dataset", names, study_datasets(connection, studies)) if names else []
