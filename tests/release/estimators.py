"""A fitted estimator of each kind, and what each says of some new rows."""

import numpy as np

import alstab
from models.machines import machines


def fitted():
    """By name. Run it in an empty folder."""
    table = machines(300, unknown=0.05)
    X, y = table.drop(columns="state"), table["state"]
    found = {}
    for name in (name for name in alstab.__all__ if name.endswith("Classifier")):
        estimator = getattr(alstab, name)()
        if "n_estimators" in estimator.get_params():
            estimator.set_params(n_estimators=3, random_state=0)
        found[name] = estimator.fit(X, y)
    found["a member"] = found["C45BaggingClassifier"].estimators_[0]
    warehouse = alstab.Warehouse("estimators.duckdb")
    for learner in ("stable", "entropy", "cart"):
        warehouse.fit(table, "state", name=learner, learner=learner, max_leaves=12)
        found[f"Model of {learner}"] = warehouse.model(learner)
    return found


def answers(estimator):
    X = machines(40, seed=1, unknown=0.15).drop(columns="state")
    said = {
        name: np.asarray(getattr(estimator, name)(X)).ravel().tolist()
        for name in ("predict", "predict_proba", "apply", "rules")
        if hasattr(estimator, name)
    }
    for name in ("to_text", "to_sql"):
        if hasattr(estimator, name):
            said[name] = getattr(estimator, name)().splitlines()
    return said | {"importances": estimator.feature_importances_.tolist()}
