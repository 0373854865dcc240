"""Whether a bare fit names the true causes, and whether its figures come true on fresh rows."""

import argparse
import inspect
import re
import runpy
import warnings
from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
import pandas as pd
from common import show, whole_problem
from risk import pruned_cart, same_rule
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
from stable_common import PARTS, TARGET, Table, options, show_means, tables, warehouse

from alstab import RiskTreeClassifier, StableTreeClassifier, Warehouse
from alstab.data.load import load
from alstab.data.options import Loading
from alstab.models.catalogue import find_version

# The constants were chosen on the seeds below 120.
SEEDS, SIZES = range(1000, 1090), (1500, 4000, 10_000)
SAMPLE_SIZE, SAMPLE_COUNT = 1100, 6
FIRST_SHUFFLE = 10  # the curve of Recurs was chosen on earlier ones
BANDS = [-1, 0.1, 0.3, 0.5, 0.75, 1]
BUDGETS = 0.05, 0.15
_MOST_ROWS = 9000


def fit(
    store: Warehouse, frame: pd.DataFrame, name: str = "model", **flags: object
) -> pd.DataFrame:
    # adult's capital gain stops at 99999
    asked = {"target": TARGET, "name": name, "replace": True, "independent": True, "known": "99999"}
    return store.fit(frame, **asked, **flags)


def two_class(arguments: argparse.Namespace) -> list[Table]:
    """Every table, as its commonest class against the rest."""
    found = []
    for table in tables(arguments):
        is_usual = table.frame[TARGET] == table.frame[TARGET].mode()[0]
        frame = table.frame.assign(**{TARGET: np.where(is_usual, "no", "yes")})
        found.append(table._replace(frame=frame.sample(frac=1, random_state=0)))
    return found


def one_hot(frame: pd.DataFrame) -> pd.DataFrame:
    return pd.get_dummies(frame.drop(columns=TARGET, errors="ignore"), prefix_sep="=", dtype=float)


def planted_tables(arguments: argparse.Namespace) -> Iterator[tuple[int, Callable, Callable]]:
    script = runpy.run_path(arguments.folder.parents[1] / "tools" / "planted.py")
    for seed in SEEDS:
        yield SIZES[seed % 3], script["table"](seed), script["found"]


def rules(_: Warehouse, arguments: argparse.Namespace) -> None:
    """The share of planted rules that one leaf matches."""
    rows, rng = [], np.random.default_rng(0)
    for size, draw, found in planted_tables(arguments):
        X, y, _risk, cause = draw(size + 6000, rng)
        trees = {"risk": RiskTreeClassifier(), "stable": StableTreeClassifier()}
        trees |= {f"CART, {cost}/n": pruned_cart(cost, size) for cost in (7, 12)}
        for name, tree in trees.items():
            own = one_hot(X) if "CART" in name else X
            leaves = tree.fit(own[:size], y[:size]).apply(own[size:])
            rows.append([name, found(leaves, cause[size:]), tree.get_n_leaves()])
    means = pd.DataFrame(rows).groupby(0, sort=False).mean()
    show(["learner", "planted rules found", "leaves"], means.itertuples())


def drivers(store: Warehouse, arguments: argparse.Namespace) -> None:
    """The drivers of planted tables, and of the same rows with their classes shuffled."""
    leads, covers, invents, rng = [], [], [], np.random.default_rng(0)
    for size, draw, _ in planted_tables(arguments):
        X, y, *_ = draw(size, rng)
        causes = " ".join(rule for _, rule in inspect.getclosurevars(draw).nonlocals["causes"])
        truth = dict(re.findall(r"(x\d) \S+ (\S+)", causes))
        found = {
            one["attribute"]: one for one in fit(store, X.assign(**{TARGET: y})).attrs["drivers"]
        }
        leads.append(set(list(found)[: len(truth)]) == set(truth))
        covers += [
            name in found and found[name]["cut_low"] <= float(cut) <= found[name]["cut_high"]
            for name, cut in truth.items()
            if "'" not in cut
        ]
        if size == SIZES[0]:
            invents.append(
                bool(fit(store, X.assign(**{TARGET: rng.permutation(y)})).attrs["drivers"])
            )
    header = ["true columns lead", "range covers the cut", "a driver in pure noise"]
    show(header, [[float(np.mean(one)) for one in (leads, covers, invents)]])


