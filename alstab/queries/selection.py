"""Checks a query's options, chooses its study, and writes the SQL that selects its scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from duckdb import DuckDBPyConnection

from alstab import checks, registry
from alstab.checks import as_list
from alstab.errors import AlstabError, listing, unknown_name
from alstab.queries import parameters
from alstab.queries.parameters import ACROSS, Names, ScoreFilter, SeriesFilter, check_epsilon
from alstab.registry import KINDS, MEASURES, SCORED_KINDS, STATISTICS
from alstab.storage import scores
from alstab.storage.sql import column, fill_table, literal, scalar, statement
from alstab.storage.studies import Study, all_studies, get_study, study_datasets

_LEAST_ALPHA = 1e-100

_LEARNERS_HAVE_EQUAL_RUNS = """count(distinct (runs, splits)) over (
    partition by dataset, method, statistic, measure, epsilon
) = 1"""

# The kinds of study whose runs are repeats, so that their trees can be compared.
KINDS_WITH_RUNS = ("active", "resample", "trees")


@dataclass(frozen=True)
class Selection:
    """The series and statistics that a query is about. Empty or None leaves a choice open."""

    connection: DuckDBPyConnection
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
    is_batched: bool = False  # writing its SQL first computes, batch by batch, what is not cached

    @property
    def all_rivals(self) -> Sequence[str]:
        """The study's methods, or its learners if those are ranked."""
        return self.study.criteria if self.is_across_learners else self.study.methods

    @property
    def rivals(self) -> Sequence[str]:
        """The values of the scores' column `method`, in the study's order."""
        named = self.learners if self.is_across_learners else self.methods
        return [name for name in self.all_rivals if not named or name in named]

    def is_only(self, statistic: str) -> bool:
        return list(self.statistics) == [statistic]

    @property
    def is_cached(self) -> bool:
        """Whether the warehouse stores these scores. Others are computed from trees or folds."""
        if self.statistics and self.statistics[0] not in registry.STABILITIES:
            return set(self.statistics) <= set(scores.stored_statistics(self.study))
        has_epsilon = self.epsilon in (None, *scores.stored_epsilons(self.study))
        return has_epsilon and set(self.measures) <= set(scores.stored_measures(self.study))

    @property
    def summary_name(self) -> str | None:
        """How a curve was reduced to a score, or None if the scores are not of curves."""
        if self.is_only("seconds") or not (self.summary or self.study.kind == "active"):
            return None
        return f"at {self.at_labels} labels" if self.at_labels else self.summary or "weighted"

    @property
    def series_source(self) -> str:
        """The view `series`, in which only the selected methods decide `is_ranked`."""
        return f"series_among({literal(self.methods)})" if self.methods else "series"

    def series_condition(self) -> str:
        """A condition that picks the selected series, in any view that has their columns."""
        named = and_in(criterion=self.learners, dataset=self.datasets, method=self.methods)
        return f"study = {literal(self.study.name)}{named}"

    def where_clause(self) -> str:
        """A `where` clause that picks the selected series and statistics."""
        sql = f"where {self.series_condition()}{and_in(statistic=self.statistics)}"
        if self.measures:
            sql += f"\n    and (measure is null or {sql_in('measure', self.measures)})"
        if self.epsilon is not None:
            sql += f"\n    and (epsilon is null or epsilon = {literal(self.epsilon)})"
        return sql

    def comparison_order(self) -> str:
        """Sort keys that put the comparisons in the order of the paper's Table 2."""
        fixed = self.study.methods if self.is_across_learners else self.study.criteria
        return (
            f"{sql_position('criterion', fixed)}, measure nulls first,\n"
            f"    {sql_position('statistic', list(STATISTICS))}, epsilon"
        )

    def method_order(self) -> str:
        return sql_position("method", self.rivals)

    def learner_order(self) -> str:
        return sql_position("criterion", self.study.criteria)

    def series_ids(self) -> str:
        """The finished series as a constant list. A subquery would not narrow a macro's scans."""
        return f"{list(self.batch or self._finished_ids())}::integer[]"

    def batches(self) -> "list[Selection]":
        """The selection in parts, each of which can be computed in bounded memory."""
        found = scores.batches(self.connection, self._finished_ids())
        return [replace(self, batch=batch) for batch in found] or [self]

    def scores_sql(self) -> str:
        """A query for the selected scores, with the columns of the view `scores`."""
        changes = [] if self.decimals is None else [f"round(score, {self.decimals}) as score"]
        if is_complete := self._completeness():
            changes.append(f"{is_complete} as is_ranked")
        replaced = f"select * replace ({', '.join(changes)})\n" if changes else ""
        sql = f"{replaced}from {self._scores_source()}\n{self.where_clause()}"
        return statement("across_learners", scores=sql) if self.is_across_learners else sql

    def curves_sql(self) -> str:
        """A query for the selected curves, with the columns of the view `curves`."""
        swapped = "select * replace (method as criterion, criterion as method)\n"
        return (swapped if self.is_across_learners else "") + self._stored_curves_sql()

    def _stored_curves_sql(self) -> str:
        if self.is_only("seconds"):
            raise AlstabError(
                "seconds is of a whole run, and has no curve. Use `alstab query scores`."
            )
        source = "curves" if self.is_cached else self._from_trees("curves")
        source = "overlap_curves()" if self.is_only("overlap") else source
        return f"from {source}\n{self.where_clause()}"

    def _scores_source(self) -> str:
        scheme = literal(self.scheme or parameters.SCHEMES[0])
        if self.is_only("seconds"):
            return "timing_scores()"
        if self.summary:
            how = f"{literal(self.summary)}, at_labels := {literal(self.at_labels)}"
            return _apply_macro(f"summaries_of('computed', {how})", self._stored_curves_sql())
        if self.is_only("overlap"):
            return "overlap_scores()"
        if self.is_cached:
            return f"ensemble_scores({scheme})" if self.scheme else "scores"
        if self.study.kind in scores.FOLD_KINDS:
            return f"fold_means_of({self.series_ids()}, {literal(self.statistics)}, {scheme})"
        return self._from_trees("scores")

    def _from_trees(self, view: str) -> str:
        """A subquery that computes rows of the view `scores` or `curves` from the stored trees."""
        if not self.is_batched:
            return _apply_macro(f"series_{view}('computed')", self._computed_sql(view))
        # Splits are pooled, and learners compared, only once all the batches are there.
        fill_table(self.connection, "computed", (one._computed_sql(view) for one in self.batches()))
        return f"series_{view}('computed')"

    def _computed_sql(self, view: str) -> str:
        series, statistics = self.series_ids(), literal(self.statistics or None)
        if not self.measures:
            return f"from class_{view}({series}, statistics := {statistics})"
        epsilons = scores.stored_epsilons(self.study) if self.epsilon is None else [self.epsilon]
        sql = (
            f"from region_{view}({series}, {literal(epsilons)}, statistics := {statistics}, "
            f"measures := {literal(self.measures)})"
        )
        rest = f"from cached_{view} where epsilon is null and series_id in {series}"
        return sql if self.statistics else f"{sql}\nunion all by name {rest}"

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

    def _finished_ids(self) -> list[int]:
        query = f"select series_id from series where runs > 0 and {self.series_condition()}"
        return sorted(column(self.connection, query))


