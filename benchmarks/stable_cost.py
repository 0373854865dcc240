"""One stable tree against scikit-learn's forest of 100 on one core, and on ten times the rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from common import for_scikit_learn, paper_dataset, parser, show, side_by_side, whole_problem
from sklearn.ensemble import RandomForestClassifier

from alstab import StableTreeClassifier
from alstab.arrays import Array
from alstab.data.dataset import Dataset
from alstab.data.frames import cells_frame
from alstab.data.load import load
from alstab.data.options import Loading

MADE_UP_ROWS = 200_000


def times(X: pd.DataFrame, y: Array) -> list[float]:
    """Of a fit on all the rows, and on a tenth."""
    tenth = np.random.default_rng(0).permutation(len(y))[: len(y) // 10]
    few, tree = X.iloc[tenth], StableTreeClassifier()
    whole, part = side_by_side([lambda: tree.fit(X, y), lambda: tree.fit(few, y[tenth])], rounds=3)
    return [whole, whole / part]


def compare(dataset: Dataset) -> list[object]:
    problem = whole_problem(dataset)
    X = cells_frame(problem.cells, [dataset.attributes[place] for place in problem.attributes])
    cells, forest = for_scikit_learn(problem), RandomForestClassifier(n_jobs=1, random_state=0)
    (theirs,) = side_by_side([lambda: forest.fit(cells, problem.labels)], rounds=2)
    ours, growth = times(X, problem.labels)
    return [dataset.name, len(X), ours, growth, theirs, ours / theirs]


def made_up() -> list[object]:
    """Ten continuous columns and noisy labels, on which a tree grows deep before it is pruned."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(MADE_UP_ROWS, 10))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=len(X)) > 0
    return ["made up", len(X), *times(pd.DataFrame(X), y), None, None]


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--more", type=Path, help="the folder of adult.csv")
    arguments = options.parse_args()
    folder = arguments.folder
    adult = load((arguments.more or folder.parent / "more") / "adult.csv", Loading("class")).dataset
    show(
        ["table", "rows", "stable, s", "against a tenth of the rows", "forest, s", "ratio"],
        [compare(paper_dataset("letter", folder, "ensembles")), compare(adult), made_up()],
    )


if __name__ == "__main__":
    main()
