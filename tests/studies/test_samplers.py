"""One contract for every sampler, then what each one scores."""

from collections import Counter

import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import rand_score

from alstab import AlstabError, Round, Sampler, registry
from alstab.data.dataset import Attribute
from alstab.kernels.c45.grower import C45
from alstab.kernels.predict import predict, route
from alstab.studies import samplers
from alstab.studies.samplers import choose_batch, find_sampler, local_variance, round_robin
from alstab.trees.coding import encode_table
from alstab.trees.options import TreeOptions

LABELLED = 60
SAMPLERS = {name: find_sampler(name) for name in registry.SAMPLERS}
every_sampler = pytest.mark.parametrize("sampler", SAMPLERS.values(), ids=SAMPLERS)


def table(class_count=2):
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(LABELLED + 100, 3))
    signal = cells[:, 0] + cells[:, 1] + rng.normal(0, 0.5, len(cells))
    return cells, np.digitize(signal, [0.6, -0.4, -1.2][: class_count - 1][::-1])


def coded(cells, labels):
    return encode_table(
        cells, [Attribute(name) for name in "abc"], labels, max(labels.max() + 1, 2)
    )


def round_on(cells, labels, seed=0, pool=100, criterion="entropy"):
    learner = C45(coded(cells, labels), TreeOptions(criterion))
    labelled, rest = np.arange(LABELLED), np.arange(LABELLED, LABELLED + pool)
    rng = np.random.default_rng(seed)
    return Round(learner, cells, labelled, rest, learner.fit(labelled), 10, rng)


def picks(sampler, *arguments, **options):
    return choose_batch(sampler, round_on(*arguments, **options), 10)[0].tolist()


@every_sampler
@pytest.mark.parametrize(("classes", "criterion"), [(2, "entropy"), (2, "dkm"), (4, "entropy")])
def test_a_batch_is_full_and_distinct_and_follows_from_the_seed(sampler, classes, criterion):
    cells, labels = table(classes)
    cells[::7, 0] = np.nan
    first, again, other = (picks(sampler, cells, labels, s, criterion=criterion) for s in (1, 1, 2))
    assert len(set(first) & set(range(100))) == len(first) == 10
    assert first == again != other


@every_sampler
def test_the_pools_labels_play_no_part(sampler):
    cells, labels = table(3)
    hidden = np.where(np.arange(len(labels)) < LABELLED, labels, 0)
    assert picks(sampler, cells, hidden) == picks(sampler, cells, labels)


@every_sampler
def test_a_pool_smaller_than_the_batch_is_taken_once_each(sampler):
    assert sorted(picks(sampler, *table(), pool=4)) == [0, 1, 2, 3]


@every_sampler
def test_labelled_rows_of_one_class_give_a_leaf_and_a_full_batch(sampler):
    cells, labels = table()
    labels[:LABELLED] = 0
    assert len(round_on(cells, labels).tree.nodes) == 1
    assert len(set(picks(sampler, cells, labels))) == 10


@every_sampler
def test_tied_rows_are_drawn_evenly_and_not_in_their_order(sampler):
    cells, labels = table()
    cells[LABELLED:], labels[LABELLED:] = 0.3, np.repeat([0, 1], 50)
    drawn = [place for seed in range(40) for place in picks(sampler, cells, labels, seed)]
    assert len(set(drawn)) > 90
    assert np.mean(np.array(drawn) < 50) == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("name", ["qbag", "qboost", "uncert", "margin"])
def test_no_row_left_in_the_pool_scores_higher_than_one_in_the_batch(name):
    scores = SAMPLERS[name].score(round_on(*table()))
    assert len(set(scores)) > 1
    assert scores[picks(SAMPLERS[name], *table())].tolist() == sorted(scores, reverse=True)[:10]


def evenness(support):
    first, second = [*sorted(support, reverse=True), 0][:2]
    return 1 - (first - second) / sum(support)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("name", "committee"), [("qbag", Round.bagged), ("qboost", Round.boosted)])
def test_committees_want_the_smallest_gap_between_the_top_two_votes(name, committee, classes):
    state, data = round_on(*table(classes)), coded(*table(classes))
    members, votes = list(committee(state)), [Counter() for _ in state.pool]
    for member in members:
        for row, label in zip(votes, predict(member.tree, data, state.pool), strict=True):
            row[label] += member.vote
    assert len(members) == 10
    assert (len({member.vote for member in members}) > 1) == (name == "qboost")
    expected = [evenness(row.values()) for row in votes]
    assert SAMPLERS[name].score(round_on(*table(classes))) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_uncertainty_wants_the_leaves_whose_labelled_rows_are_most_evenly_split(classes):
    state, data = round_on(*table(classes)), coded(*table(classes))
    leaves = route(state.tree, data, state.labelled)
    expected = [
        evenness(np.bincount(state.labels[leaves == leaf]))
        for leaf in route(state.tree, data, state.pool)
    ]
    assert SAMPLERS["uncert"].score(state) == pytest.approx(expected)


