"""Ranks across learners, the statistics of a cv study, and the name of an imported metric."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import LinearSVC

from alstab import AlstabError, AlstabWarning, Warehouse
from looking import assert_readable, texts
from support import alstab
from warehouses import change


def test_across_learners_ranks_them_under_each_sampler(filled):
    warehouse = Warehouse(filled)
    table = warehouse.scores("error", methods="qbag").pivot(
        index="dataset", columns="criterion", values="score"
    )
    rows = warehouse.ranks("error", across="learners", methods="qbag").set_index("method")
    assert rows.average_rank.to_dict() == table.rank(axis=1).mean().to_dict()
    assert set(rows.criterion) == {"qbag"}
    assert rows.p_value.iloc[0] == pytest.approx(stats.wilcoxon(table.dkm, table.entropy).pvalue)
    for draw in (warehouse.plot_ranks, warehouse.plot_tradeoff, warehouse.plot_matrix):
        assert {"dkm", "entropy"} <= set(texts(draw(across="learners", methods="qbag")))


def test_across_learners_leaves_out_a_dataset_on_which_one_has_fewer_runs(changeable):
    change(
        changeable,
        "update stored_series set scored_runs = 9 where series_id in (select series_id from series"
        " where study = 'active' and dataset = 'car' and criterion = 'dkm')",
    )
    with pytest.warns(AlstabWarning, match="Not ranked with qbag.*: car"):
        rows = Warehouse(changeable).ranks("error", across="learners", methods="qbag")
    assert set(rows.datasets) == {15}


def test_a_matrix_shows_each_pair_both_ways_under_the_metric_s_name(db):
    table = pd.DataFrame(np.random.default_rng(0).random((9, 3)), columns=["a", "_b", "$c$"])
    warehouse = Warehouse(db)
    scores = table.assign(dataset=list("ABCDEFGHI"))
    warehouse.import_scores(scores, "mine", higher_is_better=False, metric="mAP")
    figure = warehouse.plot_matrix()
    assert_readable(figure)
    shown = texts(figure)
    assert "mAP" in shown
    assert [text for text in shown if text in table][::2] == list(table.mean().sort_values().index)
    for method, rival in [("a", "_b"), ("_b", "a"), ("$c$", "a")]:
        gains = table[rival] - table[method]
        place = shown.index(f"{gains.mean():+.4f}".replace("-", "\N{MINUS SIGN}"))
        assert shown[place + 1 : place + 3] == [
            f"{sum(gains > 0)} / 0 / {sum(gains < 0)}",
            f"p = {stats.wilcoxon(gains).pvalue:.4f}",
        ]
    for query in (["ranks"], ["scores"], ["compare", "a", "_b"]):
        assert "mAP" in alstab("query", *query, "--db", db).out


@pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")
def test_a_cv_study_is_judged_on_any_statistic(db):
    warehouse, rng = Warehouse(db), np.random.default_rng(0)
    for name, positives in [("even", 30), ("rare", 7)]:
        y = np.arange(70) < positives
        warehouse.add(pd.DataFrame({"x": y + rng.normal(size=70), "y": y}), name=name, target="y")
    classifiers = {"a guess": DummyClassifier(), "bayes": GaussianNB(), "svm": LinearSVC()}
    warehouse.run("cv", classifiers=classifiers, jobs=1)
    ranks = warehouse.ranks()
    assert ranks.groupby("statistic").size().to_dict() == {
        **dict.fromkeys(["error", "balanced-error", "recall", "precision", "f1", "auc"], 3),
        "log-loss": 2,
    }
    assert "left out: svm" in ranks.attrs["notes"][-1]
    verdicts = warehouse.verdicts(statistic="auc")
    assert (set(verdicts.method), set(verdicts.baseline)) == ({"bayes", "svm"}, {"a guess"})
    assert set(verdicts.test[verdicts.dataset == "rare"]) == {"5x2cv-t", "5x2cv-f"}
    assert any("left out for rare" in note for note in verdicts.attrs["notes"])
    means = warehouse.scores("auc", datasets="even").set_index("method").score
    assert "10-fold-t" not in set(verdicts.test)
    verdicts = warehouse.verdicts(statistic="auc", tests="10-fold-t")
    assert verdicts.difference[0] == pytest.approx(means["bayes"] - means["a guess"])
    shown = alstab("query", "scores", "--statistic", "auc", "--db", db).out
    assert "AUC by dataset (study cv)" in shown


def test_probabilities_are_looked_for_in_the_cv_study_first(full):
    assert set(Warehouse(full).scores("auc").study) == {"cv"}


def test_an_ensemble_study_has_no_probabilities(filled):
    with pytest.raises(AlstabError, match="alstab run cv"):
        Warehouse(filled).verdicts(study="ensembles", statistic="auc")
