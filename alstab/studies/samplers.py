"""Samplers, which say which rows to label next: their interface, and those built in."""

import pkgutil
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array
from alstab.data.splitter import INDEPENDENT, Splitter
from alstab.errors import AlstabError
from alstab.kernels.committees import Member, bagged_trees, boosted_trees, count_votes
from alstab.kernels.predict import pack_rows, probabilities
from alstab.plugins import Role, copy_with_name, instantiate
from alstab.registry import SAMPLERS
from alstab.studies.options import SuggestSettings
from alstab.trees.coding import Coded
from alstab.trees.tree import Grower, Tree

_ROWS_PER_CLUSTER = 10
# Linkage takes time and memory as the square of the rows, so a larger table is cut up first.
_LARGEST_BLOCK = 2000
_MAX_VALUES = 20  # of a nominal column; the rarer ones count as one

# Every round of every run on a dataset asks for the same clusters.
_last_clusters: tuple[weakref.ref[Any], Array, Array] | None = None

_SHORTLISTED_PER_PICK = 10


@dataclass(eq=False, repr=False)
class Round:
    """What a sampler may know when it chooses: everything but the pool's labels."""

    _grower: Grower
    cells: Array  # (rows, attributes), with a nominal value as its index and NaN for unknown
    labelled: Array  # this and `pool` are row numbers into `cells`
    pool: Array
    tree: Tree  # grown on the labelled rows
    _committee_size: int
    rng: Generator  # draw all random numbers from it
    _splitter: Splitter = INDEPENDENT
    _: KW_ONLY
    batch_size: int = 1  # how many rows are wanted
    iteration: int = 1  # the number of the batch, from 1

    def __post_init__(self) -> None:
        data = self._grower.data
        self.labels: Array = data.labels[self.labelled]  # class codes
        self.class_count, self.is_nominal = data.class_count, data.is_nominal

    def bagged(self) -> Iterator[Member]:
        """Grow a committee on bootstraps of the labelled rows. A member has `tree` and `vote`."""
        splitter = self._splitter.take(self.labelled)
        members = bagged_trees(self._grower, self.labelled, self.rng, None, splitter)
        return islice(members, self._committee_size)

    def boosted(self) -> Iterator[Member]:
        """Grow a committee by AdaBoost.M1 on the labelled rows."""
        members = boosted_trees(self._grower, self.labelled, self.rng)
        return islice(members, self._committee_size)

    def votes(self, committee: Iterable[Member]) -> Array:
        """Return the committee's votes, as (pool rows, classes)."""
        return count_votes(committee, *self._coded_pool)

    def probabilities(self, tree: Tree, *, laplace: bool = False) -> Array:
        """Return one tree's class probabilities, as (pool rows, classes)."""
        pool = (self._grower.data, self.pool) if tree is self.tree else self._coded_pool
        return probabilities(tree, *pool, laplace=laplace)

    @cached_property
    def _coded_pool(self) -> tuple[Coded, Array]:
        """The pool as a compact table, which pays for a committee but not for one tree."""
        return pack_rows(self._grower.data, self.pool)


class Sampler(ABC):
    """Says how much each row of the pool is worth labelling.

    The batch is the rows with the highest scores, with ties broken at random. With
    `is_proportional`, it is instead drawn in proportion to the scores.
    """

    name: str
    is_proportional = False
    uses_committee = False  # only for estimates of time

    @abstractmethod
    def score(self, state: Round) -> Array:
        """Return one finite number for each row of `state.pool`. Higher is more wanted."""

    def make_batch(self, state: Round, scores: Array, count: int) -> Array | None:
        """Return up to `count` indexes into the pool, or None to have the scores decide."""
        return None


def choose_batch(sampler: Sampler, state: Round, count: int) -> tuple[Array, Array]:
    """Return up to `count` indexes into the pool, most wanted first, and their scores."""
    scores = np.asarray(sampler.score(state), dtype=np.float64)
    demand = f"The sampler {sampler.name!r} must give one finite score per pool row"
    if scores.shape != state.pool.shape:
        raise AlstabError(f"{demand}. Its shape is {scores.shape}, not {state.pool.shape}.")
    if wrong := np.count_nonzero(~np.isfinite(scores)):
        hint = " In `cells`, an unknown value is NaN." if np.isnan(state.cells).any() else ""
        raise AlstabError(f"{demand}. Of its scores, {wrong:,} are NaN or infinite.{hint}")
    if sampler.is_proportional and scores.min() < 0:
        raise AlstabError(f"The sampler {sampler.name!r} draws by score, so none may be negative.")
    chosen = sampler.make_batch(state, scores, count)
    if chosen is None:
        # The noise gives a draw by score without replacement (Efraimidis & Spirakis, 2006).
        noise = state.rng.standard_exponential(len(scores)) if sampler.is_proportional else None
        chosen = _take_highest(scores if noise is None else scores / noise, count, state.rng)
    return chosen, scores[chosen]


