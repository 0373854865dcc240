"""Checks a query's options, chooses its study, and writes the SQL that selects its scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from alstab import checks
from alstab.checks import as_list
from alstab.errors import AlstabError, listing, unknown_name
from alstab.queries.parameters import (
    ACROSS,
    DEFAULT_AGGREGATION,
    DEFAULT_METRIC,
    SCHEMES,
    SUMMARIES,
    Aggregation,
    Metric,
    Names,
    SeriesFilter,
    check_epsilon,
)
from alstab.registry import (
    KINDS,
    MEASURES,
    REGION_MEASURES,
    SCORED_KINDS,
    STABILITIES,
    STATISTICS,
    of_families,
)
from alstab.storage.scores import (
    FOLD_KINDS,
    batches,
    stored_epsilons,
    stored_measures,
    stored_statistics,
)
from alstab.storage.sql import column, literal, statement
from alstab.storage.studies import Study, all_studies, get_study, study_datasets

_LEAST_ALPHA = 1e-100


def choose_study(
    connection: DuckDBPyConnection, name: str | None, kinds: Sequence[str], datasets: Names = None
) -> Study:
    """The study called `name`, which must be of one of `kinds`.

    Without a name it is the study named after the first kind, or else the only candidate. Studies
    that have all the `datasets` are preferred.
    """
    if name is not None:
        study = get_study(connection, name)
        if study.kind not in kinds:
            raise AlstabError(
                f"The study {name!r} is of kind {study.kind}, and this query needs one of kind "
                f"{' or '.join(kinds)}. `alstab status` lists the studies."
            )
        return study
    candidates = {
        key: study for key, study in all_studies(connection).items() if study.kind in kinds
    }
    if wanted := set(checks.as_list(datasets)):
        having = {
            key: study
            for key, study in candidates.items()
            if wanted <= set(study_datasets(connection, [study]))
        }
        candidates = having or candidates
    offered = [study for study in candidates.values() if KINDS[study.kind].is_offered]
    if kinds[0] in candidates:
        return candidates[kinds[0]]
    if len(offered) == 1:
        return offered[0]
    if candidates:
        raise AlstabError(
            f"Say which study to use with --study. Choose from: {listing(candidates)}."
        )
    cure = f"`alstab run {kinds[0]}`" if kinds[0] != "active" else "`alstab run`"
    if "scores" in kinds:
        cure += ", or bring your own with `alstab import scores`"
    raise AlstabError(f"No study in this warehouse can answer this query. Start one with {cure}.")


def choose_names(kind: str, wanted: Names, known: Iterable[str]) -> list[str]:
    """The wanted names as a list without repeats. One that is not `known` is refused."""
    names = list(dict.fromkeys(checks.as_list(wanted)))
    choices = list(known)
    for name in names:
        if name not in choices:
            raise unknown_name(kind, str(name), choices)
    return names


def choose_datasets(
    connection: DuckDBPyConnection, studies: Sequence[Study], wanted: Names
) -> list[str]:
    """The wanted datasets as a list. One that none of the studies covers is refused."""
    names = checks.as_list(wanted)
    return choose_names("dataset", names, study_datasets(connection, studies)) if names else []


def check_alpha(alpha: float) -> float:
    checks.number("--alpha", alpha, at_least=_LEAST_ALPHA, below=1)
    return float(alpha)


def check_rope(rope: float) -> float:
    checks.number("--rope, a difference of scores,", rope, at_least=0)
    return abs(float(rope))


def sql_in(column: str, names: Sequence[str]) -> list[str]:
    """A list of the one condition that `column` is among `names`, or of none if they are empty."""
    return [f"{column} in ({', '.join(map(literal, names))})"] if names else []


def sql_position(column: str, order: Sequence[str]) -> str:
    """A sort key that puts `column` in the given order."""
    return f"list_position({literal(order)}::varchar[], {column})"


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

    def series_ids(self, connection: DuckDBPyConnection) -> str:
        """The finished series as a constant list. A subquery would not narrow a macro's scans."""
        return f"{list(self.batch or self._finished_ids(connection))}::integer[]"

    def batches(self, connection: DuckDBPyConnection) -> "list[Selection]":
        """The selection in parts, each of which can be computed in bounded memory."""
        found = batches(connection, self._finished_ids(connection))
        return [replace(self, batch=batch) for batch in found] or [self]

    def scores_sql(self, connection: DuckDBPyConnection) -> str:
        """A query for the selected scores, with the columns of the view `scores`."""
        changes = [] if self.decimals is None else [f"round(score, {self.decimals}) as score"]
        if is_complete := self._completeness():
            changes.append(f"{is_complete} as is_ranked")
        replaced = f"select * replace ({', '.join(changes)})\n" if changes else ""
        sql = f"{replaced}from {self._scores_source(connection)}\n{self.where_clause()}"
        return statement("across_learners", scores=sql) if self.is_across_learners else sql

    def curves_sql(self, connection: DuckDBPyConnection) -> str:
        """A query for the selected curves, with the columns of the view `curves`."""
        source = "curves" if self.is_cached else self._from_trees(connection, "curves")
        return f"from {source}\n{self.where_clause()}"

    def _scores_source(self, connection: DuckDBPyConnection) -> str:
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

    def _from_trees(self, connection: DuckDBPyConnection, view: str) -> str:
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

    def _finished_ids(self, connection: DuckDBPyConnection) -> list[int]:
        query = f"select series_id from series where runs > 0 and {self.series_condition()}"
        return sorted(column(connection, query))


