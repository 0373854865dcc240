"""The five samplers of Dwyer & Holte (2007)."""

import numpy as np

from alstab import checks
from alstab.errors import AlstabError
from alstab.sampling.sampler import Round, Sampler, evenness
from alstab.trees.compiling import Array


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


SAMPLERS = {kind.name: kind() for kind in (Random, QBag, QBoost, BootLV, Uncertainty)}


def find_sampler(sampler: str | Sampler) -> Sampler:
    """A built-in sampler by its name, or a user's own."""
    if not isinstance(sampler, Sampler):
        checks.choice("sampler", sampler, list(SAMPLERS))
        return SAMPLERS[sampler]
    if not isinstance(getattr(sampler, "name", None), str) or sampler.name in ("", *SAMPLERS):
        raise AlstabError(f"Give {type(sampler).__name__} a `name` that no built-in sampler has.")
    return sampler
