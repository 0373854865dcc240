"""The stable learner against DKM under the paper's protocol with QBag, and on disjoint pools."""

import math
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from stable_common import (
    PARTS,
    options,
    show_means,
    show_pair,
    show_spread,
    show_tests,
    tables,
    warehouse,
)

from alstab import Learner, Warehouse
from alstab.arrays import Array
from alstab.kernels.committees import bagged_trees, count_votes
from alstab.learners.builtin import DKM, Stable
from alstab.learners.settings import Settings
from alstab.studies.options import ActiveSettings
from alstab.trees.coding import CodedTable
from alstab.trees.tree import Grower, Tree

PAIR = "stable", "dkm"
PROTOCOL = ActiveSettings()


class AfterQBag(Learner):
    """Takes its rows as a pool, and gives the last tree of one run of the protocol on it."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    def on(self, table: CodedTable, settings: Settings) -> Grower:
        return _Run(self.learner.on(table, settings), DKM().on(table, settings))


class _Run:
    def __init__(self, grower: Grower, committee: Grower) -> None:
        self.data, self._grower, self._committee = grower.data, grower, committee

    def fit(
        self,
        rows: Array,
        weights: Array | None = None,
        *,
        pool: Array | None = None,
        previous: Tree | None = None,
        seed: int = 0,
    ) -> Tree:
        rng = np.random.default_rng(rows)  # so that both learners buy the same labels
        labelled, pool = np.split(
            rng.permutation(rows), [round(PROTOCOL.initial_share * len(rows))]
        )
        left = math.floor((1 - PROTOCOL.pool_share) * len(pool))
        batch = round(PROTOCOL.batch_share * len(self.data.labels))
        batch = min(max(batch, PROTOCOL.min_batch), PROTOCOL.max_batch)
        while len(pool) > left:
            members = islice(bagged_trees(self._committee, labelled, rng), PROTOCOL.committee)
            margins = np.ptp(count_votes(members, self.data, pool), axis=1) + rng.random(len(pool))
            bought, pool = np.split(pool[margins.argsort()], [min(batch, len(pool) - left)])
            labelled = np.append(labelled, bought)
        return self._grower.fit(labelled, pool=pool, seed=seed)


def one_split(store: Warehouse, seed: int, extent: dict[str, Any]) -> pd.DataFrame:
    """By learner and dataset. The seed draws the held-out third, and the runs."""
    study = f"split{seed}"
    store.run("active", study=study, seed=seed, samplers="qbag", learners=PAIR, **extent)
    return store.sql(f"""
        select
            criterion as learner, dataset, {seed} as split,
            any_value(score) filter (statistic = 'runstab' and epsilon = 0) as RunStab,
            any_value(score) filter (statistic = 'error') as error,
            any_value(score) filter (statistic = 'size') as leaves
        from scores where study = '{study}' group by all
    """)


def main() -> None:
    choices = options(__doc__, runs=10)
    choices.add_argument("--splits", type=int, default=5)
    arguments = choices.parse_args()
    given = tables(arguments, has_more=False)
    extent = {"runs": arguments.runs, "jobs": arguments.jobs}
    with warehouse(arguments, given) as store:
        splits = pd.concat(one_split(store, seed, extent) for seed in range(arguments.splits))
        show_spread(splits.rename(columns={"RunStab": "stability"}), PAIR)
        scores = splits.drop(columns="split").groupby(["learner", "dataset"], as_index=False).mean()
        show_pair(scores, *PAIR)
        show_means(scores, given, PAIR, PARTS)

        apart = {"stable, own pool": AfterQBag(Stable()), "dkm, own pool": AfterQBag(DKM())}
        store.run("resample", study="apart", perturbations="halves", learners=apart, **extent)
        scores = store.sql("""
            select criterion as learner, dataset, exact_stability as stability, error, leaves
            from series_stability((select list(series_id) from series where study = 'apart'))
        """)
        print("The last trees of two runs that share no row:\n")
        show_means(scores, given, apart, PARTS)
        ours, rival = apart
        stability = {"statistic": "prevstab", "measure": "region", "epsilon": 0}
        show_tests(store, "apart", (ours, rival), [stability])


if __name__ == "__main__":
    main()
