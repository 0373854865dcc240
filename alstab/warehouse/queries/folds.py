"""Tests on the folds of one dataset: their verdicts, and how often they reject."""

from collections.abc import Sequence
from typing import NamedTuple

from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.kinds import KINDS
from alstab.metrics import STATISTICS
from alstab.warehouse.queries.arguments import (
    check_alpha,
    check_rope,
    choose_datasets,
    choose_names,
    choose_study,
    sql_in,
    sql_position,
)
from alstab.warehouse.queries.choosing import check_statistics
from alstab.warehouse.queries.coverage import empty_cells, no_probability_notes
from alstab.warehouse.queries.options import (
    CORRECTIONS,
    DEFAULT_ALPHA,
    DEFAULT_ENSEMBLE,
    Alpha,
    FoldTest,
    Rope,
    StudyName,
)
from alstab.warehouse.queries.selection import Selection
from alstab.warehouse.queries.steps import with_steps
from alstab.warehouse.rows import Connection, Rows, column, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.scoring import FOLD_KINDS
from alstab.warehouse.storing.studies import Study, all_studies, study_datasets

# These keep their Type I error. The plain paired t test, named for its number of folds, does not.
_SOUND_TESTS = ("5x2cv-t", "5x2cv-f", "nadeau-bengio")
_TEST_ORDER = f"{sql_position('test', _SOUND_TESTS)} nulls last, test"


class FoldTestsQuery(NamedTuple):
    """SQL for rows like the view `fold_tests`, and notes on the tests that it leaves out.

    The SQL ends in its `where` clause, so that a caller can add conditions with `and`.
    """

    sql: str
    notes: list[str]


def verdicts(connection: Connection, *, rope: Rope = None, test: FoldTest) -> Rows:
    """Test methods against a baseline on each dataset's folds.

    alstab query verdicts --alpha 0.01 --correction holm

    Without a statistic it tests error. Without a study, each dataset comes from the ensemble
    study with the most trees, or else from the cv study. Only an ensemble study shows the plain
    t test on the folds unless you ask for it, since it finds differences that are not there.
    """
    alpha = check_alpha(test.alpha)
    choose_names("correction", test.correction, CORRECTIONS)
    choose_names("statistic", test.statistic, STATISTICS)
    studies = _choose_fold_studies(connection, test)
    statistic = test.statistic or KINDS[studies[0].kind].statistics[0]
    check_statistics(studies[0], [statistic])
    if statistic == "seconds":
        raise AlstabError("These tests are for predictions. For seconds, use `alstab query ranks`.")
    methods = list(dict.fromkeys(method for each in studies for method in each.methods))
    baseline = _choose_baseline(studies[0], methods, test.baseline)
    datasets = choose_datasets(connection, studies, test.datasets)
    chosen, notes = fold_tests_query(connection, studies, baseline, datasets, statistic)
    # An ensemble study is about the difference between the tests, so it shows them all.
    shown: Sequence[str] = () if studies[0].kind == "ensembles" else _SOUND_TESTS
    if as_list(test.tests):
        known = column(connection, f"select distinct test from ({chosen}) order by {_TEST_ORDER}")
        shown = choose_names("test", test.tests, known)
    chosen = "\n    and ".join([chosen, *sql_in("test", shown)])
    steps, probabilities = {"chosen": chosen}, ""
    if rope is not None:
        within = literal(check_rope(rope))
        steps = {"tested": chosen, "chosen": f"from fold_rope_of('tested', {within})"}
        probabilities = ",\n    p_better, p_equal, p_worse, rope"
    steps["judged"] = f"from verdicts_of('chosen', {literal(alpha)}, {literal(test.correction)})"
    metric = literal(studies[0].settings.get("metric", statistic))
    final = (
        "select\n    study, dataset, method, baseline, test, difference, statistic, p_value,\n"
        f"    adjusted_p_value, alpha, correction, verdict, {metric} as metric, criterion, split,\n"
        f"    method_wins, method_losses, test_significant, test_results{probabilities}\n"
        "from counted_verdicts('judged')\n"
        f"order by dataset, criterion, split, {sql_position('method', methods)},\n    {_TEST_ORDER}"
    )
    rows = select(connection, with_steps(steps, final))
    if undefined := [row for row in rows.records if row["statistic"] is None]:
        cases = (f"{row['test']} for {row['method']} on {row['dataset']}" for row in undefined)
        notes.append(
            f"The statistic is undefined where the differences do not vary: {listing(cases)}."
        )
    if not rows.records:
        notes.append(f"No dataset can be tested on {statistic} for {baseline} and another method.")
    rows.notes = notes
    return rows


def rejections(
    connection: Connection, *, alpha: Alpha = DEFAULT_ALPHA, study: StudyName = None
) -> Rows:
    """Show each test's measured Type I error and power.

    alstab query rejections --alpha 0.01
    """
    alpha = check_alpha(alpha)
    chosen = choose_study(connection, study, ["null"])
    rows = select(
        connection,
        f"from rejections_of({literal(chosen.name)}, {literal(alpha)})\n"
        f"order by advantage, {_TEST_ORDER}",
    )
    done = max((row["trials"] for row in rows.records), default=0)
    if done < chosen.runs:
        rows.notes.append(f"Only {done:,} of the {chosen.runs:,} planned trials have finished.")
    return rows


def ensemble_studies(connection: Connection) -> list[Study]:
    """The ensemble studies, those with the most trees first."""
    studies = [study for study in all_studies(connection).values() if study.kind == "ensembles"]
    return sorted(studies, key=lambda study: -study.settings.get("trees", 0))


