"""Random streams that depend only on the seed and on what they are for."""

import hashlib
import json

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    key = hashlib.sha256(json.dumps([seed, *purpose]).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(key, "big")))


def seed_of_split(seed: int, split: int) -> int:
    """The first split has the study's own seed, and each later one a seed that no study has."""
    return seed if split == 1 else split * 2**63 + seed
