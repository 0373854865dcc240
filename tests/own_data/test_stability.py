"""The command `stability`: its figures, its advice and its refusals."""

import itertools

import numpy as np
import pytest

from alstab import C45Classifier, Warehouse, agreement, region_stability
from support import alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


@pytest.fixture
def file(parts, tmp_path):
    parts.to_csv(tmp_path / "parts.csv", index=False)
    return tmp_path / "parts.csv"


@pytest.fixture(autouse=True)
def _few_shuffles(monkeypatch):
    """Shorten the permutation test of `--by`, whose verdict only test_advice.py looks at."""
    monkeypatch.setattr("alstab.studies.stability._MOST_SHUFFLES", 3)


def stability(file, db, *flags):
    return alstab("stability", file, "--db", db, "--jobs", 1, *flags)


def test_the_figures_are_those_of_trees_grown_again_on_each_site(parts, db):
    warehouse = Warehouse(db)
    answer = warehouse.stability(parts, "faulty", by="site", criteria="entropy", epsilon=0, jobs=1)
    answer = answer.iloc[0]
    held_out = warehouse.sql("select example from splits where part = 'evaluation'").example
    X, y, rest = parts[["heat", "width"]], parts.faulty, parts.drop(held_out)
    trees = [C45Classifier().fit(X.loc[g.index], g.faulty) for _, g in rest.groupby("site")]
    pairs, X, y = list(itertools.combinations(trees, 2)), X.loc[held_out], y[held_out]

    assert answer.runs == 3
    assert answer.region_stability == pytest.approx(
        np.mean([region_stability(*p, X) for p in pairs])
    )
    assert answer.agreement == pytest.approx(np.mean([agreement(*p, X) for p in pairs]))
    assert answer.error == pytest.approx(np.mean([1 - tree.score(X, y) for tree in trees]))
    assert answer.leaves == pytest.approx(np.mean([tree.get_n_leaves() for tree in trees]))
    assert answer.majority_error == pytest.approx(1 - y.value_counts(normalize=True).max())
    assert parts.site[held_out].value_counts().to_dict() == pytest.approx(
        (parts.site.value_counts() / 3).to_dict(), abs=1
    )


def test_one_command_needs_no_warehouse_and_speaks_plainly(file, tmp_path):
    result = stability(file, tmp_path / "new.duckdb", "--target", "faulty")
    assert result.status == 0, result.err
    for words in ("25 trees", "entropy", "dkm", "What to do:", "Rules that recur", "heat > "):
        assert words in result.out
    assert "400 rows, 3 attributes" in result.err


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        (lambda frame, rng: frame.width < 4, "you can present one tree's rules"),
        (lambda frame, rng: rng.random(len(frame)) < 0.3, "hardly better than a guess"),
    ],
)
def test_the_advice_follows_the_data(parts, db, rule, verdict):
    parts["faulty"] = rule(parts, np.random.default_rng(1))
    answer = Warehouse(db).stability(parts, "faulty", runs=10, jobs=1)
    assert verdict in answer.attrs["findings"][-1]


@pytest.mark.parametrize("perturbation", ["halves", "one-row"])
def test_a_paired_perturbation_compares_the_two_trees_of_each_run(file, db, perturbation):
    flags = ["--perturbation", perturbation, "--runs", 4, "--criterion", "dkm"]
    (answer,) = stability(file, db, *flags, "--format", "json").rows()
    warehouse = Warehouse(db)
    scores = [
        warehouse.diff(f"parts///{run}/1", f"parts///{run}/2", epsilon=5).region_stability[0]
        for run in range(1, 5)
    ]
    assert answer["region_stability"] == pytest.approx(np.mean(scores))


def test_other_settings_are_another_study_and_a_repeat_is_free(file, db):
    for flags in ([], ["--min-cases", 20], ["--by", "SITE"], []):
        result = stability(file, db, "--learner", "dkm", "--format", "csv", *flags)
        assert result.status == 0, result.err
    assert "nothing missing" in result.err
    studies = set(Warehouse(db).sql("from studies").study)
    assert studies == {"resample", "resample-min-cases-20", "resample-by-site"}


def test_rows_with_unknown_values_are_kept_and_counted(parts, db):
    parts["heat"] = parts.heat.mask(parts.index % 5 == 0)
    warehouse = Warehouse(db)
    answer = warehouse.stability(parts, "faulty", runs=3, jobs=1)
    assert len(warehouse.sql("from splits")) == len(parts)
    assert answer.criterion[answer.left_out > 0].tolist() == ["entropy", "dkm"]
    answer = warehouse.stability(parts, "faulty", runs=3, jobs=1, learners="entropy")
    assert any("meet an unknown value" in sentence for sentence in answer.attrs["findings"])


def test_more_than_two_classes_run_without_dkm(file, db):
    result = stability(file, db, "--target", "site", "--runs", 2, "--format", "json")
    assert [row["criterion"] for row in result.rows()] == ["entropy", "stable"]
    assert "dkm takes 2" in result.err


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        (["--by", "sight"], "Did you mean 'site'"),
        (["--by", "heat"], "names a batch"),
        (["--by", "faulty"], "the target"),
        (["--by", "site", "--runs", 3], "one tree per group"),
        (["--epsilon", -1], "--epsilon"),
        (["--runs", 0], "runs must be"),
        (["--criterion", "gini"], "entropy, dkm"),
        (["--min-cases", 0], "min_cases"),
    ],
)
def test_a_refusal_stores_nothing(file, tmp_path, flags, cure):
    result = stability(file, tmp_path / "new.duckdb", *flags)
    assert (result.status, cure in result.err) == (1, True), result.err
    assert not (tmp_path / "new.duckdb").exists()


@pytest.mark.parametrize("groups", [["1.1", "1.10", "2"], ["2024-01-01", "2024-02-01"]])
def test_groups_keep_the_names_that_the_file_gives_them(parts, db, tmp_path, groups):
    parts.assign(site=np.resize(groups, len(parts))).to_csv(tmp_path / "p.csv", index=False)
    warehouse = Warehouse(db)
    dataset = warehouse.stability(tmp_path / "p.csv", by="site", criteria="dkm", jobs=1).dataset[0]
    trees = warehouse.sql("from trees order by run")
    assert trees.label.tolist() == groups
    assert warehouse.diff(f"{dataset}///{groups[0]}", dataset).tree_a[0] == trees.tree_id[0]


def test_a_query_takes_the_only_study_that_has_the_dataset(parts, db):
    warehouse = Warehouse(db)
    warehouse.add("iris")
    warehouse.run(samplers="random", runs=1, criteria="entropy", jobs=1)
    warehouse.stability(parts, runs=2, criteria="entropy", jobs=1)
    assert set(warehouse.splits(datasets="data").study) == {"resample"}
    assert set(warehouse.splits().study) == {"active"}
