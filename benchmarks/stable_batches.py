"""The anchored learner as 40 tables grow batch by batch, and when a large rule's class flips."""

import numpy as np
import pandas as pd
from common import show
from stable_common import (
    PARTS,
    RESAMPLE_FIGURES,
    TARGET,
    Table,
    by_split,
    options,
    resample_scores,
    show_means,
    show_pair,
    show_spread,
    show_tests,
    tables,
    warehouse,
)

from alstab import Warehouse

PAIR = "anchored", "entropy"
FLIPPED_BATCHES = 2


def after_a_flip(store: Warehouse, table: Table) -> dict[str, object]:
    """Fit a quarter of the training rows. In the rest, the largest rule's class trades places with
    the next class. The figures are shares of the held-out rows.
    """
    name, frame = f"flipped-{table.name}", table.frame.sample(frac=1, random_state=0)
    held, first, later = (
        frame.iloc[rows]
        for rows in np.split(np.arange(len(frame)), [len(frame) // 3, len(frame) // 2])
    )
    control = f"unflipped-{table.name}"
    for model in (name, control):
        # adult's capital gain stops at 99999
        store.fit(first, target=TARGET, name=model, replace=True, independent=True, known="99999")
    before, ahead = store.predict(name, held), store.predict(name, later)
    rule = ahead["rule"].mode()[0]
    is_flipped, was_in_rule = (ahead["rule"] == rule).to_numpy(), before["rule"] == rule
    classes = list(first[TARGET].unique())
    old = str(ahead["predicted"][is_flipped].iloc[0])
    new = classes[(classes.index(old) + 1) % len(classes)]
    actual = later[TARGET].astype(str)
    flipped = later.assign(
        **{TARGET: actual.mask(is_flipped, actual.replace({old: new, new: old}))}
    )
    for rows in np.array_split(np.arange(len(later)), FLIPPED_BATCHES):
        store.update(name, flipped.iloc[rows], window="all")
        store.update(control, later.iloc[rows], window="all")
    after, unflipped = store.predict(name, held), store.predict(control, held)
    return {
        "learner": "anchored",
        "dataset": table.name,
        "in the rule": was_in_rule.mean(),
        "get the new class": (after["predicted"].astype(str) == new)[was_in_rule].mean(),
        "others keep their rule": (after["rule"] == before["rule"])[~was_in_rule].mean(),
        "with no flip": (unflipped["rule"] == before["rule"])[~was_in_rule].mean(),
    }


def main() -> None:
    parser = options(__doc__, runs=2)
    parser.add_argument("--splits", type=int, default=5, help="how many evaluation sets")
    arguments = parser.parse_args()
    given = tables(arguments)
    with warehouse(arguments, given) as store:
        store.run(
            "resample",
            study="growing",
            datasets=[table.name for table in given],
            perturbations="growing",
            learners=PAIR,
            runs=arguments.runs,
            splits=arguments.splits,
            jobs=arguments.jobs,
        )
        last = store.sql("""
            select
                criterion as learner, dataset,
                avg(score) filter (statistic = 'error') as "last error",
                avg(score) filter (statistic = 'balanced-error') as "last balanced error"
            from (from curves union all by name from class_curves_in('growing'))
            where study = 'growing' and iteration = 7 group by all
        """)
        scores = resample_scores(store, "growing")[["learner", "dataset", "stability"]].merge(last)
        show_spread(by_split(store, "growing"), PAIR)
        show_pair(scores, *PAIR)
        show_means(scores, given, PAIR, PARTS)
        show_tests(store, "growing", PAIR, RESAMPLE_FIGURES[:1])
        flips = pd.DataFrame(after_a_flip(store, table) for table in given)
        show(list(flips.columns[1:]), flips.iloc[:, 1:].itertuples(index=False))
        show_means(flips, given, ["anchored"], PARTS)


if __name__ == "__main__":
    main()