class Random(Sampler):
    """The baseline: every row ties."""

    name = "random"

    def score(self, state: Round) -> Array:
        return np.zeros(len(state.pool))


class QBag(Sampler):
    """Query by bagging (Abe & Mamitsuka, 1998): the most even vote of a bagged committee."""

    name = "qbag"
    uses_committee = True

    def score(self, state: Round) -> Array:
        return _evenness(state.votes(state.bagged()))


class QBoost(Sampler):
    """Query by boosting (Abe & Mamitsuka, 1998): the most even weighted vote."""

    name = "qboost"
    uses_committee = True

    def score(self, state: Round) -> Array:
        return _evenness(state.votes(state.boosted()))


class BootLV(Sampler):
    """Bootstrap-LV (Saar-Tsechansky & Provost, 2004): where probability estimates vary most."""

    name = "bootlv"
    is_proportional = True
    uses_committee = True

    def score(self, state: Round) -> Array:
        estimates = [state.probabilities(member.tree, laplace=True) for member in state.bagged()]
        rarest = np.bincount(state.labels, minlength=state.class_count).argmin()
        return local_variance(estimates, int(rarest))


class Uncertainty(Sampler):
    """Uncertainty sampling (Lewis & Catlett, 1994): the one tree's most even leaves."""

    name = "uncert"

    def score(self, state: Round) -> Array:
        return _evenness(state.probabilities(state.tree))


class Margin(Sampler):
    """Margin sampling (Scheffer et al., 2001), on the mean probabilities of a bagged committee."""

    name = "margin"
    uses_committee = True

    def score(self, state: Round) -> Array:
        total = np.zeros((len(state.pool), state.class_count))
        for member in state.bagged():
            total += state.probabilities(member.tree)
        return _evenness(total)


class ClusterMargin(Margin):
    """Cluster-Margin (Citovsky et al., 2021): narrow margins, spread over clusters of like rows."""

    name = "cluster-margin"

    def make_batch(self, state: Round, scores: Array, count: int) -> Array:
        shortlist = _take_highest(scores, _SHORTLISTED_PER_PICK * count, state.rng)
        shortlist = state.rng.permutation(shortlist)
        rows = np.sort(np.concatenate([state.labelled, state.pool]))
        clusters = cluster_rows(state.cells, state.is_nominal, rows)
        return shortlist[round_robin(clusters[rows.searchsorted(state.pool[shortlist])])[:count]]


def _evenness(support: Array) -> Array:
    """Return 1 minus the margin between each row's top two classes, from (rows, classes) votes."""
    if support.shape[1] == 2:
        first, second = support.T
        gap, total = np.abs(first - second), first + second
    else:
        top = np.partition(support, -2, axis=1)
        gap, total = top[:, -1] - top[:, -2], support.sum(axis=1)
    # Rounded so that the order of a sum cannot break a tie.
    result: Array = np.round(1 - gap / total, 12)
    return result


def _take_highest(scores: Array, count: int, rng: Generator) -> Array:
    """Return the indexes of the highest scores. Ties are broken at random.

    Most scores tie, and taking those in row order would make runs look more alike than they are.
    """
    count = min(count, len(scores))
    cutoff = np.sort(scores)[-count]
    above = rng.permutation(np.flatnonzero(scores > cutoff))
    tied = rng.choice(np.flatnonzero(scores == cutoff), count - len(above), replace=False)
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], tied])


def local_variance(estimates: list[Array], rarest: int) -> Array:
    """Return each row's variance over (rows, classes) estimates, over the rarest class's mean."""
    mean = sum(estimates[1:], estimates[0]) / len(estimates)
    squares = sum(np.square(estimate - mean) for estimate in estimates)
    score: Array = np.einsum("rc->r", squares) / mean[:, rarest]
    return score