@pytest.mark.parametrize("classes", [2, 4])
def test_bootlv_scores_the_variance_of_laplace_estimates_over_the_rarest_class(classes):
    state, data = round_on(*table(classes)), coded(*table(classes))
    counts = np.array(
        [m.tree.class_weights[route(m.tree, data, state.pool)] for m in state.bagged()], dtype=float
    )
    estimates = (counts + 1) / (counts.sum(axis=2, keepdims=True) + classes)
    rarest = Counter(state.labels).most_common()[-1][0]
    expected = 10 * estimates.var(axis=0).sum(axis=1) / estimates[:, :, rarest].mean(axis=0)
    assert SAMPLERS["bootlv"].score(round_on(*table(classes))) == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("classes", [2, 4])
def test_margin_wants_the_smallest_gap_between_the_top_two_mean_probabilities(classes):
    state, data = round_on(*table(classes)), coded(*table(classes))
    counts = np.array(
        [m.tree.class_weights[route(m.tree, data, state.pool)] for m in state.bagged()], dtype=float
    )
    means = (counts / counts.sum(axis=2, keepdims=True)).mean(axis=0)
    expected = [evenness(row) for row in means]
    assert SAMPLERS["margin"].score(round_on(*table(classes))) == pytest.approx(expected)


def test_cluster_margin_takes_one_from_each_group_of_its_shortlist_the_smallest_first():
    assert round_robin(np.array([7, 7, 3, 7, 5, 3])).tolist() == [4, 2, 0, 5, 1, 3]
    state = round_on(*table())
    scores = np.arange(100.0)
    batch = SAMPLERS["cluster-margin"].make_batch(state, scores, 4)
    groups = samplers.cluster_rows(state.cells, state.is_nominal, np.arange(160))[LABELLED:]
    sizes = Counter(groups[60:])
    assert batch.min() >= 60
    assert len(set(groups[batch])) == 4
    assert [sizes[group] for group in groups[batch]] == sorted(sizes.values())[:4]


def test_the_groups_are_those_of_average_linkage_on_ranks():
    cells = np.exp(table()[0] * [1, 5, 50])
    expected = AgglomerativeClustering(16, linkage="average").fit_predict(rankdata(cells, axis=0))
    assert rand_score(expected, samplers.cluster_rows(cells, [False] * 3, np.arange(160))) == 1


def test_a_large_table_is_grouped_block_by_block_and_duplicates_stay_together(monkeypatch):
    monkeypatch.setattr(samplers, "_LARGEST_BLOCK", 50)
    rng = np.random.default_rng(0)
    cells = np.column_stack([rng.normal(size=600), rng.integers(3, size=600)])
    cells[:2, 0], cells[500:] = (np.nan, np.inf), cells[:100]
    groups = samplers.cluster_rows(cells, [False, True], np.arange(600))
    assert 50 <= len(set(groups)) <= 65
    assert groups[500:].tolist() == groups[:100].tolist()
    assert len(set(zip(groups, cells[:, 1], strict=True))) == len(set(groups))


class Fixed(Sampler):
    name = "fixed"

    def __init__(self, scores, is_proportional=True):
        self.scores, self.is_proportional = scores, is_proportional

    def score(self, state):
        return self.scores


def test_bootlv_draws_in_proportion_to_its_scores_and_takes_zeros_last():
    # Estimates of (.1, .3) and (.4, .6) weigh 5/7 and 2/7, and two that agree weigh nothing.
    rare = np.array([[0.1, 0.4, 0.2], [0.3, 0.6, 0.2]])
    scores = local_variance([np.column_stack([p, 1 - p]) for p in rare], rarest=0)
    sampler, state = Fixed(scores, SAMPLERS["bootlv"].is_proportional), round_on(*table(), pool=3)
    orders = Counter(tuple(choose_batch(sampler, state, 3)[0]) for _ in range(2000))
    assert orders.keys() == {(0, 1, 2), (1, 0, 2)}
    assert orders[0, 1, 2] / 2000 == pytest.approx(5 / 7, abs=0.03)


@pytest.mark.parametrize("scores", [[1, 2], [1, np.nan, 2], [1, np.inf, 2], [1, -1, 2]], ids=str)
def test_unusable_scores_are_refused_with_the_samplers_name(scores):
    with pytest.raises(AlstabError, match="sampler 'fixed'"):
        choose_batch(Fixed(scores), round_on(*table(), pool=3), 2)
