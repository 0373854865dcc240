"""Every curve point, weighted average and standard error, against the brute force."""

import math
import shutil
from fractions import Fraction
from itertools import combinations

import duckdb
import pytest
from stability.brute_force import OF_CLASSES, STABILITIES, similarity, with_errors

from alstab import Warehouse
from alstab.storage.scores import score_finished_series

KEY = "study, method, criterion, statistic, measure, epsilon"


def stored(warehouse, curves, scores):
    """Read curves and scores through plain DuckDB, since the SQL must need none of our Python."""
    with duckdb.connect(warehouse.path, read_only=True) as connection:
        rows = connection.execute(
            f"select {KEY}, iteration, score, standard_error from {curves} union all "
            f"select {KEY}, null, score, standard_error from {scores}"
        ).fetchall()
    found = {row[:-2]: row[-2:] for row in rows}
    assert len(found) == len(rows)
    return found


def assert_same(found, regrown, statistics, measure=None, epsilon=None):
    expected = {
        (*series, statistic, measure, epsilon, iteration): pair
        for series, runs in regrown.items()
        for statistic in statistics
        for iteration, pair in with_errors(runs, statistic, measure, epsilon).items()
    }
    asked = {key for key in found if key[3] in statistics and key[4:6] == (measure, epsilon)}
    assert asked == expected.keys()
    for key, (score, error) in expected.items():
        assert found[key][0] == pytest.approx(score, abs=1e-12), key
        assert found[key][1] == pytest.approx(error, abs=1e-7), key


@pytest.fixture(scope="module")
def cached(studied):
    return stored(studied, "curves", "scores")


def test_error_and_size(cached, regrown):
    assert_same(cached, regrown, ("error", "size"))


@pytest.mark.parametrize("measure", ["agreement", "kappa"])
def test_semantic_stability(cached, regrown, measure):
    assert_same(cached, regrown, STABILITIES, measure)


@pytest.mark.parametrize("epsilon", [0, 5, 10])
def test_region_stability_at_the_stored_epsilons(cached, regrown, epsilon):
    assert_same(cached, regrown, STABILITIES, "region", epsilon)


@pytest.mark.parametrize("epsilon", [0.999, 1, 3, 100])
def test_region_stability_at_any_other_epsilon(studied, regrown, epsilon):
    found = stored(studied, f"curves_at({epsilon})", f"scores_at({epsilon})")
    assert_same(found, regrown, STABILITIES, "region", epsilon)


@pytest.mark.parametrize("epsilon", [1, 3, 5, 10])
def test_the_trees_have_thresholds_exactly_epsilon_apart(regrown, epsilon):
    just_below = epsilon - Fraction(1, 1000)
    assert any(
        similarity(a, b, "region", epsilon) > similarity(a, b, "region", just_below)
        for runs in regrown.values()
        for run, other in combinations(runs, 2)
        for a, b in zip(run, other, strict=True)
    )


def test_a_curve_says_how_many_rows_were_labelled(studied, regrown):
    rows = studied.sql("select distinct study, method, criterion, iteration, labelled from curves")
    for study, method, criterion, iteration, labelled in rows.itertuples(index=False):
        counts = [run[iteration - 1].labelled for run in regrown[study, method, criterion]]
        assert labelled == math.floor(sum(counts) / len(counts) + 0.5)


def test_queries_compute_an_epsilon_that_is_not_stored(studied, regrown):
    asked = {"study": "two classes", "epsilon": 3, "criterion": "dkm", "methods": "qbag"}
    expected = with_errors(regrown["two classes", "qbag", "dkm"], "runstab", "region", 3)
    points = studied.curve("runstab", **asked)
    found = dict(zip(points.iteration, points.score, strict=True))
    found[None] = studied.scores("runstab", **asked).score.item()
    assert found == pytest.approx({key: float(score) for key, (score, _) in expected.items()})


@pytest.mark.parametrize("epsilon", [0, 3])
def test_balanced_region_stability(studied, regrown, epsilon):
    arguments = f"({epsilon}, of_measure := 'balanced-region')"
    found = stored(studied, "curves_at" + arguments, "scores_at" + arguments)
    assert_same(found, regrown, STABILITIES, "balanced-region", epsilon)


def test_some_runs_have_trees_that_predict_one_class_and_others_do_not(regrown):
    runs = regrown["one-class trees", "subsample", "entropy"]
    assert {tree.is_one_class for (tree,) in runs} == {True, False}


def test_the_statistics_of_classes(studied, regrown):
    found = stored(studied, "class_curves_in(null)", "class_scores_in(null)")
    assert_same(found, regrown, OF_CLASSES)


def test_only_a_study_that_lists_a_statistic_or_measure_stores_it(
    studied, regrown, cached, tmp_path
):
    assert not {*OF_CLASSES, "balanced-region"} & {name for key in cached for name in key[3:5]}
    warehouse = Warehouse(shutil.copy(studied.path, tmp_path / "listed.duckdb"))
    with duckdb.connect(warehouse.path) as connection:
        connection.execute(
            """
            update stored_studies set settings = json_merge_patch(
                settings, '{"statistics": ["f1"], "measures": ["balanced-region"]}'
            ) where name = 'unknown values';
            update stored_series set scored_runs = 0
            where series_id in (select series_id from series where study = 'unknown values')
            """
        )
        score_finished_series(connection)
    found = stored(warehouse, "curves", "scores")
    listed = {key: runs for key, runs in regrown.items() if key[0] == "unknown values"}
    assert_same(found, listed, ["f1"])
    assert_same(found, listed, STABILITIES, "balanced-region", 5)
    assert {key: found[key] for key in cached} == cached
    assert "recall" not in {key[3] for key in found}
