import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.model_selection import (
    GroupKFold,
    LeaveOneGroupOut,
    StratifiedGroupKFold,
    TimeSeriesSplit,
)

from alstab.data.splitter import NO_FOLD, ByGroup, ByTime

seeded = settings(derandomize=True, max_examples=150, deadline=None)
rows = st.lists(
    st.tuples(st.integers(0, 25), st.integers(0, 2), st.integers(0, 12)), min_size=6, max_size=150
)


def rng(seed=0):
    return np.random.default_rng(seed)


@pytest.mark.parametrize("count", [11, 100, 1003])
def test_forward_folds_are_scikit_learns(count):
    order = rng().permutation(count)
    splitter = ByTime(order.astype(float))
    folds = splitter.folds(np.zeros(count, int), 10, rng())
    for fold, (learnt, held) in enumerate(TimeSeriesSplit(10).split(order)):
        assert sorted(order[folds == fold]) == list(held)
        assert sorted(order[splitter.train_mask(folds == fold)]) == list(learnt)


def test_as_many_folds_as_groups_leave_one_out():
    groups, labels = rng().integers(7, size=90), rng(1).integers(2, size=90)
    folds = ByGroup(groups).folds(labels, 7, rng())
    theirs = {tuple(held) for _, held in LeaveOneGroupOut().split(labels, labels, groups)}
    assert {tuple(np.flatnonzero(folds == fold)) for fold in range(7)} == theirs


def test_group_folds_are_about_as_even_as_scikit_learns():
    groups = np.repeat(np.arange(300), rng().integers(1, 15, size=300))
    labels = (rng(1).random(300) < 0.15)[groups].astype(int)
    folds = ByGroup(groups).folds(labels, 10, rng())
    ours = [np.flatnonzero(folds == fold) for fold in range(10)]
    plain, even = (
        [held for _, held in kind(10).split(labels, labels, groups)]
        for kind in (GroupKFold, StratifiedGroupKFold)
    )
    spread = [np.ptp([labels[held].sum() for held in parts]) for parts in (ours, even, plain)]
    assert spread[0] <= spread[1] + 5 < spread[2]
    assert np.ptp([len(held) for held in ours]) <= 14


@seeded
@given(rows, st.integers(0, 9))
def test_no_group_is_on_both_sides(table, seed):
    groups, labels, _ = np.array(table).T
    splitter = ByGroup(groups)
    if (count := int(min(splitter.max_folds(), 5))) < 2:
        return
    folds = splitter.folds(labels, count, rng(seed))
    assert set(folds) == set(range(count))
    for is_held in [
        *(folds == fold for fold in range(count)),
        splitter.hold_out(labels, 1 / 3, rng(seed)),
    ]:
        assert is_held.any()
        assert not set(groups[is_held]) & set(groups[~is_held])
    repeats = splitter.bootstrap(len(groups), rng(seed))
    assert all(len(set(repeats[groups == group])) == 1 for group in groups)
    for sample in splitter.nested_samples(len(groups), [2, len(groups) // 2], rng(seed)):
        assert np.isin(groups, groups[sample]).sum() == len(sample)


@seeded
@given(rows, st.integers(0, 9))
def test_a_group_keeps_its_fold_when_rows_are_added(table, seed):
    groups, labels, _ = np.array(table).T
    first = ByGroup(groups[:4]).folds(labels[:4], 3, rng(seed))
    folds = ByGroup(groups).folds(labels, 3, rng(seed), first)
    assert list(folds[:4]) == list(first)
    assert all(len(set(folds[groups == group])) == 1 for group in groups)


@seeded
@given(rows, st.booleans())
def test_rows_are_predicted_from_earlier_ones_only(table, has_groups):
    groups, labels, times = np.array(table).T
    splitter = ByTime(times.astype(float), groups if has_groups else None)
    if (count := int(min(splitter.max_folds(), 10))) < 1:
        return
    folds = splitter.folds(labels, count, rng())
    assert set(folds) == {NO_FOLD, *range(count)}
    for is_held in [
        *(folds == fold for fold in range(count)),
        splitter.hold_out(labels, 1 / 3, rng()),
    ]:
        assert times[splitter.train_mask(is_held)].max() < times[is_held].min()
        assert not set(times[is_held]) & set(times[~is_held])
