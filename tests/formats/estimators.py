"""Fits an estimator of each kind, and records its outputs on some new rows."""

import json
import lzma
import pickle

import numpy as np

import alstab
from models.machines import machines


def fitted(path):
    """Return the estimators by name. The models are fitted in a warehouse at `path`."""
    table = machines(300, unknown=0.05)
    X, y = table.drop(columns="state"), table["state"]
    found = {}
    for name in (name for name in alstab.__all__ if name.endswith("Classifier")):
        estimator = getattr(alstab, name)()
        if "n_estimators" in estimator.get_params():
            estimator.set_params(n_estimators=3, random_state=0)
        found[name] = estimator.fit(X, y)
    found["a member"] = found["C45BaggingClassifier"].estimators_[0]
    warehouse = alstab.Warehouse(path)
    for learner in ("stable", "entropy", "cart"):
        warehouse.fit(table, "state", name=learner, learner=learner, max_leaves=12)
        found[f"Model of {learner}"] = warehouse.model(learner)
    warehouse.fit(table, "state", name="risk", budget=0.3)
    found["Model of risk"] = warehouse.model("risk")
    return found


def answers(estimator):
    X = machines(40, seed=1, unknown=0.15).drop(columns="state")
    outputs = {
        name: np.asarray(getattr(estimator, name)(X)).ravel().tolist()
        for name in ("predict", "predict_proba", "apply", "rules")
        if hasattr(estimator, name)
    }
    if hasattr(estimator, "to_text"):
        outputs["to_text"] = estimator.to_text().splitlines()
    return outputs | {"importances": estimator.feature_importances_.tolist()}


def freeze(folder, estimators):
    # Predict first, so that the pickles hold whatever an estimator caches on first use.
    outputs = {name: answers(estimator) for name, estimator in estimators.items()}
    lines = (f"{json.dumps(name)}: {json.dumps(own)}" for name, own in outputs.items())
    (folder / "estimators.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", "utf-8")
    (folder / "estimators.pickle.xz").write_bytes(lzma.compress(pickle.dumps(estimators)))
