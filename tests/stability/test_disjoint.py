"""Runs that share no row, and the overlap of those that do, against brute force."""

from itertools import combinations
from statistics import mean

import numpy as np
import pytest
from stability.brute_force import weighted_average
from stability.conftest import noisy_table

from alstab import AlstabError, Warehouse

pytestmark = pytest.mark.filterwarnings("ignore::alstab.AlstabWarning")


def placebo(state):
    """Follows one fixed shuffle, and never looks at a label."""
    return np.random.default_rng(0).permutation(len(state.cells))[state.pool]


@pytest.mark.parametrize("study", ["apart", "apart, with blanks"])
def test_the_runs_of_a_pair_share_no_row_and_an_odd_run_gets_a_partner(studied, study):
    rows = studied.sql(f"from selections where study = '{study}'").groupby("run").example.agg(set)
    assert len(rows) == 6
    assert [bool(rows[a] & rows[b]) for a, b in [(1, 2), (3, 4), (5, 6), (1, 3)]] == [0, 0, 0, 1]


def test_overlap_is_the_share_of_their_chosen_rows_that_two_runs_have_in_common(studied):
    study = {"study": "two classes", "methods": "qbag", "learner": "dkm"}
    picks = studied.sql(
        "from selections where study = 'two classes' and sampler = 'qbag' and criterion = 'dkm'"
    )
    expected = {}
    for iteration in range(2, picks.iteration.max() + 1):
        rows = picks[picks.iteration.between(2, iteration)].groupby("run").example.agg(set)
        expected[iteration] = mean(len(a & b) / len(a) for a, b in combinations(rows, 2))
    curve = studied.curve("overlap", **study)
    assert dict(zip(curve.iteration, curve.score, strict=True)) == pytest.approx(expected)
    assert studied.scores("overlap", **study).score.item() == pytest.approx(
        weighted_average(expected)
    )
    assert studied.scores("overlap", study="apart").score.tolist() == [0]
    ranks, errors = (studied.ranks(name, study="two classes") for name in ("runstab", "error"))
    assert ranks.error_rank.tolist() == errors.average_rank.tolist()
    assert ranks.overlap.tolist() == pytest.approx(
        studied.scores("overlap", study="two classes").score
    )


def test_a_placebo_beats_random_only_while_runs_share_their_rows(db):
    warehouse, gains = Warehouse(db), {}
    for seed in range(6):
        warehouse.add(noisy_table(600, 2, seed).drop(columns="gappy"), name=f"t{seed}", target="y")
    for study, disjoint in [("shared", False), ("apart", True)]:
        few = {
            "samplers": ["random", placebo],
            "learners": "entropy",
            "min_batch": 120,
            "max_batch": 120,
        }
        warehouse.run(study=study, disjoint=disjoint, runs=12, jobs=1, **few)
        gains[study] = warehouse.compare(
            "placebo", "random", statistic="runstab", epsilon=5, study=study
        ).iloc[0]
    assert (gains["shared"].verdict, gains["apart"].verdict) == ("win", "none")
    assert abs(gains["apart"].difference) < gains["shared"].difference / 3
    overlap = warehouse.ranks("runstab", study="shared").set_index("method").overlap
    assert overlap["placebo"] > 0.8 > 0.65 > overlap["random"]


def test_the_first_rows_can_be_counted_and_groups_stay_on_one_side(db):
    warehouse, table = Warehouse(db), noisy_table(240, 2, 0).assign(site=np.arange(240) // 4)
    warehouse.add(table, name="t", target="y", group="site")
    few = {"samplers": "random", "learners": "entropy", "runs": 2, "jobs": 1, "disjoint": True}
    warehouse.run(initial=20, **few)
    assert warehouse.sql("from trees where iteration = 1").labelled.tolist() == [20, 20]
    picks = warehouse.sql("from selections join examples using (dataset, example)")
    assert picks.groupby("in_group").run.nunique().max() == 1
    with pytest.raises(AlstabError, match="leaves it no pool"):
        warehouse.run(study="more", initial=80, **few)