def _apply_macro(call: str, computed: str) -> str:
    """A subquery in which `call` reads the rows of a query under the name `computed`."""
    return f"(\n    with computed as ({computed})\n    from {call}\n)"


def make_selection(
    connection: DuckDBPyConnection,
    series: SeriesFilter,
    metric: Metric = DEFAULT_METRIC,
    aggregation: Aggregation = DEFAULT_AGGREGATION,
    across: str = ACROSS[0],
    *,
    kinds: Sequence[str] = SCORED_KINDS,
) -> Selection:
    """Check a query's options, and choose the study that answers it, which is of one of `kinds`.

    Without a statistic it selects those of Table 2 and any that the study was started with.
    """
    choose_names("choice for --across", across, ACROSS)
    statistics = choose_names("statistic", metric.statistic, STATISTICS)
    choose_names("measure", metric.measure, MEASURES)
    epsilon = None if metric.epsilon is None else check_epsilon(metric.epsilon)
    if not statistics and (metric.measure or epsilon is not None):
        statistics = list(STABILITIES)
    if series.study is None:
        kinds = _kinds_with(statistics, kinds)
    study = choose_study(connection, series.study, kinds, series.datasets)
    check_statistics(study, statistics)
    if across == "learners" and len(study.criteria) < 2:
        raise AlstabError(
            f"The study {study.name!r} has no two learners to rank. Leave out --across."
        )
    learners = [*as_list(series.criterion), *as_list(series.learner)]
    selection = Selection(
        study,
        statistics,
        learners=choose_names("learner", learners, study.criteria),
        datasets=choose_datasets(connection, [study], series.datasets),
        methods=choose_names("method", series.methods, study.methods),
        is_across_learners=across == "learners",
    )
    return _with_aggregation(_with_measure(selection, metric.measure, epsilon), aggregation)


def check_statistics(study: Study, statistics: Sequence[str]) -> None:
    """Refuse statistics that a study of this kind does not have."""
    offered = KINDS[study.kind].statistics
    if set(statistics) <= set(offered):
        return
    cure = "Name one with --statistic."
    if statistics[0] in STABILITIES:
        cure = "Name one with --statistic, and leave out --measure and --epsilon."
    elif study.kind == "scores":
        cure = "Leave out --statistic."
    elif STATISTICS[statistics[0]].family == "probabilities":
        cure = f"For {statistics[0]}, which needs probabilities, use `alstab run cv`."
    plural = "s" if len(offered) > 1 else ""
    raise AlstabError(
        f"The study {study.name!r} has only the statistic{plural} {listing(offered)}. {cure}"
    )


def _kinds_with(statistics: Sequence[str], kinds: Sequence[str]) -> Sequence[str]:
    """The kinds of study that have these statistics, the likeliest first. If none has, all."""
    able = [kind for kind in kinds if set(statistics) <= set(KINDS[kind].statistics)]
    if set(statistics) & set(of_families("probabilities")):
        able.sort(key=lambda kind: kind != "cv")  # other studies seldom store probabilities
    return able or kinds


def _with_measure(selection: Selection, measure: str | None, epsilon: float | None) -> Selection:
    if not selection.statistics:
        listed = selection.study.settings.get("measures") or ()
        return replace(selection, measures=["agreement", "region", *listed])
    if selection.statistics[0] not in STABILITIES:
        if measure or epsilon is not None:
            return replace(selection, notes=["--measure and --epsilon apply only to stability."])
        return selection
    selection = replace(selection, measures=[measure or "region"])
    if selection.measures[0] not in REGION_MEASURES:
        if epsilon is not None:
            return replace(selection, notes=["--epsilon applies only to the measures of regions."])
        return selection
    if epsilon is None and len(selection.statistics) == 1:
        epsilon = 0.0
    return replace(selection, epsilon=epsilon)


def _with_aggregation(selection: Selection, aggregation: Aggregation) -> Selection:
    study, summary, at_labels = selection.study, aggregation.summary, aggregation.at_labels
    choose_names("scheme", aggregation.scheme, SCHEMES)
    choose_names("summary", summary, SUMMARIES)
    if aggregation.scheme and study.kind not in FOLD_KINDS:
        raise AlstabError(
            f"--scheme is for ensemble and cv studies, and {study.name!r} is neither."
        )
    if at_labels is not None:
        checks.whole("--at-labels", at_labels, 1)
    if (summary and at_labels) or ((summary or at_labels) and not KINDS[study.kind].stores_trees):
        raise AlstabError(
            "Pass one of --summary and --at-labels, and only for a study that has curves."
        )
    if aggregation.decimals is not None:
        checks.whole("--round", aggregation.decimals, 0, 15)
        selection = replace(selection, decimals=int(aggregation.decimals))
    if at_labels:
        return replace(selection, summary="at", at_labels=int(at_labels))
    summary = None if summary == SUMMARIES[0] else summary
    return replace(selection, scheme=aggregation.scheme, summary=summary)
