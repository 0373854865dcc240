"""Compares two trees that are in no warehouse, by the same SQL as those that are."""

import math
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from duckdb import DuckDBPyConnection

from alstab.errors import AlstabWarning
from alstab.importing.given_rows import given_dataset
from alstab.importing.import_trees import measure_runs, whole_problem
from alstab.importing.runs import Run
from alstab.queries.parameters import check_epsilon
from alstab.registry import IMPORTED
from alstab.storage.datasets import store_dataset
from alstab.storage.migrate import scratch_warehouse
from alstab.storage.sql import Record, literal, select
from alstab.storage.studies import Study
from alstab.studies.artifacts import store_measured


def region_stability(tree: Any, other: Any, X: Any, epsilon: float = 0.0) -> float:
    """Return the share of the rows of `X` whose regions in two trees are equivalent.

    Each tree is one of alstab's or a scikit-learn DecisionTreeClassifier. Two thresholds count as
    the same within `epsilon` percent of their column's range in `X`. A row with an unknown value is
    left out, with a warning, unless both trees say where it goes. If all are, the result is NaN.
    """
    tolerance = f", at_epsilon := {literal(check_epsilon(epsilon))}"
    result = _compare("region_stability", tree, other, X, tolerance)
    if result["left_out"]:
        warnings.warn(
            f"Left out {result['left_out']:,} of {result['left_out'] + result['compared']:,} rows, "
            "which meet an unknown value on their path.",
            AlstabWarning,
            stacklevel=2,
        )
    return math.nan if result["score"] is None else float(result["score"])


def agreement(tree: Any, other: Any, X: Any) -> float:
    """Return the share of the rows of `X` to which two trees give the same class."""
    return float(_compare("agreement", tree, other, X)["score"])


@contextmanager
def stored_pair(
    tree: Any, other: Any, X: Any, *, as_models: bool = False
) -> Iterator[DuckDBPyConnection]:
    """Yield a warehouse in memory, which holds the two as the trees 1 and 2, measured on `X`."""
    problem = whole_problem(given_dataset(X, None, [tree, other], "X"))
    pair = [Run([tree]), Run([other])]
    runs, _ = measure_runs(pair, problem, problem.examples, as_models=as_models)
    with scratch_warehouse() as connection:
        store_dataset(connection, problem.dataset)
        store_measured(connection, Study("pair", "trees", ()), problem, "given", IMPORTED, runs)
        yield connection


def _compare(macro: str, tree: Any, other: Any, X: Any, options: str = "") -> Record:
    with stored_pair(tree, other, X) as connection:
        return select(connection, f"from {macro}(1, 2{options})").records[0]
