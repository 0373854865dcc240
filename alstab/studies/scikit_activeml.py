"""Asks one of scikit-activeml's strategies for a batch. It is imported only if a user gives one."""

import inspect
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from skactiveml.base import SkactivemlClassifier

from alstab.arrays import Array
from alstab.errors import AlstabError, listing
from alstab.studies.samplers import Round

_OWN_ARGUMENTS = "Give it `functools.partial(strategy.query, clf=YOURS)` as the sampler."


def query_pool(given: Any, state: Round) -> tuple[Array, Array]:
    """Return the batch that a strategy picks, as indexes into the pool, and the pool's utilities.

    It sees the labelled rows and the pool in the dataset's order. Its `clf` is the round's own
    model, and its `ensemble` a bagged committee, unless `given` is a `partial` that has them.
    """
    query = given if isinstance(given, partial) else partial(given.query)
    strategy = query.func.__self__  # type: ignore[attr-defined]
    if strategy.random_state is None:
        strategy.random_state = int(state.rng.integers(2**31))
    rows = np.sort(np.concatenate([state.labelled, state.pool]))
    X = _as_numbers(state.cells[rows], state.is_nominal)
    y = np.full(len(rows), strategy.missing_label)
    y[rows.searchsorted(state.labelled)] = state.labels
    everyone, known = replace(state, pool=rows), {row.tobytes(): at for at, row in enumerate(X)}

    def fitted(model: Any) -> _Fitted:
        return _Fitted(known, everyone.probabilities(model), strategy.missing_label)

    parameters = inspect.signature(query).parameters
    needed = {name for name, one in parameters.items() if one.default is one.empty} - {"X", "y"}
    models: dict[str, Any] = {}
    if "clf" in needed:
        models |= {"clf": fitted(state.tree), "fit_clf": False}
    if "ensemble" in needed:
        models |= {"ensemble": [fitted(one.tree) for one in state.bagged()], "fit_ensemble": False}
    if lacking := sorted(needed - models.keys() - {"args", "kwargs"}):
        cure = _OWN_ARGUMENTS.replace("clf", lacking[0])
        raise AlstabError(f"{type(strategy).__name__} also needs {listing(lacking)}. {cure}")
    models = {name: value for name, value in models.items() if name in parameters}
    size = min(state.batch_size, len(state.pool))
    try:
        picked, utilities = query(X, y, **models, batch_size=size, return_utilities=True)
    except TypeError as error:
        if not models:
            raise
        raise AlstabError(
            f"The run's own model does not suit it ({error}). {_OWN_ARGUMENTS}"
        ) from None
    in_pool = np.full(len(rows), -1)
    in_pool[places := rows.searchsorted(state.pool)] = np.arange(len(state.pool))
    chosen = in_pool[np.ravel(picked)]
    if chosen.min() < 0 or len(set(chosen.tolist())) < size:
        raise AlstabError(f"{type(strategy).__name__} picked a labelled row, or one row twice.")
    return chosen, np.nan_to_num(utilities[0][places])


def _as_numbers(cells: Array, is_nominal: Array) -> Array:
    """Make nominal columns one-hot. An unknown number is the median, and is marked beside it."""
    columns = []
    for column, nominal in zip(cells.T, is_nominal, strict=True):
        is_known = np.isfinite(column)
        if nominal:
            columns += [column == code for code in np.unique(column[is_known])]
        elif is_known.all():
            columns.append(column)
        elif is_known.any():
            columns += [np.where(is_known, column, np.median(column[is_known])), ~is_known]
    return np.ascontiguousarray(np.column_stack(columns), dtype=np.float64)


class _Fitted(SkactivemlClassifier):  # type: ignore[misc]
    """A model that has already predicted every row. `known` maps a row's bytes to its index."""

    def __init__(self, known: dict[bytes, int], shares: Array, missing_label: Any) -> None:
        super().__init__(classes=np.arange(shares.shape[1]), missing_label=missing_label)
        self.known, self.shares, self.classes_ = known, shares, self.classes

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        raise AlstabError(f"This strategy fits a classifier by itself. {_OWN_ARGUMENTS}")

    def __sklearn_clone__(self) -> "_Fitted":
        return self

    def predict_proba(self, X: Any) -> Array:
        places = [self.known[row.tobytes()] for row in np.ascontiguousarray(X, dtype=np.float64)]
        return self.shares[places]

    def predict(self, X: Any) -> Array:
        return np.asarray(self.predict_proba(X).argmax(axis=1))