def make_selection(
    connection: DuckDBPyConnection, wanted: SeriesFilter, kinds: Sequence[str] = SCORED_KINDS
) -> Selection:
    """Check a query's options, and choose the study that answers it, which is of one of `kinds`.

    Without a statistic it selects those of Table 2 and any that the study was started with.
    """
    options = ScoreFilter.of(wanted)
    choose_names("choice for --across", options.across, ACROSS)
    statistics = choose_names("statistic", options.statistic, STATISTICS)
    choose_names("measure", options.measure, MEASURES)
    epsilon = None if options.epsilon is None else check_epsilon(options.epsilon)
    if not statistics and (options.measure or epsilon is not None):
        statistics = list(registry.STABILITIES)
    if options.study is None:
        kinds = kinds_with(statistics, kinds)
        if set(statistics) & set(registry.of_families("probabilities")):
            kinds = sorted(kinds, key=lambda kind: kind != "cv")  # others seldom store them
    study = choose_study(connection, options.study, kinds, options.datasets)
    check_statistics(study, statistics)
    if options.across == "learners" and len(study.criteria) < 2:
        raise AlstabError(
            f"The study {study.name!r} has no two learners to rank. Leave out --across."
        )
    learners = [*as_list(options.criterion), *as_list(options.learner)]
    # Ranked learners are listed as methods, and an imported one was named by --method.
    methods = as_list(options.methods)
    learners += [name for name in methods if name in set(study.criteria) - set(study.methods)]
    methods = [name for name in methods if name in study.methods or name not in study.criteria]
    has_only_learners = len(study.methods) == 1 and len(set(learners or study.criteria)) > 1
    selection = Selection(
        connection,
        study,
        statistics,
        learners=choose_names("learner", learners, study.criteria),
        datasets=choose_datasets(connection, [study], options.datasets),
        methods=choose_names("method", methods, study.methods),
        is_across_learners=options.across == "learners" if options.across else has_only_learners,
    )
    return _with_aggregation(_with_measure(selection, options.measure, epsilon), options)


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
    candidates = [study for study in all_studies(connection).values() if study.kind in kinds]
    if wanted := set(as_list(datasets)):
        having = [one for one in candidates if wanted <= set(study_datasets(connection, [one]))]
        candidates = having or candidates
    usual = [study for study in candidates if study.name == kinds[0]]
    offered = usual or [study for study in candidates if KINDS[study.kind].is_offered] or candidates
    if len(offered) == 1:
        return offered[0]
    if candidates:
        names = listing(study.name for study in candidates)
        raise AlstabError(f"Say which study to use with --study. Choose from: {names}.")
    cure = f"`alstab run {kinds[0]}`" if kinds[0] != "active" else "`alstab run`"
    if "scores" in kinds:
        cure += ", or bring your own with `alstab import scores`"
    if kinds[0] == "ensembles":
        cure += ". To test two samplers over their datasets, use `alstab query compare`"
    raise AlstabError(f"No study in this warehouse can answer this query. Start one with {cure}.")


