"""Two later samplers, which look at a committee's probabilities and not at its votes."""

import numpy as np

from alstab.arrays import Array
from alstab.sampling.clustering import cluster_rows
from alstab.sampling.picking import take_highest
from alstab.sampling.sampler import Round, Sampler, evenness

_SHORTLISTED_PER_PICK = 10


class Margin(Sampler):
    """Margin sampling (Scheffer et al., 2001), on the mean probabilities of a bagged committee."""

    name = "margin"
    uses_committee = True

    def score(self, state: Round) -> Array:
        total = np.zeros((len(state.pool), state.class_count))
        for member in state.bagged():
            total += state.probabilities(member.tree)
        return evenness(total)


class ClusterMargin(Margin):
    """Cluster-Margin (Citovsky et al., 2021): narrow margins, spread over clusters of like rows."""

    name = "cluster-margin"

    def make_batch(self, state: Round, scores: Array, count: int) -> Array:
        shortlist = take_highest(scores, _SHORTLISTED_PER_PICK * count, state.rng)
        shortlist = state.rng.permutation(shortlist)
        rows = np.sort(np.concatenate([state.labelled, state.pool]))
        clusters = cluster_rows(state.cells, state.is_nominal, rows)
        return shortlist[round_robin(clusters[rows.searchsorted(state.pool[shortlist])])[:count]]


def round_robin(clusters: Array) -> Array:
    """Return an order that takes one row of each cluster in turn, from the smallest cluster."""
    _, firsts, cluster, sizes = np.unique(
        clusters, return_index=True, return_inverse=True, return_counts=True
    )
    together = np.argsort(cluster, kind="stable")
    turn = np.empty(len(clusters), dtype=np.int64)
    turn[together] = np.arange(len(clusters)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.lexsort((firsts[cluster], sizes[cluster], turn))
