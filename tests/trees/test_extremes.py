"""Large but allowed inputs, through the estimator and through add, run and the views."""

import pickle
import shutil
from functools import cache

import numpy as np
import pandas as pd
import pytest

from alstab import AlstabError, C45Classifier, Warehouse, limits

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def many_classes():
    x = np.repeat(np.arange(300), 12)
    return pd.DataFrame({"x": x, "y": x * 7 % 300})


def many_values():
    """Only the last values occur, so their codes need more than 16 bits."""
    codes = 69_999 - np.arange(400) % 10
    x = pd.Categorical.from_codes(codes, [f"v{number}" for number in range(70_000)])
    return pd.DataFrame({"x": x, "y": codes % 2})


def many_numbers():
    x = np.arange(70_000)
    return pd.DataFrame({"x": x // 69_000 * 1000 + x, "y": x // 69_000})


def deep():
    """The classes alternate, so the best cut always takes off one value at an end."""
    x = np.repeat(np.arange(2001), 32)
    return pd.DataFrame({"x": x, "y": x % 2})


def infinite():
    x = np.tile([-np.inf, -1.0, 0.0, 1.0, np.inf], 30)
    return pd.DataFrame({"x": x, "y": np.tile([0, 1, 0, 1, 0], 30)})


LEAVES = {many_classes: 300, many_values: 70_000, many_numbers: 2, deep: 2001, infinite: 5}


def fitted(table):
    return C45Classifier().fit(table[["x"]], table["y"])


@pytest.mark.parametrize("make", LEAVES)
def test_the_estimator_learns_it_exactly(make):
    table = make()
    tree = pickle.loads(pickle.dumps(fitted(table)))
    assert tree.get_n_leaves() == LEAVES[make]
    assert (tree.predict(table[["x"]]) == table["y"]).all()
    unknown = pd.DataFrame({"x": [np.nan]})
    shares = table["y"].value_counts(normalize=True).sort_index()
    assert tree.predict_proba(unknown)[0] == pytest.approx(shares.to_numpy(), abs=1e-4)


def test_a_tree_2000_levels_deep_is_exported_and_the_limit_on_depth_is_exact(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TREE_DEPTH", 2000)
    level, depth = [fitted(deep()).to_dict()], 0
    while level := [child for node in level for child in node.get("children", ())]:
        depth += 1
    assert depth == 2000
    monkeypatch.setattr(limits, "MAX_TREE_DEPTH", 3)
    with pytest.raises(AlstabError, match="more than 3 levels deep"):
        fitted(deep()[: 5 * 32])


@pytest.fixture(scope="module")
def studied(tmp_path_factory, _empty_file):
    """Gives the warehouse of a table, with two trees on nearly all its rows."""

    @cache
    def study(make):
        path = tmp_path_factory.mktemp("extremes") / "extreme.duckdb"
        warehouse = Warehouse(shutil.copy(_empty_file, path))
        warehouse.add(make(), target="y", independent=True, keep=make().columns)
        asked = {"perturbations": "subsample", "criteria": "entropy", "runs": 2, "jobs": 1}
        warehouse.run("resample", evaluation_share=0.05, subsample_share=0.99, **asked)
        return warehouse

    return study


@pytest.mark.parametrize("make", LEAVES)
def test_a_study_stores_and_scores_it(studied, make):
    scores = studied(make).sql("select statistic, min(score), max(score) from scores group by all")
    assert {row[0]: row[1:] for row in scores.itertuples(index=False)} == {
        "error": (0, 0),
        "size": (LEAVES[make],) * 2,
        "runstab": (1, 1),
    }


@pytest.mark.parametrize("make", LEAVES)
def test_the_views_put_each_example_in_its_region(studied, make):
    warehouse = studied(make)
    (checked,) = warehouse.sql(
        """
        select
            count(distinct (p.tree_id, example)) as examples,
            bool_and(p.predicted = e.class and r.class = e.class and r.rule like 'x %' and
                case t.op
                    when '=' then v.value = t.value
                    when '<=' then v.number <= t.threshold
                    else v.number > t.threshold
                end
            ) as is_sound
        from predictions as p
        join regions as r using (tree_id, region_id)
        join region_tests as t using (region_id)
        join examples as e using (example)
        join example_values as v using (example)
        """
    ).itertuples()
    assert checked.is_sound
    assert checked.examples == 2 * len(warehouse.sql("from splits where part = 'evaluation'"))
