"""A QBag run, stored and scored, against plain loops of the same protocol that store nothing."""

import tempfile
import warnings
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from common import for_scikit_learn, paper_dataset, parser, show, show_mean, side_by_side
from sklearn.ensemble import BaggingClassifier
from sklearn.tree import DecisionTreeClassifier

from alstab import Warehouse
from alstab.arrays import Array
from alstab.learners.precompile import load_kernels
from alstab.studies.experiments import Active
from alstab.studies.options import ActiveSettings

DATASETS = ("wdbc", "german", "nursery", "pendigits", "letter")
SETTINGS = ActiveSettings()
RUNS = 25

# From cells, labels, the labelled rows, the pool and a count, to the rows to label next.
Picker = Callable[[Array, Array, Array, Array, int], Array]
rng = np.random.default_rng(0)


def new_tree() -> DecisionTreeClassifier:
    return DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2)


def pick_by_hand(X: Array, y: Array, labelled: Array, pool: Array, count: int) -> Array:
    votes, candidates = np.zeros(len(pool)), X[pool]
    for _ in range(SETTINGS.committee):
        sample = rng.choice(labelled, len(labelled))
        votes += new_tree().fit(X[sample], y[sample]).predict(candidates)
    margins = np.abs(2 * votes - SETTINGS.committee) + rng.random(len(pool))
    return pool[np.argsort(margins)[:count]]


def pick_by_library(X: Array, y: Array, labelled: Array, pool: Array, count: int) -> Array:
    from skactiveml.classifier import SklearnClassifier
    from skactiveml.pool import QueryByCommittee

    known = np.full(len(y), np.nan)
    known[labelled] = y[labelled]
    committee = SklearnClassifier(BaggingClassifier(new_tree(), SETTINGS.committee), classes=[0, 1])
    strategy = QueryByCommittee(method="vote_entropy")
    picked: Array = strategy.query(X, known, committee, candidates=pool, batch_size=count)
    return picked


def plain_run(study: Active, X: Array, pick: Picker) -> None:
    y, held = study.problem.labels, X[study.evaluation]
    labelled = rng.permutation(study.training)[: study.initial]
    while True:
        new_tree().fit(X[labelled], y[labelled]).predict(held)
        if not (left := study.initial + study.budget - len(labelled)):
            return
        pool = np.setdiff1d(study.training, labelled)
        labelled = np.append(labelled, pick(X, y, labelled, pool, min(study.batch, left)))


def seconds_per_run(
    name: str, folder: Path, warehouse: Warehouse, pickers: list[Picker]
) -> list[float]:
    """CPU time, which for us takes in the writer's threads."""
    warehouse.add_suite("dwyer-holte", folder, only=name)
    study = Active(paper_dataset(name, folder), SETTINGS, seed=0)
    X, rounds = for_scikit_learn(study.problem), 3 if len(study.training) < 1000 else 1
    studies = (f"{name} {number}" for number in range(rounds))
    options = {"datasets": name, "samplers": "qbag", "criteria": "entropy", "runs": RUNS, "jobs": 1}
    ours, *theirs = side_by_side(
        [
            lambda: warehouse.run(study=next(studies), **options),
            *(partial(plain_run, study, X, pick) for pick in pickers),
        ],
        rounds,
    )
    return [ours / RUNS, *theirs]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--loop-only", action="store_true", help="leave scikit-activeml out")
    asked = options.parse_args()
    rivals: dict[str, Picker] = {"scikit-learn": pick_by_hand}
    if not asked.loop_only:
        rivals["scikit-activeml"] = pick_by_library
    warnings.simplefilter("ignore")
    load_kernels(["entropy"])
    with tempfile.TemporaryDirectory() as scratch:
        warehouse, pickers = Warehouse(Path(scratch) / "qbag.duckdb"), list(rivals.values())
        times = {name: seconds_per_run(name, asked.folder, warehouse, pickers) for name in DATASETS}
    for place, rival in enumerate(rivals, 1):
        rows = [[name, own[0], own[place], own[place] / own[0]] for name, own in times.items()]
        show(["dataset", "alstab, s", f"{rival}, s", "ratio"], rows)
        show_mean(rival, (own[place] / own[0] for own in times.values()))


if __name__ == "__main__":
    main()