def choose_names(kind: str, wanted: Names, known: Iterable[str]) -> list[str]:
    """The wanted names as a list without repeats. One that is not `known` is refused."""
    names = list(dict.fromkeys(as_list(wanted)))
    choices = list(known)
    for name in names:
        if name not in choices:
            raise unknown_name(kind, str(name), choices)
    return names


def choose_datasets(
    connection: DuckDBPyConnection, studies: Sequence[Study], wanted: Names
) -> list[str]:
    """The wanted datasets as a list. One that none of the studies covers is refused."""
    names = as_list(wanted)
    return choose_names("dataset", names, study_datasets(connection, studies)) if names else []


def check_alpha(alpha: float) -> float:
    checks.number("--alpha", alpha, at_least=_LEAST_ALPHA, below=1)
    return float(alpha)


def sql_in(column: str, names: Iterable[str]) -> str:
    return f"{column} in ({', '.join(map(literal, names))})"


def and_in(**allowed: Sequence[str]) -> str:
    """More lines for a `where` clause, which limit each column to its names, if it has any."""
    return "".join(f"\n    and {sql_in(key, names)}" for key, names in allowed.items() if names)


def sql_position(column: str, order: Sequence[str]) -> str:
    """A sort key that puts `column` in the given order."""
    return f"list_position({literal(order)}::varchar[], {column})"


def kinds_with(statistics: Sequence[str], kinds: Sequence[str]) -> Sequence[str]:
    """Those of `kinds` whose studies have these statistics. If none has, all."""
    return [kind for kind in kinds if set(statistics) <= set(KINDS[kind].statistics)] or kinds


def check_statistics(study: Study, statistics: Sequence[str]) -> None:
    """Refuse statistics that a study of this kind does not have."""
    offered = KINDS[study.kind].statistics
    if set(statistics) <= set(offered):
        return
    cure = "Name one with --statistic."
    if statistics[0] in registry.STABILITIES:
        cure = "Name one with --statistic, and leave out --measure and --epsilon."
    elif study.kind == "scores":
        cure = "Leave out --statistic."
    elif STATISTICS[statistics[0]].family == "probabilities":
        cure = f"For {statistics[0]}, which needs probabilities, use `alstab run cv`."
    plural = "s" if len(offered) > 1 else ""
    raise AlstabError(
        f"The study {study.name!r} has only the statistic{plural} {listing(offered)}. {cure}"
    )


def _apply_macro(call: str, computed: str) -> str:
    """A subquery in which `call` reads the rows of a query under the name `computed`."""
    return f"(\n    with computed as ({computed})\n    from {call}\n)"


def _with_measure(selection: Selection, measure: str | None, epsilon: float | None) -> Selection:
    study, statistics = selection.study, selection.statistics
    if statistics and statistics[0] not in registry.STABILITIES:
        if measure or epsilon is not None:
            return replace(selection, notes=["--measure and --epsilon apply only to stability."])
        return selection
    if measure and measure not in registry.REGION_MEASURES:
        notes = [] if epsilon is None else ["--epsilon applies only to the measures of regions."]
        return replace(selection, measures=[measure], notes=notes)
    if not KINDS[study.kind].stores_trees:
        return selection
    # The paper's Table 2 has all its epsilons.
    if epsilon is None and (len(statistics) == 1 or study.kind != "active"):
        epsilon = KINDS[study.kind].epsilon
    measures = [measure or _default_measure(selection)]
    if not statistics:
        measures += ["agreement", *(study.settings.get("measures") or ())]
    return replace(selection, measures=measures, epsilon=epsilon)


def _default_measure(selection: Selection) -> str:
    """The paper's measure in an active study. Elsewhere, one that a single leaf cannot win."""
    study = selection.study
    unlabelled = "select 1 from stored_splits where bit_count(is_labelled) = 0 and study_id ="
    if study.kind == "active" or scalar(selection.connection, f"{unlabelled} {study.study_id}"):
        return "region"
    return "balanced-region"


def _with_aggregation(selection: Selection, options: ScoreFilter) -> Selection:
    study, summary, at_labels = selection.study, options.summary, options.at_labels
    choose_names("scheme", options.scheme, parameters.SCHEMES)
    choose_names("summary", summary, parameters.SUMMARIES)
    if options.scheme and study.kind not in scores.FOLD_KINDS:
        raise AlstabError(
            f"--scheme is for ensemble and cv studies, and {study.name!r} is neither."
        )
    if at_labels is not None:
        checks.whole("--at-labels", at_labels, 1)
    if (summary and at_labels) or ((summary or at_labels) and not KINDS[study.kind].stores_trees):
        raise AlstabError(
            "Pass one of --summary and --at-labels, and only for a study that has curves."
        )
    if options.decimals is not None:
        checks.whole("--round", options.decimals, 0, 15)
        selection = replace(selection, decimals=int(options.decimals))
    if at_labels:
        return replace(selection, summary="at", at_labels=int(at_labels))
    summary = None if summary == "weighted" else summary
    return replace(selection, scheme=options.scheme, summary=summary)
