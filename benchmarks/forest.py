"""A random forest against scikit-learn's, with the same trees, attributes per node and one core."""

from dataclasses import replace

from common import for_scikit_learn, paper_dataset, parser, show, side_by_side, whole_problem
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

from alstab import C45ForestClassifier
from alstab.data.dataset import Dataset

TREES = 100
SUITES = {"segment": "dwyer-holte", "sat": "ensembles", "letter": "ensembles"}


def compare(dataset: Dataset) -> list[object]:
    problem = whole_problem(replace(dataset, positive=()))
    cells = for_scikit_learn(problem)
    X, held, y, actual = train_test_split(cells, problem.labels, test_size=0.1, random_state=0)
    ours = C45ForestClassifier(TREES, random_state=0)
    theirs = RandomForestClassifier(
        TREES, max_features=cells.shape[1].bit_length(), n_jobs=1, random_state=0
    )
    a, b = side_by_side(
        [lambda: ours.fit(X, y).predict(held), lambda: theirs.fit(X, y).predict(held)], rounds=3
    )
    return [dataset.name, a, b, b / a, *(1 - one.score(held, actual) for one in (ours, theirs))]


def main() -> None:
    folder = parser(__doc__).parse_args().folder
    show(
        ["dataset", "alstab, s", "scikit-learn, s", "ratio", "alstab's error", "scikit-learn's"],
        (compare(paper_dataset(name, folder, suite)) for name, suite in SUITES.items()),
    )


if __name__ == "__main__":
    main()
