"""How each ensemble draws its trees, and how they vote."""

import math
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from alstab.data.dataset import Attribute
from alstab.kernels.c45.grower import C45
from alstab.kernels.committees import ENSEMBLES, Member, boosted_trees, count_votes
from alstab.kernels.predict import predict
from alstab.trees.coding import encode_table
from alstab.trees.options import TreeOptions

UNPRUNED = TreeOptions(prune=False)


def coded(cells, labels):
    cells = np.array(cells, dtype=float).reshape(len(labels), -1)
    attributes = [Attribute(f"x{number}") for number in range(cells.shape[1])]
    return encode_table(cells, attributes, np.array(labels), max(labels) + 1)


def graded(attribute_count):
    """Every column tells the class, each a little worse than the one before."""
    labels = np.arange(200) % 2
    is_flipped = np.arange(200)[:, np.newaxis] < 2 * np.arange(1, attribute_count + 1)
    return coded(labels[:, np.newaxis] ^ is_flipped, labels)


def noisy():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(120, 7))
    return coded(cells, (cells.sum(axis=1) + rng.normal(size=120) > 0).astype(int))


def members(name, data, trees):
    rows = np.arange(len(data.labels))
    return list(ENSEMBLES[name].grow(data, rows, UNPRUNED, trees, np.random.default_rng(0)))


def roots(name, data, trees):
    return Counter(int(m.tree.nodes["attribute"][0]) for m in members(name, data, trees))


class Scripted(C45):
    """Grows real trees, on samples that the test may choose, and keeps what it was asked for."""

    def __init__(self, data, samples=()):
        super().__init__(data, UNPRUNED)
        self.samples, self.asked = iter(samples), []

    def fit(self, rows, repeats=None, **options):
        self.asked.append(repeats)
        return super().fit(rows, next(self.samples, repeats), **options)


class Weights:
    """In place of the generator: keeps the weights of each round, and draws by them."""

    def __init__(self):
        self.rounds, self.rng = [], np.random.default_rng(0)
        self.spawn = self.rng.spawn

    def multinomial(self, count, weights):
        self.rounds.append(weights)
        return self.rng.multinomial(count, weights)


def boost(learner, rounds):
    rng, rows = Weights(), np.arange(len(learner.data.labels))
    return list(islice(boosted_trees(learner, rows, rng), rounds)), rng.rounds


def test_boosting_reweights_and_votes_as_adaboost_m1():
    data = noisy()
    learner = Scripted(data)
    committee, rounds = boost(learner, 8)
    weights = np.full(120, 1 / 120)
    for member, used, sample in zip(committee, rounds, learner.asked, strict=True):
        assert used == pytest.approx(weights)
        assert sample.sum() == 120
        is_right = predict(member.tree, data, np.arange(120)) == data.labels
        beta = weights[~is_right].sum() / weights[is_right].sum()
        assert member.vote == pytest.approx(math.log(1 / beta))
        weights = np.where(is_right, weights * beta, weights)
        weights /= weights.sum()


# A tree on the first row alone misses three of the eight, and one on the last row misses five.
EIGHT = coded([0, 0, 0, 0, 0, 1, 1, 2], [0, 0, 0, 0, 0, 1, 1, 1])
MISSES_THREE, MISSES_FIVE = np.eye(8, dtype=int)[[0, 7]]


@pytest.mark.parametrize(
    ("second", "vote"),
    [(np.ones(8, dtype=int), math.log(7.5 / 0.5)), (MISSES_THREE, 0), (MISSES_FIVE, 0)],
    ids=["error 0", "the same tree again", "its opposite"],
)
def test_boosting_starts_again_after_an_error_of_zero_or_a_half(second, vote):
    committee, rounds = boost(Scripted(EIGHT, [MISSES_THREE, second]), 3)
    assert [member.vote for member in committee[:2]] == pytest.approx([math.log(5 / 3), vote])
    assert rounds[1] == pytest.approx([1 / 10] * 5 + [1 / 6] * 3)
    assert rounds[2] == pytest.approx([1 / 8] * 8)


def test_a_boosted_tree_that_is_worse_than_chance_has_no_vote_unless_none_has():
    (bad, good), rounds = boost(Scripted(EIGHT, [MISSES_FIVE, MISSES_THREE]), 2)
    assert bad.vote == 0
    assert rounds[1] == pytest.approx([1 / 8] * 8)
    assert count_votes([bad, good], EIGHT, np.arange(1))[0] == pytest.approx([math.log(5 / 3), 0])
    assert count_votes([bad, Member(good.tree, 0)], EIGHT, np.arange(1)).argmax() == 1


def test_boosting_50_is_the_first_50_trees():
    long, short = (members(name, noisy(), 60) for name in ("boosting-1000", "boosting-50"))
    assert len(long) == 60
    assert [member.vote for member in short] == [member.vote for member in long[:50]]


@pytest.mark.parametrize(
    "name", ["bagging", "random-forest-2", "random-subspaces", "random-trees-b"]
)
def test_only_bagging_and_forests_draw_rows(name):
    totals = np.array([member.tree.class_weights[0] for member in members(name, noisy(), 10)])
    assert (totals.sum(axis=1) == 120).all()
    assert (len(set(totals[:, 0])) > 1) == (name in ("bagging", "random-forest-2"))


def test_a_subspace_is_half_of_the_attributes_rounded_up():
    used = [set(m.tree.nodes["attribute"]) - {-1} for m in members("random-subspaces", noisy(), 40)]
    assert max(map(len, used)) == 4
    assert set.union(*used) == set(range(7))


def test_random_trees_draw_evenly_among_the_20_best_attributes():
    counts = roots("random-trees-b", graded(25), 1000)
    assert sorted(counts) == list(range(20))
    assert 25 < min(counts.values()) <= max(counts.values()) < 80


@pytest.mark.parametrize(
    ("name", "tried"), [("random-forest-1", 1), ("random-forest-2", 2), ("random-forest-lg", 4)]
)
def test_a_forest_finds_the_best_of_8_attributes_as_often_as_it_is_drawn(name, tried):
    labels = np.arange(200) % 2
    is_flipped = (np.arange(200)[:, np.newaxis] < 30) & (np.arange(8) > 0)
    counts = roots(name, coded(labels[:, np.newaxis] ^ is_flipped, labels), 1000)
    assert counts[0] / 1000 == pytest.approx(tried / 8, abs=0.045)


def test_a_forest_draws_on_when_no_sampled_attribute_can_split():
    labels = np.arange(40) % 2
    assert roots("random-forest-1", coded(np.outer(labels, [0, 0, 0, 1, 0]), labels), 30) == {3: 30}
