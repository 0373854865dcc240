"""Turns any sampler's scores into a batch."""

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.sampling.sampler import Round, Sampler


def choose_batch(sampler: Sampler, state: Round, count: int) -> tuple[Array, Array]:
    """Return up to `count` indexes into the pool, most wanted first, and their scores."""
    scores = np.asarray(sampler.score(state), dtype=np.float64)
    if scores.shape != state.pool.shape or not np.isfinite(scores).all():
        raise AlstabError(f"The sampler {sampler.name!r} must give one finite score per pool row.")
    if sampler.is_proportional and scores.min() < 0:
        raise AlstabError(f"The sampler {sampler.name!r} draws by score, so none may be negative.")
    chosen = sampler.make_batch(state, scores, count)
    if chosen is None:
        pick = draw_in_proportion if sampler.is_proportional else take_highest
        chosen = pick(scores, count, state.rng)
    return chosen, scores[chosen]


def take_highest(scores: Array, count: int, rng: Generator) -> Array:
    """Return the indexes of the highest scores. Ties are broken at random.

    Most scores tie, and taking those in row order would make runs look more alike than they are.
    """
    count = min(count, len(scores))
    cutoff = np.sort(scores)[-count]
    above = rng.permutation(np.flatnonzero(scores > cutoff))
    tied = rng.choice(np.flatnonzero(scores == cutoff), count - len(above), replace=False)
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], tied])


def draw_in_proportion(scores: Array, count: int, rng: Generator) -> Array:
    """Draw indexes by score, without replacement (Efraimidis & Spirakis, 2006). Zeros are last."""
    return take_highest(scores / rng.standard_exponential(len(scores)), count, rng)