def imported_fold_studies(connection: Connection) -> list[str]:
    """The names of the imported tables that hold cross-validation folds."""
    return column(
        connection, "select distinct study from imported_cells() where scheme is not null"
    )


def fold_tests_query(
    connection: Connection,
    studies: Sequence[Study],
    baseline: str,
    datasets: Sequence[str],
    statistic: str = "error",
) -> FoldTestsQuery:
    """The tests of every method against `baseline`.

    Each dataset comes from the first of `studies` that has finished it, or else that has it.
    """
    names = [study.name for study in studies]
    scope = "\n    and ".join([*sql_in("study", names), *sql_in("dataset", datasets)])
    pairs = f"where baseline = {literal(baseline)}\n    and {scope}"
    if studies[0].kind == "scores":
        return FoldTestsQuery(f"from fold_tests\n{pairs}", _imported_fold_notes(connection, scope))
    folds, is_metric = "fold_statistics", f"where metric = {literal(statistic)}"
    if statistic != "error" and any(study.kind != "cv" for study in studies):
        ids = column(connection, f"select series_id from series where {scope} order by all")
        folds = f"fold_statistics_of({ids}::integer[], {literal([statistic])})"
    steps = {
        "named": f"select *, statistic as metric from {folds}\n{is_metric}",
        "differences": f"from differences_of('named')\n{pairs}",
    }
    sql = with_steps(steps, f"from fold_tests_of('differences')\n{is_metric}")
    notes = no_probability_notes(connection, Selection(studies[0], [statistic]))
    undefined = "select distinct dataset from differences where difference is null"
    if statistic != "error" and (lacking := column(connection, with_steps(steps, undefined))):
        notes.append(
            f"Some folds lack the rows that {statistic} needs, so the tests on them are left out "
            f"for {listing(sorted(lacking))}."
        )
    notes += _time_series_notes(connection, scope)
    sources = select(
        connection,
        "select distinct on (dataset) dataset, study, bool_and(is_ranked) as is_complete"
        f" from series where {scope} group by dataset, study"
        f" order by dataset, is_complete desc, {sql_position('study', names)}",
    ).records
    if unfinished := [row["dataset"] for row in sources if not row["is_complete"]]:
        notes.append(f"Some methods have not finished on {listing(unfinished)}.")
    if len(studies) > 1 and sources:
        conditions = []
        for study in studies:
            if own := [row["dataset"] for row in sources if row["study"] == study.name]:
                conditions.append(f"study = {literal(study.name)} and {sql_in('dataset', own)[0]}")
                notes.append(
                    f"From the study {study.name!r}, with {study.settings['trees']:,} trees: "
                    f"{listing(own)}."
                )
        sql += "\n    and (" + "\n        or ".join(conditions) + ")"
    return FoldTestsQuery(sql, notes)


def _choose_fold_studies(connection: Connection, test: FoldTest) -> list[Study]:
    """The study that is named. Otherwise the ensemble studies, a cv study, or an imported one."""
    name, kinds = test.study, [*FOLD_KINDS, "scores"]
    with_folds = imported_fold_studies(connection)
    if name is None:
        able = [kind for kind in kinds if test.statistic in (None, *KINDS[kind].statistics)]
        kinds = able or kinds
        stored = {study.kind for study in all_studies(connection).values()}
        if "ensembles" in stored.intersection(kinds):
            studies = ensemble_studies(connection)
            wanted = set(as_list(test.datasets))
            if "cv" not in stored or wanted <= set(study_datasets(connection, studies)):
                return studies
        if "cv" in stored.intersection(kinds):
            kinds = ["cv"]
        elif len(with_folds) == 1:
            name = with_folds[0]
    study = choose_study(connection, name, kinds, test.datasets)
    if study.kind == "scores" and study.name not in with_folds:
        raise AlstabError(
            f"The study {study.name!r} holds no cross-validation folds, which these tests need. "
            "Import a table with the columns repetition and fold, or use `alstab query compare`."
        )
    return [study]


def _choose_baseline(study: Study, methods: Sequence[str], named: str | None) -> str:
    if named is not None:
        return choose_names("method", named, methods)[0]
    if DEFAULT_ENSEMBLE in methods:
        return DEFAULT_ENSEMBLE
    if study.kind == "cv":
        # Not the best-ranked: a baseline that is picked by its results would bias the tests.
        return methods[0]
    raise AlstabError(
        f"Name the method to compare with, by --baseline. Choose from: {listing(methods)}."
    )


def _time_series_notes(connection: Connection, scope: str) -> list[str]:
    datasets = column(
        connection,
        f"select distinct dataset from series join datasets using (dataset) where {scope}"
        " and time_column is not null order by dataset",
    )
    note = (
        f"No test on {listing(datasets)}: folds by --time learn from more rows each, and these "
        "tests assume training sets of one size. `alstab query scores` has the figures."
    )
    return [note] if datasets else []


def _imported_fold_notes(connection: Connection, scope: str) -> list[str]:
    notes = []
    if cells := empty_cells(connection, scope):
        notes.append(
            f"There is no score for {listing(cells)}. The tests that need it are left out."
        )
    if irregular := column(
        connection,
        "select distinct dataset from imported_cells()"
        f" where scheme is null and {scope} order by dataset",
    ):
        notes.append(
            "Left out, as every repetition must have the same two or more folds: "
            f"{listing(irregular)}."
        )
    return notes
