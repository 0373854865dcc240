"""A study on several evaluation splits: each against the brute force, and then pooled."""

import shutil

import numpy as np
import pytest
from stability.brute_force import Tree, with_errors
from stability.conftest import noisy_table

from alstab import AlstabWarning, Warehouse
from warehouses import change

TABLE = noisy_table(150, 2, seed=7).drop(columns="gappy")
SAMPLERS = ["random", "uncert"]


@pytest.fixture(scope="module")
def three_splits(tmp_path_factory):
    warehouse = Warehouse(tmp_path_factory.mktemp("splits") / "splits.duckdb")
    warehouse.add(TABLE, name="t", target="y")
    warehouse.run(samplers=SAMPLERS, learners="entropy", runs=3, splits=3, min_batch=30, jobs=1)
    return warehouse


@pytest.fixture(scope="module")
def by_split(three_splits):
    """For each split, the runs of the first sampler."""
    parts = three_splits.sql("from splits where part = 'evaluation' order by example")
    picks = three_splits.sql("from selections where sampler = 'random'")
    X, y = TABLE.drop(columns="y"), TABLE["y"]
    assert len({tuple(part.example) for _, part in parts.groupby("split")}) == 3
    return [
        [
            [
                Tree(
                    X, y, run.example[run.iteration <= i], list(parts.example[parts.split == split])
                )
                for i in sorted(set(run.iteration))
            ]
            for _, run in own.groupby("run")
        ]
        for split, own in picks.groupby("split")
    ]


@pytest.mark.parametrize(
    "asked", [("error", None, None), ("runstab", "region", 5), ("prevstab", "balanced-region", 3)]
)
def test_scores_and_curves_pool_the_splits(three_splits, by_split, asked, monkeypatch):
    monkeypatch.setattr("alstab.storage.scores._LEAVES_PER_BATCH", 1)  # as in a large study
    statistic, measure, epsilon = asked
    options = {"measure": measure, "epsilon": epsilon, "methods": "random"}
    curve, score = (
        three_splits.curve(statistic, **options),
        three_splits.scores(statistic, **options),
    )
    found = {row.iteration: (row.score, row.standard_error) for row in curve.itertuples()}
    found[None] = (score.score.item(), score.standard_error.item())
    each = [with_errors(runs, *asked) for runs in by_split]
    assert found.keys() == each[0].keys()
    for key, pair in found.items():
        scores, errors = np.array([split[key] for split in each], dtype=float).T
        variance = max(scores.var(ddof=1), np.mean(errors**2))
        assert pair == pytest.approx((scores.mean(), np.sqrt(variance / 3)), abs=1e-7)
    assert set(curve.runs) == set(score.runs) == {9}


def test_each_tree_is_measured_on_its_own_split(three_splits, by_split):
    rows = three_splits.sql(
        "select any_value(error) as error, avg((predicted <> actual)::integer) as wrong"
        " from trees join predictions using (tree_id) where sampler = 'random'"
        " group by split, run, iteration order by split, run, iteration"
    )
    expected = [float(tree.error) for runs in by_split for run in runs for tree in run]
    assert list(rows.error) == pytest.approx(expected) == list(rows.wrong)
    counts = three_splits.sql(
        "select (select count(*) from regions) as n, sum(leaves) as m from trees"
    )
    assert counts.n.item() == counts.m.item()


def test_a_dataset_is_ranked_only_while_all_methods_have_the_same_splits(three_splits, tmp_path):
    warehouse = Warehouse(shutil.copy(three_splits.path, tmp_path / "unfinished.duckdb"))

    def undo(method):
        mine = (
            f"series_id in (select series_id from series where split = 3 and method = '{method}')"
        )
        change(
            warehouse.path,
            f"delete from cached_scores where {mine};"
            f"update stored_series set scored_runs = 0 where {mine}",
        )

    undo("random")
    with pytest.warns(AlstabWarning) as notes:
        assert warehouse.ranks("error").empty
    assert "the same splits and runs: t." in str(notes.pop(AlstabWarning).message)
    undo("uncert")
    with pytest.warns(AlstabWarning, match=r"Fewer splits than the 3 planned: t \(2\)"):
        assert warehouse.scores("error")["rank"].notna().all()
