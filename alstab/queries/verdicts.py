"""`query verdicts` and `query rejections`: tests on the folds of one dataset."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from duckdb import DuckDBPyConnection

from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.queries import labels, parameters, selection
from alstab.queries.coverage import empty_cells, no_probability_notes, with_steps
from alstab.queries.parameters import DEFAULT_ENSEMBLE, FoldTest
from alstab.queries.selection import Selection, and_in, choose_names, sql_in, sql_position
from alstab.registry import KINDS, STATISTICS
from alstab.storage.scores import FOLD_KINDS
from alstab.storage.sql import Record, Rows, column, literal, select
from alstab.storage.studies import Study, all_studies, study_datasets
from alstab.tables import Table, distinct, group_by, number, pivot, text

# These keep their Type I error. The plain paired t test, named for its number of folds, does not.
_SOUND_TESTS = ("5x2cv-t", "5x2cv-f", "nadeau-bengio")
_TEST_ORDER = f"{sql_position('test', _SOUND_TESTS)} nulls last, test"

_POSTER_TESTS = ["5x2cv-t", "10-fold-t"]
_SIGNS = {"win": "+", "loss": "-", "none": " "}
_MOST_IN_DETAIL = 30
_GAIN = number("gain", "difference", labels.gain_text)


def verdicts(
    connection: DuckDBPyConnection, *, rope: parameters.Rope = None, test: FoldTest
) -> Rows:
    """Test methods against a baseline on each dataset's folds.

    alstab query verdicts --alpha 0.01 --correction holm

    Without a statistic it tests error. Without a study, each dataset comes from the ensemble
    study with the most trees, or else from the cv study. Only an ensemble study shows the plain
    t test on the folds unless you ask for it, since it finds differences that are not there.
    """
    alpha = selection.check_alpha(test.alpha)
    choose_names("correction", test.correction, parameters.CORRECTIONS)
    choose_names("statistic", test.statistic, STATISTICS)
    studies = _choose_fold_studies(connection, test)
    statistic = test.statistic or KINDS[studies[0].kind].statistics[0]
    selection.check_statistics(studies[0], [statistic])
    if statistic == "seconds":
        raise AlstabError("These tests are for predictions. For seconds, use `alstab query ranks`.")
    methods = list(dict.fromkeys(method for each in studies for method in each.methods))
    baseline = _choose_baseline(studies[0], methods, test.baseline)
    datasets = selection.choose_datasets(connection, studies, test.datasets)
    chosen, notes = fold_tests_query(connection, studies, baseline, datasets, statistic)
    # An ensemble study is about the difference between the tests, so it shows them all.
    shown: Sequence[str] = () if studies[0].kind == "ensembles" else _SOUND_TESTS
    if as_list(test.tests):
        known = column(connection, f"select distinct test from ({chosen}) order by {_TEST_ORDER}")
        shown = choose_names("test", test.tests, known)
    chosen += and_in(test=shown)
    steps, probabilities = {"chosen": chosen}, ""
    if rope is not None:
        within = literal(parameters.check_rope(rope))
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
    return replace(rows, notes=notes)


def rejections(connection: DuckDBPyConnection, test: parameters.StudyTest) -> Rows:
    """Show each test's measured Type I error and power.

    alstab query rejections --alpha 0.01
    """
    alpha = selection.check_alpha(test.alpha)
    chosen = selection.choose_study(connection, test.study, ["null"])
    call = f"rejections_of({literal(chosen.name)}, {literal(alpha)})"
    rows = select(connection, f"from {call}\norder by advantage, {_TEST_ORDER}")
    done = max((row["trials"] for row in rows.records), default=0)
    if done < chosen.runs:
        rows.notes.append(f"Only {done:,} of the {chosen.runs:,} planned trials have finished.")
    return rows


def ensemble_studies(connection: DuckDBPyConnection) -> list[Study]:
    """The ensemble studies, those with the most trees first."""
    studies = [study for study in all_studies(connection).values() if study.kind == "ensembles"]
    return sorted(studies, key=lambda study: -study.settings.get("trees", 0))


def imported_fold_studies(connection: DuckDBPyConnection) -> list[str]:
    """The names of the imported tables that hold cross-validation folds."""
    sql = "select distinct study from imported_cells() where scheme is not null"
    return column(connection, sql)


def fold_tests_query(
    connection: DuckDBPyConnection,
    studies: Sequence[Study],
    baseline: str,
    datasets: Sequence[str],
    statistic: str = "error",
) -> tuple[str, list[str]]:
    """SQL for the tests of every method against `baseline`, and notes on those that it leaves out.

    Each dataset comes from the first of `studies` that has finished it, or else that has it. The
    SQL ends in its `where` clause, so that a caller can add conditions with `and`.
    """
    names = [study.name for study in studies]
    scope = sql_in("study", names) + and_in(dataset=datasets)
    pairs = f"where baseline = {literal(baseline)}\n    and {scope}"
    if studies[0].kind == "scores":
        return f"from fold_tests\n{pairs}", _imported_fold_notes(connection, scope)
    folds, is_metric = "fold_statistics", f"where metric = {literal(statistic)}"
    if statistic != "error" and any(study.kind != "cv" for study in studies):
        ids = column(connection, f"select series_id from series where {scope} order by all")
        folds = f"fold_statistics_of({ids}::integer[], {literal([statistic])})"
    steps = {
        "named": f"select *, statistic as metric from {folds}\n{is_metric}",
        "differences": f"from differences_of('named')\n{pairs}",
    }
    sql = with_steps(steps, f"from fold_tests_of('differences')\n{is_metric}")
    notes = no_probability_notes(Selection(connection, studies[0], [statistic]))
    undefined = "select distinct dataset from differences where difference is null"
    if statistic != "error" and (lacking := column(connection, with_steps(steps, undefined))):
        notes.append(
            f"Some folds lack the rows that {statistic} needs, so the tests on them are left out "
            f"for {listing(sorted(lacking))}."
        )
    by_time = f"from series join datasets using (dataset) where {scope} and time_column is not null"
    if timed := column(connection, f"select distinct dataset {by_time} order by dataset"):
        notes.append(
            f"No test on {listing(timed)}: folds by --time learn from more rows each, and these "
            "tests assume training sets of one size. `alstab query scores` has the figures."
        )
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
                conditions.append(f"study = {literal(study.name)} and {sql_in('dataset', own)}")
                notes.append(
                    f"From the study {study.name!r}, with {study.settings['trees']:,} trees: "
                    f"{listing(own)}."
                )
        sql += "\n    and (" + "\n        or ".join(conditions) + ")"
    return sql, notes


def verdict_tables(records: list[Record]) -> Iterator[Table]:
    """The grid of signs, the sizes of the differences, and each test's counts."""
    groups = group_by(records, "criterion", "split")
    for group in groups:
        first = group[0]
        subject = f"{first['baseline']} on {labels.metric_name(first['metric'])}"
        if len(groups) > 1:
            subject += f" ({first['criterion']}, split {first['split']})"
        yield _sign_grid(group, subject)
        yield (_test_table if len(group) <= _MOST_IN_DETAIL else _gain_grid)(group, subject)
        if "rope" in first:
            yield _probability_table(group, subject)
        yield _count_grid(group, subject)


