"""The stable learner against DKM under the paper's protocol with QBag, and on disjoint pools."""

import math
from itertools import islice

import numpy as np
from stable_common import PARTS, options, show_means, show_pair, show_tests, tables, warehouse

from alstab import Learner
from alstab.arrays import Array
from alstab.kernels.committees import bagged, count_votes
from alstab.learners.c45 import DKM
from alstab.learners.settings import Settings
from alstab.learners.stable import Stable
from alstab.studies.settings import ActiveSettings
from alstab.trees.coding import CodedTable
from alstab.trees.grower import Grower
from alstab.trees.tree import Tree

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
        repeats: Array | None = None,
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
            members = islice(bagged(self._committee, labelled, rng), PROTOCOL.committee)
            margins = np.ptp(count_votes(members, self.data, pool), axis=1) + rng.random(len(pool))
            bought, pool = np.split(pool[margins.argsort()], [min(batch, len(pool) - left)])
            labelled = np.append(labelled, bought)
        return self._grower.fit(labelled, pool=pool, seed=seed)


def main() -> None:
    arguments = options(__doc__, runs=25).parse_args()
    given = tables(arguments, has_more=False)
    extent = {"runs": arguments.runs, "jobs": arguments.jobs}
    with warehouse(arguments, given) as store:
        store.run("active", samplers="qbag", learners=PAIR, **extent)
        scores = store.sql("""
            select
                criterion as learner, dataset,
                any_value(score) filter (statistic = 'runstab' and epsilon = 0) as RunStab,
                any_value(score) filter (statistic = 'error') as error,
                any_value(score) filter (statistic = 'size') as leaves
            from scores where study = 'active' group by all
        """)
        show_pair(scores, *PAIR)
        show_means(scores, given, PAIR, PARTS)
        stability = {"statistic": "runstab", "measure": "region", "epsilon": 0}
        show_tests(store, "active", PAIR, [stability, {"statistic": "error"}])

        apart = {"stable, own pool": AfterQBag(Stable()), "dkm, own pool": AfterQBag(DKM())}
        store.run("resample", study="apart", perturbations="halves", learners=apart, **extent)
        scores = store.sql("""
            select criterion as learner, dataset, exact_stability as stability, error, leaves
            from series_stability((select list(series_id) from series where study = 'apart'))
        """)
        print("The last trees of two runs that share no row:\n")
        show_means(scores, given, apart, PARTS)
        ours, rival = apart
        show_tests(store, "apart", (ours, rival), [stability | {"statistic": "prevstab"}])


if __name__ == "__main__":
    main()
