"""Two fitted trees compared, by the same SQL that scores a study."""

import math
import warnings
from typing import Any

from alstab.errors import AlstabWarning
from alstab.warehouse.file.scratch import scratch
from alstab.warehouse.queries.options import check_epsilon
from alstab.warehouse.rows import Record, select
from alstab.warehouse.sql import literal
from alstab.workflows.importing import Import


def region_stability(tree: Any, other: Any, X: Any, epsilon: float = 0.0) -> float:
    """Return the share of the rows of `X` whose regions in two trees are equivalent.

    Each tree is a fitted C45Classifier or scikit-learn DecisionTreeClassifier. Two thresholds count
    as the same within `epsilon` percent of their column's range in `X`. A row that meets an unknown
    value on its path is left out, with a warning; if all are, the result is NaN.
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


def _compare(macro: str, tree: Any, other: Any, X: Any, options: str = "") -> Record:
    pair = Import([tree, other], X, None, "X")
    with scratch() as connection:
        a, b = pair.store(connection, "pair", "given", replacing=False).records
        call = f"from {macro}({a['tree_id']}, {b['tree_id']}{options})"
        return select(connection, call).records[0]
