"""Tests on the folds of one dataset: their verdicts, and how often they reject."""

from collections.abc import Sequence
from typing import Unpack

from alstab.checks import as_list
from alstab.errors import AlstabError, listing
from alstab.flags import spelled_out
from alstab.kinds import KINDS
from alstab.metrics import STATISTICS
from alstab.warehouse.queries import arguments
from alstab.warehouse.queries import options as opt
from alstab.warehouse.queries.arguments import among, choose_names, position
from alstab.warehouse.queries.choosing import check_statistics
from alstab.warehouse.queries.coverage import empty_cells, without_probabilities
from alstab.warehouse.queries.options import BASELINE, Names
from alstab.warehouse.queries.selection import Selection, choose_datasets
from alstab.warehouse.queries.steps import chain
from alstab.warehouse.rows import Connection, Rows, column, select
from alstab.warehouse.sql import literal
from alstab.warehouse.storing.scoring import FOLD_KINDS
from alstab.warehouse.storing.studies import Study, all_studies, study_datasets

# These hold their level. The plain paired t test does not, and is named after its number of folds.
_SOUND_TESTS = ("5x2cv-t", "5x2cv-f", "nadeau-bengio")
_TEST_ORDER = f"{position('test', _SOUND_TESTS)} nulls last, test"


@spelled_out
def verdicts(
    connection: Connection, *, rope: opt.Rope = None, **options: Unpack[opt.Folds]
) -> Rows:
    """Test methods against a baseline on each dataset's folds.

    alstab query verdicts --alpha 0.01 --correction holm

    Without a statistic it tests error. Without a study, each dataset comes from the ensemble
    study with the most trees, or else from the cv study. Only an ensemble study shows the plain
    t test on the folds unless you ask for it, since it finds differences that are not there.
    """
    alpha, correction = arguments.check_alpha(options["alpha"]), options["correction"]
    statistic, datasets = options["statistic"], options["datasets"]
    choose_names("correction", correction, opt.CORRECTIONS)
    choose_names("statistic", statistic, STATISTICS)
    studies = _fold_studies(connection, options["study"], statistic, datasets)
    statistic = statistic or KINDS[studies[0].kind].statistics[0]
    check_statistics(studies[0], [statistic])
    if statistic == "seconds":
        raise AlstabError("These tests are for predictions. For seconds, use `alstab query ranks`.")
    methods = list(dict.fromkeys(method for each in studies for method in each.methods))
    baseline = _baseline(studies[0], methods, options["baseline"])
    wanted = choose_datasets(connection, studies, datasets)
    chosen, notes = fold_tests_sql(connection, studies, baseline, wanted, statistic)
    if tests := as_list(options["tests"]):
        known = column(connection, f"select distinct test from ({chosen}) order by {_TEST_ORDER}")
        chosen = "\n    and ".join([chosen, *among("test", choose_names("test", tests, known))])
    elif studies[0].kind != "ensembles":  # which is about the difference between the tests
        chosen = "\n    and ".join([chosen, *among("test", _SOUND_TESTS)])
    steps, chances = {"chosen": chosen}, ""
    if rope is not None:
        within = literal(arguments.check_rope(rope))
        steps = {"tested": chosen, "chosen": f"from fold_rope_of('tested', {within})"}
        chances = ",\n    p_better, p_equal, p_worse, rope"
    steps["judged"] = f"from verdicts_of('chosen', {literal(alpha)}, {literal(correction)})"
    metric = literal(studies[0].settings.get("metric", statistic))
    final = (
        "select\n    study, dataset, method, baseline, test, difference, statistic, p_value,\n"
        f"    adjusted_p_value, alpha, correction, verdict, {metric} as metric, criterion, split,\n"
        f"    method_wins, method_losses, test_significant, test_results{chances}\n"
        "from counted_verdicts('judged')\n"
        f"order by dataset, criterion, split, {position('method', methods)},\n    {_TEST_ORDER}"
    )
    rows = select(connection, chain(steps, final))
    rows.notes = notes
    if undefined := [row for row in rows.records if row["statistic"] is None]:
        cases = (f"{row['test']} for {row['method']} on {row['dataset']}" for row in undefined)
        notes.append(
            f"The statistic is undefined where the differences do not vary: {listing(cases)}."
        )
    if not rows.records:
        notes.append(f"No dataset can be tested on {statistic} for {baseline} and another method.")
    return rows


def _baseline(study: Study, methods: Sequence[str], named: str | None) -> str:
    if named is not None:
        return choose_names("method", named, methods)[0]
    if BASELINE in methods:
        return BASELINE
    if study.kind == "cv":
        # Not the best-ranked: a baseline that is picked by its results would bias the tests.
        return methods[0]
    raise AlstabError(
        f"Name the method to compare with, by --baseline. Choose from: {listing(methods)}."
    )


