"""The five samplers of Dwyer & Holte (2007)."""

from functools import partial
from typing import Any

import numpy as np

from alstab import checks
from alstab.arrays import Array
from alstab.errors import AlstabError
from alstab.plugins.finding import Role, copy_with_name, instantiate
from alstab.registry import MAX_COMMITTEE, SAMPLERS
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
    """Return each row's variance over (rows, classes) estimates, over the rarest class's mean."""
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


def _adapt_sampler(thing: Any, name: str) -> Sampler:
    if not isinstance(thing, Sampler):
        raise AlstabError(f"A sampler must be an alstab.Sampler, not a {type(thing).__name__}.")
    return thing if getattr(thing, "name", None) == name else copy_with_name(thing, name)


def _check_committee(committee: int) -> None:
    checks.whole("committee", committee, 2, MAX_COMMITTEE)


_SAMPLER_ROLE: Role[Sampler] = Role(
    word="sampler",
    base=Sampler,
    built_in=SAMPLERS,
    make=partial(instantiate, SAMPLERS),
    adapt=_adapt_sampler,
    arguments=lambda name: ["committee"] if instantiate(SAMPLERS, name).uses_committee else [],
    check_argument=_check_committee,
)
find_samplers, find_sampler = _SAMPLER_ROLE.find_all, _SAMPLER_ROLE.find
