"""Turns any sampler's scores into a batch."""

import numpy as np
from numpy.random import Generator

from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.sampling.sampler import Round, Sampler


def choose(sampler: Sampler, state: Round, count: int) -> tuple[Array, Array]:
    """Up to `count` places in the pool, most wanted first, and their scores."""
    scores = np.asarray(sampler.score(state), dtype=np.float64)
    if scores.shape != state.pool.shape or not np.isfinite(scores).all():
        raise AlstabError(f"The sampler {sampler.name!r} must give one finite score per pool row.")
    if sampler.is_proportional and scores.min() < 0:
        raise AlstabError(f"The sampler {sampler.name!r} draws by score, so none may be negative.")
    places = sampler.make_batch(state, scores, count)
    if places is None:
        pick = draw_in_proportion if sampler.is_proportional else take_highest
        places = pick(scores, count, state.rng)
    return places, scores[places]


def take_highest(scores: Array, count: int, rng: Generator) -> Array:
    """Ties are the common case, and taking them in row order would flatter RunStab."""
    count = min(count, len(scores))
    bar = np.sort(scores)[-count]
    above = rng.permutation(np.flatnonzero(scores > bar))
    tied = rng.choice(np.flatnonzero(scores == bar), count - len(above), replace=False)
    return np.concatenate([above[np.argsort(-scores[above], kind="stable")], tied])


def draw_in_proportion(scores: Array, count: int, rng: Generator) -> Array:
    """Without replacement (Efraimidis & Spirakis, 2006). Rows that score 0 come last."""
    return take_highest(scores / rng.standard_exponential(len(scores)), count, rng)
