"""Grow plus prune on coded data, against scikit-learn's entropy tree."""

from dataclasses import replace

import numpy as np
from common import (
    for_scikit_learn,
    paper_dataset,
    parser,
    show,
    show_mean,
    side_by_side,
    whole_problem,
)
from sklearn.tree import DecisionTreeClassifier

from alstab.kernels.c45.grower import C45
from alstab.studies.problem import Problem
from alstab.trees.options import TreeOptions

TRAINING_SETS = {"letter": 5000, "pendigits": 3000, "nursery": 3500, "german": 400, "wdbc": 250}


def milliseconds(problem: Problem, size: int, samples: int) -> list[float]:
    """Ours, then scikit-learn's on one-hot and on ordinal codes. Each tree has its own sample."""
    rng = np.random.default_rng(0)
    drawn = [np.sort(rng.permutation(len(problem.labels))[:size]) for _ in range(samples)]
    learner = C45(problem.coded, TreeOptions())
    theirs = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=2, random_state=0)
    one_hot, ordinal = (
        [(cells[rows], problem.labels[rows]) for rows in drawn]
        for cells in (for_scikit_learn(problem), for_scikit_learn(problem, one_hot=False))
    )
    rivals = [
        lambda: [learner.fit(rows) for rows in drawn],
        lambda: [theirs.fit(*sample) for sample in one_hot],
        lambda: [theirs.fit(*sample) for sample in ordinal],
    ]
    return [1000 * seconds / samples for seconds in side_by_side(rivals, rounds=5)]


def main() -> None:
    folder = parser(__doc__).parse_args().folder
    times = {
        f"{name}, {size:,} rows": milliseconds(whole_problem(paper_dataset(name, folder)), size, 25)
        for name, size in TRAINING_SETS.items()
    }
    five = list(times.values())
    letters = whole_problem(replace(paper_dataset("letter", folder), positive=()))
    times["letter, 26 classes, 18,000 rows"] = milliseconds(letters, 18_000, 2)
    show(
        ["training set", "alstab, ms", "scikit-learn, ms", "ratio", "ratio on ordinal codes"],
        ([name, a, b, b / a, c / a] for name, (a, b, c) in times.items()),
    )
    show_mean("first five", (b / a for a, b, _ in five))
    show_mean("first five, on ordinal codes", (c / a for a, _, c in five))


if __name__ == "__main__":
    main()
