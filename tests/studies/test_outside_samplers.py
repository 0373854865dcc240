"""A plain function, or one of scikit-activeml's strategies, as a sampler."""

import sys
from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from studies.tables import table

from alstab import AlstabError, C45Classifier, Warehouse
from support import alstab

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")

FUNCTIONS = """
def highest(state, column=0):
    return state.cells[state.pool, column]

def made(column=1):
    return lambda state: -state.cells[state.pool, column]
"""


def test_a_function_of_the_round_is_a_sampler_with_or_without_arguments(db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    (tmp_path / "plain_samplers.py").write_text(FUNCTIONS)
    warehouse, rows = Warehouse(db), table()
    warehouse.add(rows, name="t")
    wanted = {"highest": rows.x, "highest(column=1)": rows.z, "made": -rows.z}
    flags = [f"--sampler={name}=plain_samplers:{name}" for name in wanted]
    done = alstab("run", *flags, "--runs", 1, "--learner", "dkm", "--jobs", 1, "--db", db)
    assert done.status == 0, done.err
    picks = warehouse.sql("from selections where iteration > 1")
    for name, scores in wanted.items():
        own = picks[picks.sampler == name]
        batches = scores[own.example].groupby(own.iteration.to_numpy())
        assert (batches.min().to_numpy()[:-1] >= batches.max().to_numpy()[1:]).all()
        assert len(batches) > 3


def test_a_strategy_of_scikit_activeml_picks_the_rows_that_it_picks_on_its_own(db):
    pool = pytest.importorskip("skactiveml.pool")
    from skactiveml.classifier import SklearnClassifier

    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    X, y, warehouse = X.iloc[:240, :6], y[:240], Warehouse(db)
    warehouse.add(X.assign(y=y), name="t", target="y", independent=True)
    logistic = SklearnClassifier(LogisticRegression(max_iter=1000), classes=[0, 1])
    c45 = SklearnClassifier(C45Classifier(), classes=[0, 1])
    margin = partial(pool.UncertaintySampling, "margin_sampling", random_state=0)
    given = {
        "coreset": ("skactiveml.pool:CoreSet(random_state=0)", pool.CoreSet(random_state=0).query),
        "tree": (margin(), partial(margin().query, clf=c45)),
        "own": (partial(margin().query, clf=logistic), partial(margin().query, clf=logistic)),
    }
    few = {"learners": "entropy", "runs": 1, "min_batch": 25, "jobs": 1}
    samplers = {name: ours for name, (ours, _) in given.items()}
    warehouse.run(samplers=samplers | {"qbc": pool.QueryByCommittee()}, **few)
    rows = np.sort(warehouse.sql("from splits where part = 'training'").example)
    picks = warehouse.sql("from selections").groupby(["sampler", "iteration"]).example.agg(list)
    for name, (_, query) in given.items():
        known = list(picks[name, 1])
        for batch in picks[name][1:]:
            labels = np.where(np.isin(rows, known), y[rows], np.nan)
            assert rows[query(X.to_numpy()[rows], labels, batch_size=len(batch))].tolist() == batch
            known += batch
        assert len(known) == len(set(picks["qbc"].sum())) > 100
    with pytest.raises(AlstabError, match="partial"):
        warehouse.run(samplers=pool.MonteCarloEER(), **few)