def halves(store: Warehouse, arguments: argparse.Namespace) -> None:
    """How far the shares of importance overlap between disjoint halves of a real table."""

    def shares(frame: pd.DataFrame) -> dict[str, pd.Series]:
        X, y = one_hot(frame), frame[TARGET]
        train, test, known, held = train_test_split(X, y, random_state=0, stratify=y)
        forest = RandomForestClassifier(random_state=0).fit(train, known)
        permuted = permutation_importance(
            forest, test, held, scoring="roc_auc", n_repeats=3, random_state=0
        )
        theirs = {
            "forest, by permutation": permuted.importances_mean.clip(0),
            "one CART": pruned_cart(7, len(X)).fit(X, y).feature_importances_,
        }
        columns = [name.split("=")[0] for name in X]
        ours = {one["attribute"]: one["importance"] for one in fit(store, frame).attrs["drivers"]}
        return {"drivers": pd.Series(ours, dtype=float)} | {
            name: pd.Series(own).groupby(columns).sum() for name, own in theirs.items()
        }

    given, rows = two_class(arguments), []
    for table in given:
        frame = table.frame[:_MOST_ROWS]
        first, second = shares(frame[::2]), shares(frame[1::2])
        for name in first:
            pair = pd.concat([one[name] / one[name].sum() for one in (first, second)], axis=1)
            rows.append([name, table.name, pair.fillna(0).min(axis=1).sum()])
    scores = pd.DataFrame(rows, columns=["learner", "dataset", "overlap"])
    show_means(scores, given, first, PARTS)
    wide = scores.pivot(index="dataset", columns="learner", values="overlap")
    show(
        ["where it loses", *wide],
        wide[wide["drivers"] < wide["forest, by permutation"]].itertuples(),
    )


