"""The statistics of cross-validation folds, against scikit-learn."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from alstab import Warehouse
from alstab.storage.scores import score_finished_series
from alstab.storage.store import Store
from alstab.storage.studies import Study
from made_up import add_series, append

pytestmark = pytest.mark.filterwarnings("ignore")

# How many rows each class has, and the positive ones. A class of under ten misses some folds.
DATASETS = {
    "first is rare": ([25, 60], ""),
    "commoner is positive": ([25, 60], "b"),
    "few positives": ([70, 6], ""),
    "many": ([30, 22, 7, 0, 41], ""),
    "two of many": ([30, 22, 7, 41], "ac"),
}
METHODS = ("fair", "blind", "no probabilities")


def labels_of(dataset):
    sizes, _ = DATASETS[dataset]
    return np.repeat(np.arange(len(sizes)), sizes)


def fold_of(dataset, method, criterion, fold):
    """Probabilities are in eighths, so that many tie and some are 0."""
    width = len(DATASETS[dataset][0])
    rng = np.random.default_rng([*f"{dataset}{method}{criterion}".encode(), fold])
    held = np.arange(len(labels_of(dataset)))[fold - 1 :: 10]
    leaning = 1 + np.eye(width)[labels_of(dataset)[held]] * (method != "blind")
    probabilities = np.array([rng.multinomial(8, row / row.sum()) for row in leaning]) / 8
    return held, probabilities.argmax(axis=1) * (method != "blind"), probabilities


def fill(db, kind, criteria, datasets):
    warehouse = Warehouse(db)
    for name in datasets:
        sizes, positive = DATASETS[name]
        y = pd.Categorical.from_codes(labels_of(name), list("abcde")[: len(sizes)])
        table = pd.DataFrame({"x": np.arange(len(y)) % 7, "y": y})
        warehouse.add(table, name=name, target="y", positive=list(positive))
    with Store(db).write() as connection:
        series = add_series(connection, Study(kind, kind, METHODS, criteria, 10), datasets)
        folds = []
        for ((dataset, criterion, method), series_id), fold in product(
            series.items(), range(1, 11)
        ):
            held, predicted, probabilities = fold_of(dataset, method, criterion, fold)
            folds.append(
                {"series_id": series_id, "run": fold, "scheme": "10-fold", "repetition": 1}
                | {"fold": fold, "examples": held, "predicted": predicted}
                | {"probabilities": None if method == METHODS[2] else probabilities.ravel()}
            )
        append(connection, "stored_folds", folds)
        connection.execute(
            "update stored_series set scored_runs = 0; insert into stored_units"
            " select series_id, run, null, '', 0, now() from stored_folds"
        )
        score_finished_series(connection)
    return warehouse


def by_scikit_learn(dataset, method, criterion, fold, only=None):
    """Each statistic of one fold, or `only` its precision, recall or f1."""
    held, predicted, probabilities = fold_of(dataset, method, criterion, fold)
    (sizes, positive), actual = DATASETS[dataset], labels_of(dataset)[held]
    groups = [[code] for code in np.unique(actual)]
    if positive or len(sizes) == 2:
        groups = [["abcde".index(name) for name in positive] or [np.argmin(sizes)]]
    groups = [group for group in groups if np.isin(actual, group).any()]

    def averaged(scorer, guess):
        values = [scorer(np.isin(actual, group), guess(group)) for group in groups]
        return np.mean(values, axis=0) if values else np.nan

    def three_scores(actual, called):
        return metrics.precision_recall_fscore_support(actual, called, average="binary")[:3]

    three = np.broadcast_to(averaged(three_scores, lambda group: np.isin(predicted, group)), 3)
    found = dict(zip(("precision", "recall", "f1"), three, strict=True))
    if only:
        return found[only]
    found |= {
        "error": metrics.zero_one_loss(actual, predicted),
        "balanced-error": 1 - metrics.balanced_accuracy_score(actual, predicted),
    }
    if method != METHODS[2]:
        found["auc"] = averaged(
            metrics.roc_auc_score, lambda group: probabilities[:, group].sum(axis=1)
        )
        found["log-loss"] = metrics.log_loss(actual, probabilities, labels=range(len(sizes)))
    return found


def test_every_statistic_of_every_fold(db):
    rows = fill(db, "cv", ("none",), DATASETS).sql("from fold_statistics")
    assert rows.score.isna().any()
    groups = rows.groupby(["dataset", "method", "criterion", "fold"])
    assert len(groups) == len(DATASETS) * len(METHODS) * 10
    for key, group in groups:
        found = dict(zip(group.statistic, group.score, strict=True))
        assert found == pytest.approx(by_scikit_learn(*key), nan_ok=True), key


def test_an_ensemble_study_shows_error_and_works_out_the_rest_for_each_learner_apart(db):
    warehouse = fill(db, "ensembles", ("entropy", "dkm"), ["many"])
    assert set(warehouse.sql("from scores").statistic) == {"error"}
    expected = {
        key: np.array([by_scikit_learn("many", *key, fold, "f1") for fold in range(1, 11)])
        for key in product(METHODS[:2], ("entropy", "dkm"))
    }
    scores = warehouse.scores("f1", datasets="many", methods=METHODS[:2])
    assert {(row.method, row.criterion): row.score for row in scores.itertuples()} == pytest.approx(
        {key: folds.mean() for key, folds in expected.items()}
    )
    assert set(scores.runs) == {10}
    asked = {"baseline": "blind", "datasets": "many", "tests": "10-fold-t"}
    verdicts = warehouse.verdicts(statistic="f1", **asked).query("method == 'fair'")
    assert dict(zip(verdicts.criterion, verdicts.difference, strict=True)) == pytest.approx(
        {c: (expected["fair", c] - expected["blind", c]).mean() for c in ("entropy", "dkm")}
    )
    assert set(warehouse.sql("from fold_tests").folds) == {10}