def rejection_tables(records: list[Record]) -> Iterator[Table]:
    """One grid, with a row for each advantage and a column for each test."""

    def rate(row: Record) -> str:
        return "{rate:.3f} ({rate_low:.3f}-{rate_high:.3f})".format_map(row).replace("0.", ".")

    first = records[0]
    legend = (
        "With no advantage the two learners are equally good, so the rate is the Type I error. "
        "With one it is the power. In brackets: Wilson's 95% interval."
    )
    yield pivot(
        records,
        [number("advantage", format="g")],
        text("test", rate),
        f"Rejection rates at {labels.alpha_text(first['alpha'])} in {first['trials']:,} trials "
        f"({labels.scope_name(first)})",
        [legend],
        label=labels.table_label("rejections", first),
    )


def _choose_fold_studies(connection: DuckDBPyConnection, test: FoldTest) -> list[Study]:
    """The study that is named. Otherwise the ensemble studies, a cv study, or an imported one."""
    name = test.study
    kinds: Sequence[str] = [*FOLD_KINDS, "scores"]
    with_folds = imported_fold_studies(connection)
    if name is None:
        kinds = selection.kinds_with(as_list(test.statistic), kinds)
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
    study = selection.choose_study(connection, name, kinds, test.datasets)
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


def _imported_fold_notes(connection: DuckDBPyConnection, scope: str) -> list[str]:
    notes = []
    if cells := empty_cells(connection, scope):
        notes.append(
            f"There is no score for {listing(cells)}. The tests that need it are left out."
        )
    no_scheme = f"from imported_cells() where scheme is null and {scope}"
    if irregular := column(connection, f"select distinct dataset {no_scheme} order by dataset"):
        notes.append(
            "Left out, as every repetition must have the same two or more folds: "
            f"{listing(irregular)}."
        )
    return notes