def round_robin(clusters: Array) -> Array:
    """Return an order that takes one row of each cluster in turn, from the smallest cluster."""
    _, firsts, cluster, sizes = np.unique(
        clusters, return_index=True, return_inverse=True, return_counts=True
    )
    together = np.argsort(cluster, kind="stable")
    turn = np.empty(len(clusters), dtype=np.int64)
    turn[together] = np.arange(len(clusters)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return np.lexsort((firsts[cluster], sizes[cluster], turn))


def cluster_rows(cells: Array, is_nominal: Array, rows: Array) -> Array:
    """Return a cluster for each of `rows`, by average linkage: one for ten distinct rows."""
    global _last_clusters
    latest = _last_clusters
    if not (latest and latest[0]() is cells and np.array_equal(latest[1], rows)):
        clusters = _cluster(_as_points(cells[rows], is_nominal))
        latest = _last_clusters = weakref.ref(cells), rows, clusters
    return latest[2]


def _as_points(cells: Array, is_nominal: Array) -> Array:
    """Embed the rows so that each column spans a distance of 1. Numbers count by their rank."""
    columns = [np.zeros(len(cells), dtype=np.float32)]
    for column, nominal in zip(cells.T, is_nominal, strict=True):
        values, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        if nominal:
            common = np.argsort(-counts, kind="stable")[:_MAX_VALUES]
            columns += [(codes == code) * np.float32(0.5**0.5) for code in common]
        else:
            known = max(counts[~np.isnan(values)].sum(), 1)
            ranks = np.where(np.isnan(values), 0.5, (np.cumsum(counts) - counts / 2) / known)
            columns.append(ranks.astype(np.float32)[codes])
    return np.column_stack(columns)


def _cluster(points: Array) -> Array:
    from scipy.cluster.hierarchy import fcluster, linkage

    points, point_of_row = np.unique(points, axis=0, return_inverse=True)
    clusters, cluster_count = np.zeros(len(points), dtype=np.int64), 0
    for block in _split_blocks(points, np.arange(len(points))):
        if len(block) > 1:
            merges = linkage(points[block], "average")
            merges[:, 2] = np.arange(len(merges))  # so that tied distances can be cut between
            wanted = -(-len(block) // _ROWS_PER_CLUSTER)
            height = len(block) - wanted - 0.5
            clusters[block] = cluster_count + fcluster(merges, height, "distance")
            cluster_count += wanted
    return clusters[point_of_row.ravel()]


def _split_blocks(points: Array, rows: Array) -> Iterator[Array]:
    """Halve the rows along the column that varies most, until each block is small enough."""
    if len(rows) <= _LARGEST_BLOCK:
        yield rows
        return
    widest = points[rows, points[rows].var(axis=0).argmax()]
    is_low = widest <= widest.mean()  # which keeps a nominal value together
    if is_low.all() or not is_low.any():
        is_low = np.arange(len(rows)) < len(rows) // 2
    for half in (rows[is_low], rows[~is_low]):
        yield from _split_blocks(points, half)


class _Function(Sampler):
    """A user's plain function, which does as `score` does."""

    def __init__(self, name: str, function: Callable[[Round], Array]) -> None:
        self.name, self.fingerprinted = name, function

    def score(self, state: Round) -> Array:
        return self.fingerprinted(state)


class _Strategy(Sampler):
    """One of scikit-activeml's strategies, or a `partial` of its `query`. It makes the batch."""

    def __init__(self, name: str, strategy: Any) -> None:
        self.name, self.fingerprinted = name, strategy

    def score(self, state: Round) -> Array:
        query_pool = pkgutil.resolve_name("alstab.studies.scikit_activeml:query_pool")
        self._chosen, scores = query_pool(self.fingerprinted, state)
        return np.asarray(scores)

    def make_batch(self, state: Round, scores: Array, count: int) -> Array:
        return np.asarray(self._chosen[:count])


def _adapt_sampler(thing: Any, name: str) -> Sampler:
    if isinstance(thing, Sampler):
        return thing if getattr(thing, "name", None) == name else copy_with_name(thing, name)
    owner = getattr(thing.func, "__self__", None) if isinstance(thing, partial) else thing
    if any(base.__name__ == "SingleAnnotatorPoolQueryStrategy" for base in type(owner).__mro__):
        return _Strategy(name, thing)
    if callable(thing) and not isinstance(thing, type):
        return _Function(name, thing)
    raise AlstabError(
        "A sampler must be an alstab.Sampler, a function of the Round or one of scikit-activeml's "
        f"pool strategies, not a {type(thing).__name__}."
    )


_SAMPLER_ROLE: Role[Sampler] = Role(
    word="sampler",
    base=Sampler,
    built_in=SAMPLERS,
    make=partial(instantiate, SAMPLERS),
    adapt=_adapt_sampler,
    arguments=lambda name: ["committee"] if instantiate(SAMPLERS, name).uses_committee else [],
    check_argument=SuggestSettings,
)
find_samplers, find_sampler = _SAMPLER_ROLE.find_all, _SAMPLER_ROLE.find
