"""The five samplers of Dwyer & Holte (2007)."""

import numpy as np

from alstab import plugins
from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.registry import PAPER_SAMPLERS, SAMPLERS
from alstab.sampling.sampler import Round, Sampler, evenness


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
        return evenness(state.votes(state.bagged()))


class QBoost(Sampler):
    """Query by boosting (Abe & Mamitsuka, 1998): the most even weighted vote."""

    name = "qboost"
    uses_committee = True

    def score(self, state: Round) -> Array:
        return evenness(state.votes(state.boosted()))


class BootLV(Sampler):
    """Bootstrap-LV (Saar-Tsechansky & Provost, 2004): where probability estimates vary most."""

    name = "bootlv"
    is_proportional = True
    uses_committee = True

    def score(self, state: Round) -> Array:
        estimates = [state.probabilities(member.tree, laplace=True) for member in state.bagged()]
        rarest = np.bincount(state.labels, minlength=state.class_count).argmin()
        return local_variance(estimates, int(rarest))


def local_variance(estimates: list[Array], rarest: int) -> Array:
    """The squared deviations of (rows, classes) estimates, over the rarest class's mean."""
    mean = np.zeros_like(estimates[0])
    for estimate in estimates:
        mean += estimate
    mean /= len(estimates)
    squares = np.zeros_like(mean)
    for estimate in estimates:
        squares += np.square(estimate - mean)
    score: Array = np.einsum("rc->r", squares) / mean[:, rarest]
    return score


class Uncertainty(Sampler):
    """Uncertainty sampling (Lewis & Catlett, 1994): the one tree's most even leaves."""

    name = "uncert"

    def score(self, state: Round) -> Array:
        return evenness(state.probabilities(state.tree))


def find_sampler(given: object) -> Sampler:
    """A built-in sampler by its name, or a user's own: the object, or `module:object`."""
    sampler = plugins.find("sampler", given, SAMPLERS) if isinstance(given, str) else given
    if not isinstance(sampler, Sampler):
        raise AlstabError(f"A sampler must be an alstab.Sampler, not a {type(sampler).__name__}.")
    name = getattr(sampler, "name", None)
    # The later names are not reserved: a user's sampler may have had one first.
    is_taken = name in PAPER_SAMPLERS and not is_built_in(sampler)
    if not isinstance(name, str) or not name or is_taken:
        raise AlstabError(f"Give {type(sampler).__name__} a `name` that no built-in sampler has.")
    return sampler


def is_built_in(sampler: Sampler) -> bool:
    return SAMPLERS.get(sampler.name) == f"{type(sampler).__module__}:{type(sampler).__name__}"