def _sign_grid(records: list[Record], subject: str) -> Table:
    first, tests = records[0], distinct(records, "test")
    shown = _POSTER_TESTS if tests == [*_SOUND_TESTS, "10-fold-t"] else tests
    pairs, cells = group_by(records, "dataset", "method"), []
    for rows in pairs:
        signs = {r["test"]: "?" if r["statistic"] is None else _SIGNS[r["verdict"]] for r in rows}
        cells.append(rows[0] | {"signs": "/".join(signs.get(test, ".") for test in shown)})
    level = labels.alpha_text(first["alpha"])
    if first["correction"] != "none":
        level += f", with {first['correction'].capitalize()}'s correction over each test's results"
    legend = f"Significantly better (+) or worse (-) than {first['baseline']} at {level}."
    if len(shown) > 1:
        legend += " Each side of / is one test, and is blank if it finds no difference."
    if any(row["statistic"] is None for row in records):
        legend += " An undefined statistic is marked ?."
    if any({*shown} - {*distinct(rows, "test")} for rows in pairs):
        legend += " A dot marks a test that could not be made."
    title = f"Against {subject}, by {' / '.join(shown)}"
    return pivot(cells, [text("dataset")], text("method", "signs"), title, [legend], missing="n/a")


def _gain_grid(records: list[Record], subject: str) -> Table:
    test, rows = records[0]["test"], group_by(records, "test")[0]
    gains = number("method", "difference", labels.gain_text, lambda row: row["verdict"] != "none")
    legend = [f"Over the folds of {test}. Positive is better, and bold is significant."]
    return pivot(rows, [text("dataset")], gains, f"Mean gain over {subject}", legend, missing="n/a")


def _test_table(records: list[Record], subject: str) -> Table:
    def statistic(row: Record) -> str:
        return "undefined" if row["statistic"] is None else f"{row['statistic']:.3f}"

    p = "p" if records[0]["correction"] == "none" else "adjusted p"
    columns = [
        *map(text, ("dataset", "method", "test")),
        _GAIN,
        number("statistic", statistic),
        number(p, "adjusted_p_value", labels.p_text),
        text("verdict"),
    ]
    legend = ["The gain is the mean over the folds. Positive is better."]
    return Table.of(columns, records, f"The tests against {subject}", legend)


def _probability_table(records: list[Record], subject: str) -> Table:
    headings = {"p_better": "better", "p_equal": "practically equal", "p_worse": "worse"}
    columns = [text("dataset"), text("method"), text("folds of", "test"), _GAIN]
    columns += [number(heading, key, ".3f") for key, heading in headings.items()]
    # Tests on the same folds share their probabilities, so the first stands for them all.
    firsts = [rows[0] for rows in group_by(records, "dataset", "method")]
    legend = [f"Differences within {records[0]['rope']:g} count as none (Bayesian correlated t)."]
    return Table.of(columns, firsts, f"Probabilities against {subject}", legend)


def _count_grid(records: list[Record], subject: str) -> Table:
    return pivot(
        records,
        [text("method")],
        number("test", "+{method_wins} -{method_losses}".format_map),
        f"Significant wins and losses against {subject}",
        footer=number("significant", labels.significant_count, bold_if=lambda _: True),
        missing="n/a",
    )
