"""A query's checked options, and the SQL that selects its scores or curves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from alstab.metrics import STATISTICS
from alstab.warehouse.queries.arguments import sql_in, sql_position
from alstab.warehouse.queries.options import SCHEMES, SUMMARIES
from alstab.warehouse.rows import Connection, column
from alstab.warehouse.sql import literal, statement
from alstab.warehouse.storing.scoring import (
    FOLD_KINDS,
    batches,
    stored_epsilons,
    stored_measures,
    stored_statistics,
)
from alstab.warehouse.storing.studies import Study

_LEARNERS_HAVE_EQUAL_RUNS = """count(distinct (runs, splits)) over (
    partition by dataset, method, statistic, measure, epsilon
) = 1"""


@dataclass(frozen=True)
class Selection:
    """The series and statistics that a query is about. Empty or None leaves a choice open."""

    study: Study
    statistics: Sequence[str] = ()
    measures: Sequence[str] = ()
    epsilon: float | None = None
    learners: Sequence[str] = ()
    datasets: Sequence[str] = ()
    methods: Sequence[str] = ()
    decimals: int | None = None
    scheme: str | None = None
    summary: str | None = None  # of a curve, if not the weighted mean
    at_labels: int | None = None
    is_across_learners: bool = False  # the scores' columns `method` and `criterion` are swapped
    is_learner_pair: bool = False  # two learners are compared, and stay in `criterion`
    notes: Sequence[str] = ()  # on options that were ignored
    batch: Sequence[int] = ()  # the ids of its series, if it is one of `batches`

    @property
    def all_rivals(self) -> Sequence[str]:
        """The study's methods, or its learners if those are ranked."""
        return self.study.criteria if self.is_across_learners else self.study.methods

    @property
    def rivals(self) -> Sequence[str]:
        """The values of the scores' column `method`, in the study's order."""
        named = self.learners if self.is_across_learners else self.methods
        return [name for name in self.all_rivals if not named or name in named]

    @property
    def is_timing(self) -> bool:
        return list(self.statistics) == ["seconds"]

    @property
    def is_cached(self) -> bool:
        """Whether the warehouse stores these scores. Others are computed from trees or folds."""
        return self.is_timing or (
            self.epsilon in (None, *stored_epsilons(self.study))
            and set(self.statistics) <= set(stored_statistics(self.study))
            and set(self.measures) <= set(stored_measures(self.study))
        )

    @property
    def summary_name(self) -> str | None:
        """How a curve was reduced to a score, or None if the scores are not of curves."""
        if self.is_timing or not (self.summary or self.study.kind == "active"):
            return None
        return f"at {self.at_labels} labels" if self.at_labels else self.summary or SUMMARIES[0]

    @property
    def series_source(self) -> str:
        """The view `series`, in which only the selected methods decide `is_ranked`."""
        return f"series_among({literal(self.methods)})" if self.methods else "series"

    def series_condition(self) -> str:
        """A condition that picks the selected series, in any view that has their columns."""
        return "\n    and ".join(
            [
                f"study = {literal(self.study.name)}",
                *sql_in("criterion", self.learners),
                *sql_in("dataset", self.datasets),
                *sql_in("method", self.methods),
            ]
        )

    def where_clause(self) -> str:
        """A `where` clause that picks the selected series and statistics."""
        conditions = [self.series_condition(), *sql_in("statistic", self.statistics)]
        conditions += [f"(measure is null or {test})" for test in sql_in("measure", self.measures)]
        if self.epsilon is not None:
            conditions.append(f"epsilon = {literal(self.epsilon)}")
        return "where " + "\n    and ".join(conditions)

    def comparison_order(self) -> str:
        """Sort keys that put the comparisons in the order of the paper's Table 2."""
        fixed = self.study.methods if self.is_across_learners else self.study.criteria
        return (
            f"{sql_position('criterion', fixed)}, measure nulls first,\n"
            f"    {sql_position('statistic', list(STATISTICS))}, epsilon"
        )

    def method_order(self) -> str:
        """A sort key that puts the methods in the study's order."""
        return sql_position("method", self.rivals)

    def series_ids(self, connection: Connection) -> str:
        """The finished series as a constant list. A subquery would not narrow a macro's scans."""
        return f"{list(self.batch or self._finished_ids(connection))}::integer[]"

    def batches(self, connection: Connection) -> "list[Selection]":
        """The selection in parts, each of which can be computed in bounded memory."""
        found = batches(connection, self._finished_ids(connection))
        return [replace(self, batch=batch) for batch in found] or [self]

    def scores_sql(self, connection: Connection) -> str:
        """A query for the selected scores, with the columns of the view `scores`."""
        changes = [] if self.decimals is None else [f"round(score, {self.decimals}) as score"]
        if is_complete := self._completeness():
            changes.append(f"{is_complete} as is_ranked")
        replaced = f"select * replace ({', '.join(changes)})\n" if changes else ""
        sql = f"{replaced}from {self._scores_source(connection)}\n{self.where_clause()}"
        return statement("across_learners", scores=sql) if self.is_across_learners else sql

    def curves_sql(self, connection: Connection) -> str:
        """A query for the selected curves, with the columns of the view `curves`."""
        source = "curves" if self.is_cached else self._from_trees(connection, "curves")
        return f"from {source}\n{self.where_clause()}"

    def _scores_source(self, connection: Connection) -> str:
        scheme = literal(self.scheme or SCHEMES[0])
        if self.is_timing:
            return "timing_scores()"
        if self.summary:
            how = f"{literal(self.summary)}, at_labels := {literal(self.at_labels)}"
            return _apply_macro(f"summaries_of('computed', {how})", self.curves_sql(connection))
        if self.is_cached:
            return f"ensemble_scores({scheme})" if self.scheme else "scores"
        if self.study.kind in FOLD_KINDS:
            series = self.series_ids(connection)
            return f"fold_means_of({series}, {literal(self.statistics)}, {scheme})"
        return self._from_trees(connection, "scores")

    def _from_trees(self, connection: Connection, view: str) -> str:
        """A subquery that computes rows of the view `scores` or `curves` from the stored trees."""
        series, statistics = self.series_ids(connection), literal(self.statistics)
        call = f"class_{view}({series}, statistics := {statistics})"
        if self.measures:
            epsilons = stored_epsilons(self.study) if self.epsilon is None else [self.epsilon]
            call = (
                f"region_{view}({series}, {literal(epsilons)}, statistics := {statistics}, "
                f"measures := {literal(self.measures)})"
            )
        return _apply_macro(f"series_{view}('computed')", f"from {call}")

    def _completeness(self) -> str | None:
        """An expression for `is_ranked` that ignores what was not selected, if one is needed."""
        if self.is_learner_pair:
            return _LEARNERS_HAVE_EQUAL_RUNS
        if not self.methods:
            return None
        if self.study.kind == "scores":
            return "bool_and(score is not null) over (partition by dataset)"
        return (
            "(dataset, criterion, method) in (\n"
            f"    select (dataset, criterion, method) from {self.series_source}\n"
            f"    where study = {literal(self.study.name)} and is_ranked\n)"
        )

    def _finished_ids(self, connection: Connection) -> list[int]:
        query = f"select series_id from series where runs > 0 and {self.series_condition()}"
        return sorted(column(connection, query))


def _apply_macro(call: str, computed: str) -> str:
    """A subquery in which `call` reads the rows of a query under the name `computed`."""
    return f"(\n    with computed as ({computed})\n    from {call}\n)"