def samples(arguments: argparse.Namespace) -> Iterator[tuple[Table, list[pd.DataFrame]]]:
    """Disjoint samples of each table that has enough rows for four, drawn anew in each run."""
    for table, run in product(two_class(arguments), range(arguments.runs)):
        frame = table.frame.sample(frac=1, random_state=FIRST_SHUFFLE + run)
        if (count := min(len(frame) // SAMPLE_SIZE, SAMPLE_COUNT)) >= 4:
            parts = [frame[part * SAMPLE_SIZE :][:SAMPLE_SIZE] for part in range(count)]
            yield table._replace(name=f"{table.name}-{run}"), parts


def show_bands(rows: list[list[object]], figure: str) -> None:
    frame = pd.DataFrame(rows, columns=["part", "says", "fresh"])
    for part in PARTS:
        own = frame if part == "all" else frame[frame.part == part]
        bands = own.groupby(pd.cut(own.says, BANDS), observed=True)
        means = bands.agg(says=("says", "mean"), fresh=("fresh", "mean"), count=("says", "size"))
        show(
            [f"{figure} says ({part})", "fresh samples give", "count"],
            means.itertuples(index=False),
        )


def recurs(store: Warehouse, arguments: argparse.Namespace) -> None:
    """Each rule's Recurs, against the share of the other samples whose model has that rule."""
    rows = []
    for table, parts in samples(arguments):
        for learner in ("risk", "stable"):
            fitted = [regions(store, part, learner) for part in parts]
            for own, part in zip(fitted, parts, strict=True):
                dataset = load(part, Loading(TARGET, known="99999")).dataset
                spans = whole_problem(dataset).spans()  # without outliers, as in a model
                reach = pd.Series(0.05 * spans, [one.name for one in dataset.attributes])
                for recurrence, rule in own:
                    others = (other for other in fitted if other is not own)
                    has = [any(same_rule(rule, one, reach) for _, one in other) for other in others]
                    rows.append([table.part, recurrence, np.mean(has)])
    show_bands(rows, "Recurs")


def regions(store: Warehouse, frame: pd.DataFrame, learner: str) -> list[tuple[float, list]]:
    """Each rule's Recurs and its conditions, which name their columns and values."""
    recurrences = fit(store, frame, learner=learner).set_index("rule")["recurrence"]
    with store.store.read() as connection:
        version = find_version(connection, "model").load()
    found = []
    for leaf, region in version.tree.regions().items():
        named = []
        for one in region.conditions:
            name, values = version.tree.attributes[one.attribute]
            value = None if one.value is None else values[one.value]
            named.append(
                (
                    name,
                    (region.class_code, one.outcome < 0, value)
                    if value
                    else (region.class_code, one.outcome),
                    one.threshold,
                )
            )
        found.append((recurrences[version.rules[leaf]], sorted(named, key=repr)))
    return found


def stability(store: Warehouse, arguments: argparse.Namespace) -> None:
    """The figure of `stability` on one sample, against trees on all the disjoint samples."""
    rows, learners = {"bootstrap": [], "halves": []}, ["entropy", "stable", "risk"]
    asked = {"target": TARGET, "independent": True, "known": "99999", "learners": learners}
    for table, parts in samples(arguments):
        joined = pd.concat(part.assign(sample=f"s{place}") for place, part in enumerate(parts))
        fresh = store.stability(joined, name=table.name, by="sample", **asked)
        for (place, part), (way, own) in product(enumerate(parts[:2]), rows.items()):
            says = store.stability(part, name=f"{table.name}-{place}", perturbation=way, **asked)
            both = says.merge(fresh, on="criterion")[["region_stability_x", "region_stability_y"]]
            own += [[table.part, *pair] for pair in both.to_numpy()]
    for way, own in rows.items():
        show_bands(own, f"stability under {way}")


def budget(store: Warehouse, arguments: argparse.Namespace) -> None:
    """What a budget flags and finds on held-out rows, beside the top of a CART of 16 leaves."""
    given, rows = two_class(arguments), []
    for table in given:
        frame = table.frame[:_MOST_ROWS]
        X, is_case, known = one_hot(frame), (frame[TARGET] == "yes").to_numpy(), 2 * len(frame) // 3
        cart = DecisionTreeClassifier(max_leaf_nodes=16, min_samples_leaf=0.01, random_state=0)
        risks, cases = (
            cart.fit(X[:known], is_case[:known]).predict_proba(X[known:])[:, 1],
            is_case[known:],
        )
        ranks = np.unique(-risks, return_inverse=True)[1]
        curve = [
            np.append(0, np.bincount(ranks, one).cumsum()) / one.sum()
            for one in (np.ones(len(cases)), cases)
        ]
        for share in BUDGETS:
            fit(store, frame[:known], budget=share, positive="yes")
            is_flagged = (store.predict("model", frame[known:])["predicted"] == "yes").to_numpy()
            figures = is_flagged.mean() / share, is_flagged[cases].mean(), np.interp(share, *curve)
            rows.append([f"{share:.0%}", table.name, *figures])
    scores = pd.DataFrame(
        rows, columns=["learner", "dataset", "budget used", "found", "CART finds"]
    )
    show_means(scores, given, scores["learner"].unique(), PARTS)
    is_short = ~scores["budget used"].between(0.85, 1.25)
    is_short |= scores["found"] < 0.95 * scores["CART finds"]
    show(["budget", *scores.columns[1:]], scores[is_short].itertuples(index=False))


def main() -> None:
    trials = {one.__name__: one for one in (rules, drivers, halves, recurs, stability, budget)}
    parser = options(__doc__, runs=3)
    parser.add_argument("--trials", nargs="+", choices=trials, default=list(trials))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in arguments.trials:
        with warehouse(arguments, []) as store:
            trials[name](store, arguments)


if __name__ == "__main__":
    main()
