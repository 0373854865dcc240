"""The risk tree beside its rivals, on disjoint halves of the two-class tables and on the flights.

A third of a table is held out, and each method is fitted on each half of the rest. Stability is
the class-balanced share of held-out rows that two trees put under one rule, at epsilon 5. No class
is part of a rule, for any method. It needs the packages imodels and optbinning.
"""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import alstab, show
from grouped_tables import flights
from imodels import FIGSClassifier, HSTreeClassifier
from optbinning import BinningProcess
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier
from stable_common import PARTS, TARGET, options, show_means, tables

from alstab import RiskTreeClassifier, StableTreeClassifier
from alstab.importing.reading import read_fitted


def cart() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(max_leaf_nodes=16, min_samples_leaf=0.01, random_state=0)


def rivals(columns: list[str]) -> dict:
    return {
        "risk": RiskTreeClassifier(),
        "CART, 16 leaves": cart(),
        "the same, shrunk (imodels)": HSTreeClassifier(cart(), reg_param=20),
        "stable": StableTreeClassifier(),
        "FIGS, 15 tests": FIGSClassifier(max_rules=15),
        "optbinning's scorecard": make_pipeline(BinningProcess(columns), LogisticRegression()),
        "gradient boosting": HistGradientBoostingClassifier(random_state=0),
    }


def rules_of(model: object, X: pd.DataFrame) -> tuple[dict, np.ndarray] | None:
    """By leaf its conditions, and each row's leaf."""
    model = getattr(model, "estimator_", model)
    if not hasattr(model, "get_n_leaves"):
        return None
    tree = read_fitted(model, [f"x{place}" for place in range(X.shape[1])])
    return {leaf: one.conditions for leaf, one in tree.regions().items()}, model.apply(X)


def stability(pair: list, X: pd.DataFrame, y: np.ndarray) -> float:
    (first, at_first), (second, at_second) = pair
    numbers = X.select_dtypes("number")
    reach = (0.05 * (numbers.max() - numbers.min())).reindex(X.columns).to_numpy()
    is_kept = np.zeros(len(y), bool)
    for leaf, other in set(zip(at_first, at_second, strict=True)):
        ours, theirs = first[leaf], second[other]
        if ours and [one[:2] for one in ours] == [one[:2] for one in theirs]:
            gaps = (
                (a.attribute, a.threshold, b.threshold) for a, b in zip(ours, theirs, strict=True)
            )
            if all(a == b or abs(a - b) <= reach[at] for at, a, b in gaps):
                is_kept |= (at_first == leaf) & (at_second == other)
    return (is_kept[y].mean() + is_kept[~y].mean()) / 2


def measured(X: pd.DataFrame, y: np.ndarray, halves: list, held: np.ndarray, **groups) -> list:
    one_hot, rows = pd.get_dummies(X, dtype=float).astype(float), []
    one_hot = one_hot.fillna(one_hot.median())
    for name in rivals([]):
        own = X if name in ("risk", "stable") else one_hot
        given = groups if name == "risk" else {}
        fitted = [rivals(list(own))[name] for _ in halves]
        for model, half in zip(fitted, halves, strict=True):
            model.fit(own.iloc[half], y[half].astype(int), **given)
        risks = [model.predict_proba(own.iloc[held])[:, 1].clip(0, 1) for model in fitted]
        scores = [
            np.mean([score(y[held], one) for one in risks])
            for score in (roc_auc_score, brier_score_loss)
        ]
        rules = [rules_of(model, own.iloc[held]) for model in fitted]
        leaves = np.mean([len(one[0]) for one in rules]) if rules[0] else np.nan
        alike = stability(rules, own.iloc[held], y[held]) if rules[0] and rules[1:] else np.nan
        rows.append([name, *scores, leaves, alike])
    return rows


def costs(folder: Path) -> None:
    rng, seconds = np.random.default_rng(0), {}
    for learner, count in [("stable", 50), ("risk", 50), ("risk", 500)]:
        frame = pd.DataFrame(rng.normal(size=(200_000, 8)).round(2)).add_prefix("x")
        codes = rng.integers(count, size=len(frame))
        odds = frame.x0 + (frame.x1 > 0) * frame.x2 + np.sin(codes) - 3
        frame = frame.assign(
            site=[f"s{code}" for code in codes], y=rng.logistic(size=len(frame)) < odds
        )
        frame.to_csv(path := folder / "large.csv", index=False)
        fit = "fit", path, "--learner", learner, "--replace", "--db", folder / "large.duckdb"
        seconds[f"{learner}, {count} values"] = alstab(*fit).cpu_seconds
    show(["fit on 200,000 rows", "CPU s"], seconds.items())


def main() -> None:
    parser = options(__doc__, runs=5)
    parser.add_argument("--shuffle-columns", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    given, rows = [one for one in tables(arguments) if one.frame[TARGET].nunique() == 2], []
    for table in given:
        X, y = table.frame.drop(columns=TARGET), table.frame[TARGET].cat.codes.to_numpy() == 1
        for run in range(arguments.runs):
            X = X.sample(frac=1, axis=1, random_state=run) if arguments.shuffle_columns else X
            *halves, held = (
                part for _, part in StratifiedKFold(3, shuffle=True, random_state=run).split(X, y)
            )
            rows += [
                [name, table.name, *figures] for name, *figures in measured(X, y, halves, held)
            ]
    header = ["learner", "dataset", "AUC", "Brier", "leaves", "stability"]
    scores = pd.DataFrame(rows, columns=header).groupby(header[:2], as_index=False).mean()
    show_means(scores, given, rivals([]), PARTS)
    wide = scores.pivot(index="dataset", columns="learner")
    for figure in ("AUC", "stability"):
        pair = wide[figure][["risk", "CART, 16 leaves"]]
        show(
            [f"where it loses in {figure}", *pair],
            pair[pair.iloc[:, 0] < pair.iloc[:, 1]].itertuples(),
        )

    frame = flights()
    days, y = frame.pop("date"), frame.pop("late").to_numpy() == "yes"
    spring, rest = np.flatnonzero(days < "2013-04"), np.flatnonzero(days >= "2013-04")
    show(["flights", *header[2:]], measured(frame, y, [spring], rest, groups=days.iloc[spring]))
    with tempfile.TemporaryDirectory() as folder:
        costs(Path(folder))


if __name__ == "__main__":
    main()