@spelled_out
def rejections(connection: Connection, **options: Unpack[opt.Trials]) -> Rows:
    """Show each test's measured Type I error and power.

    alstab query rejections --alpha 0.01
    """
    alpha = arguments.check_alpha(options["alpha"])
    chosen = arguments.choose_study(connection, options["study"], ["null"])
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
    """Those with the most trees first."""
    studies = [study for study in all_studies(connection).values() if study.kind == "ensembles"]
    return sorted(studies, key=lambda study: -study.settings.get("trees", 0))


def imported_fold_studies(connection: Connection) -> list[str]:
    """The names of the imported tables that hold cross-validation folds."""
    return column(
        connection, "select distinct study from imported_cells() where scheme is not null"
    )


def fold_tests_sql(
    connection: Connection,
    studies: Sequence[Study],
    baseline: str,
    datasets: Sequence[str],
    statistic: str = "error",
) -> tuple[str, list[str]]:
    """The tests against `baseline`, each dataset from the first study that has it, and notes."""
    names = [study.name for study in studies]
    scope = "\n    and ".join([*among("study", names), *among("dataset", datasets)])
    pairs = f"where baseline = {literal(baseline)}\n    and {scope}"
    if studies[0].kind == "scores":
        return f"from fold_tests\n{pairs}", _imported_notes(connection, scope)
    folds = "fold_statistics"
    if statistic != "error" and any(study.kind != "cv" for study in studies):
        ids = column(connection, f"select series_id from series where {scope} order by all")
        folds = f"fold_statistics_of({ids}::integer[], {literal([statistic])})"
    steps = {
        "named": f"select *, statistic as metric from {folds}\nwhere metric = {literal(statistic)}",
        "differences": f"from differences_of('named')\n{pairs}",
    }
    sql = chain(steps, f"from fold_tests_of('differences')\nwhere metric = {literal(statistic)}")
    sources = select(
        connection,
        "select distinct on (dataset) dataset, study, bool_and(is_ranked) as is_ranked from series"
        f" where {scope} group by dataset, study"
        f" order by dataset, is_ranked desc, {position('study', names)}",
    ).records
    notes = without_probabilities(connection, Selection(studies[0], [statistic]))
    if statistic != "error" and (
        lacking := column(
            connection,
            chain(steps, "select distinct dataset from differences where difference is null"),
        )
    ):
        notes.append(
            f"Some folds lack the rows that {statistic} needs, so the tests on them are left out "
            f"for {listing(sorted(lacking))}."
        )
    timed = f"select dataset from series join datasets using (dataset) where {scope}"
    if forward := column(
        connection, f"{timed} and time_column is not null group by all order by all"
    ):
        notes.append(
            f"No test on {listing(forward)}: folds by --time learn from more rows each, and these "
            "tests assume training sets of one size. `alstab query scores` has the figures."
        )
    if unfinished := [row["dataset"] for row in sources if not row["is_ranked"]]:
        notes.append(f"Some methods have not finished on {listing(unfinished)}.")
    if len(studies) > 1 and sources:
        conditions = []
        for study in studies:
            if own := [row["dataset"] for row in sources if row["study"] == study.name]:
                conditions.append(f"study = {literal(study.name)} and {among('dataset', own)[0]}")
                notes.append(
                    f"From the study {study.name!r}, with {study.settings['trees']:,} trees: "
                    f"{listing(own)}."
                )
        sql += "\n    and (" + "\n        or ".join(conditions) + ")"
    return sql, notes


def _fold_studies(
    connection: Connection, name: str | None, statistic: str | None, datasets: Names
) -> list[Study]:
    kinds = [*FOLD_KINDS, "scores"]
    if name is None:
        kinds = [kind for kind in kinds if statistic in (None, *KINDS[kind].statistics)] or kinds
    stored = {study.kind for study in all_studies(connection).values()}
    if name is None and "ensembles" in stored.intersection(kinds):
        studies = ensemble_studies(connection)
        if "cv" not in stored or {*as_list(datasets)} <= {*study_datasets(connection, studies)}:
            return studies
    with_folds = imported_fold_studies(connection)
    if name is None and "cv" in stored.intersection(kinds):
        kinds = ["cv"]
    elif name is None and len(with_folds) == 1:
        name = with_folds[0]
    study = arguments.choose_study(connection, name, kinds, datasets)
    if study.kind == "scores" and study.name not in with_folds:
        raise AlstabError(
            f"The study {study.name!r} holds no cross-validation folds, which these tests need. "
            "Import a table with the columns repetition and fold, or use `alstab query compare`."
        )
    return [study]


def _imported_notes(connection: Connection, scope: str) -> list[str]:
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
