"""The risk tree beside its rivals, on disjoint halves of the two-class tables and on the flights.

A third of a table is held out, and each method is fitted on each half of the rest. Two figures
compare the trees, as class-balanced shares of the held-out rows. Under "same rows" a row's two
leaves overlap by nine tenths. Under "same rule" they have the same tests, at epsilon 5. No class is
part of a rule, for any method. It needs the package imodels.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from common import show
from grouped_tables import flights
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier
from stable_common import PARTS, TARGET, options, show_means, tables

from alstab import C45Classifier, RiskTreeClassifier
from alstab.importing.reading import read_fitted


def pruned_cart(cost: float, rows: int) -> DecisionTreeClassifier:
    settings = {"criterion": "entropy", "min_samples_leaf": 0.01, "random_state": 0}
    return DecisionTreeClassifier(ccp_alpha=cost / rows, **settings)


def rivals(rows: int) -> dict:
    from imodels import HSTreeClassifier

    sixteen = DecisionTreeClassifier(max_leaf_nodes=16, min_samples_leaf=0.01, random_state=0)
    return {
        "risk": RiskTreeClassifier(),
        **{f"CART, {cost}/n": pruned_cart(cost, rows) for cost in (5, 7, 9, 12)},
        "CART of 16 leaves, shrunk": HSTreeClassifier(sixteen, reg_param=20),
        "C4.5": C45Classifier(),
        "logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
        "gradient boosting": HistGradientBoostingClassifier(random_state=0),
    }


def rules_of(model: object, X: pd.DataFrame) -> tuple[dict, np.ndarray] | None:
    """By leaf its conditions, and each row's leaf."""
    model = getattr(model, "estimator_", model)
    if not hasattr(model, "get_n_leaves"):
        return None
    tree = read_fitted(model, [f"x{place}" for place in range(X.shape[1])])
    return {leaf: one.conditions for leaf, one in tree.regions().items()}, model.apply(X)


def same_rule(ours: Sequence, theirs: Sequence, reach: Any) -> bool:
    """Each condition is a column, an outcome and a threshold, which may differ by its `reach`."""
    if not ours or [one[:2] for one in ours] != [one[:2] for one in theirs]:
        return False
    pairs = zip(ours, theirs, strict=True)
    return all(a == b or abs(a - b) <= reach[at] for (at, _, a), (_, _, b) in pairs)


def stability(pair: list, X: pd.DataFrame, y: np.ndarray) -> list[float]:
    (first, at_first), (second, at_second) = pair
    numbers = X.select_dtypes("number")
    reach = (0.05 * (numbers.max() - numbers.min())).reindex(X.columns).to_numpy()
    is_kept = np.zeros((2, len(y)), bool)
    for leaf, other in set(zip(at_first, at_second, strict=True)):
        ours, theirs = at_first == leaf, at_second == other
        if first.get(leaf) and second.get(other):
            is_kept[0] |= ours & theirs & ((ours & theirs).sum() >= 0.9 * (ours | theirs).sum())
            is_kept[1] |= ours & theirs & same_rule(first[leaf], second[other], reach)
    return list((is_kept[:, y].mean(axis=1) + is_kept[:, ~y].mean(axis=1)) / 2)


def measured(X: pd.DataFrame, y: np.ndarray, halves: list, held: np.ndarray, **groups) -> list:
    one_hot, rows = pd.get_dummies(X, dtype=float).astype(float), []
    one_hot = one_hot.fillna(one_hot.median())
    for name in rivals(1):
        own = X if name in ("risk", "C4.5") else one_hot
        given = groups if name == "risk" else {}
        fitted = [rivals(len(half))[name] for half in halves]
        for model, half in zip(fitted, halves, strict=True):
            model.fit(own.iloc[half], y[half].astype(int), **given)
        risks = [model.predict_proba(own.iloc[held])[:, 1].clip(0, 1) for model in fitted]
        auc = np.mean([roc_auc_score(y[held], one) for one in risks])
        error = np.mean([model.predict(own.iloc[held]) != y[held] for model in fitted])
        rules = [rules_of(model, own.iloc[held]) for model in fitted]
        leaves = np.mean([len(one[0]) for one in rules]) if rules[0] else np.nan
        alike = stability(rules, own.iloc[held], y[held]) if rules[0] and rules[1:] else [None] * 2
        rows.append([name, auc, error, leaves, *alike])
    return rows


def main() -> None:
    parser = options(__doc__, runs=10)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    given, rows = [one for one in tables(arguments) if one.frame[TARGET].nunique() == 2], []
    for table in given:
        X, y = table.frame.drop(columns=TARGET), table.frame[TARGET].cat.codes.to_numpy() == 1
        for run in range(arguments.runs):
            *halves, held = (
                part for _, part in StratifiedKFold(3, shuffle=True, random_state=run).split(X, y)
            )
            rows += [
                [name, table.name, *figures] for name, *figures in measured(X, y, halves, held)
            ]
    header = ["learner", "dataset", "AUC", "error", "leaves", "same rows", "same rule"]
    scores = pd.DataFrame(rows, columns=header).groupby(header[:2], as_index=False).mean()
    show_means(scores, given, rivals(1), PARTS)
    wide = scores.pivot(index="dataset", columns="learner")
    for figure in ("AUC", "same rows"):
        pair = wide[figure][["risk", "CART, 7/n"]]
        show(
            [f"where it loses in {figure}", *pair],
            pair[pair.iloc[:, 0] < pair.iloc[:, 1]].itertuples(),
        )

    frame = flights()
    days, y = frame.pop("date"), frame.pop("late").to_numpy() == "yes"
    spring, rest = np.flatnonzero(days < "2013-04"), np.flatnonzero(days >= "2013-04")
    show(["flights", *header[2:]], measured(frame, y, [spring], rest, groups=days.iloc[spring]))


if __name__ == "__main__":
    main()
