"""The ensemble study's folds, predictions and errors, against a recount."""

import shutil

import numpy as np
import pandas as pd
import pytest
from studies.tables import rows_of, table

from alstab import C45Classifier, Warehouse

FOLD = ["scheme", "repetition", "fold"]
TABLE = table(class_sizes=(43, 25, 12, 3))
TABLE.loc[::9, "x"] = np.nan


@pytest.fixture(scope="module")
def studied(tmp_path_factory, _empty_file):
    warehouse = Warehouse(
        shutil.copy(_empty_file, tmp_path_factory.mktemp("ensembles") / "ensembles.duckdb")
    )
    warehouse.add(TABLE, positive="c1")
    warehouse.run("ensembles", trees=5, jobs=1)
    return warehouse


@pytest.fixture(scope="module")
def predictions(studied):
    return studied.sql("from fold_predictions order by all")


def test_each_repetition_holds_out_every_row_once_with_all_its_classes(predictions):
    repetitions = predictions.groupby(["method", "scheme", "repetition"])
    assert len(repetitions) == 8 * (1 + 5)
    for (_, scheme, _), rows in repetitions:
        assert rows.sort_values("example").actual.tolist() == TABLE["class"].tolist()
        assert set(rows.fold) == set(range(1, 11 if scheme == "10-fold" else 3))


def test_folds_are_stratified_and_even(predictions):
    for _, rows in predictions.groupby(["method", "scheme", "repetition"]):
        counts = pd.crosstab(rows.fold, rows.actual)
        assert (counts.max() - counts.min() <= 1).all()
        assert np.ptp(counts.sum(axis=1)) <= 1


def test_every_ensemble_has_the_same_folds_and_no_two_folds_are_alike(predictions):
    folds = predictions.groupby([*FOLD, "method"]).example.agg(frozenset)
    assert (folds.groupby(FOLD).nunique() == 1).all()
    assert folds.nunique() == 20


def test_fold_errors_and_scores_are_a_recount_of_the_predictions(studied, predictions):
    is_wrong = predictions.predicted != TABLE["class"].to_numpy()[predictions.example]
    recount = is_wrong.groupby([predictions[key] for key in ["method", *FOLD]])
    stored = studied.sql("from fold_errors").set_index(["method", *FOLD])
    assert stored.error.to_dict() == pytest.approx(recount.mean().to_dict())
    assert stored.tested.to_dict() == recount.size().to_dict()
    for scheme, errors in recount.mean().groupby("scheme"):
        scores = studied.scores(study="ensembles", scheme=scheme).set_index("method")
        assert scores.score.to_dict() == pytest.approx(errors.groupby("method").mean().to_dict())
        assert scores.standard_error.to_dict() == pytest.approx(
            errors.groupby("method").sem().to_dict()
        )
        assert 0.1 < scores.score.min() < scores.score.max() < 0.5


def test_a_fold_is_predicted_by_unpruned_trees_on_the_other_rows_alone(db):
    # With one attribute, every tree of a random subspace is the plain C4.5 tree.
    X, y = TABLE[["z"]], TABLE["class"].astype("category")
    warehouse = Warehouse(db)
    warehouse.add(X.assign(target=y))
    warehouse.run("ensembles", ensembles="random-subspaces", trees=2, jobs=1)
    for _, rows in warehouse.sql("from fold_predictions").groupby(FOLD):
        tree = C45Classifier(prune=False).fit(X.drop(rows.example), y.drop(rows.example))
        assert tree.predict(X.loc[rows.example]).tolist() == rows.predicted.tolist()


def test_boosting_50_predicts_as_boosting_does_after_50_trees(db):
    warehouse = Warehouse(db)
    warehouse.add(TABLE)
    warehouse.run("ensembles", study="short", ensembles="boosting-1000", trees=50, jobs=1)
    warehouse.run(
        "ensembles", study="long", ensembles=["boosting-50", "boosting-1000"], trees=60, jobs=1
    )

    def predicted(study, method):
        chosen = f"study = '{study}' and method = '{method}'"
        return rows_of(
            warehouse, f"select * exclude (study, method) from fold_predictions where {chosen}"
        )

    assert predicted("long", "boosting-50") == predicted("short", "boosting-1000")
    assert predicted("long", "boosting-50") != predicted("long", "boosting-1000")


def test_an_ensemble_run_alone_predicts_as_it_does_among_the_others(studied, db):
    alone = Warehouse(db)
    alone.add(TABLE)
    assert alone.run("ensembles", ensembles="random-forest-2", trees=5, jobs=1).units == 20
    query = "from fold_predictions where method = 'random-forest-2'"
    assert rows_of(alone, query) == rows_of(studied, query)
