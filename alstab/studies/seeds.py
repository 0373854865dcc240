"""Random streams that depend only on the seed and on what they are for."""

import hashlib
import json

import numpy as np


def stream(seed: int, *purpose: str | int) -> np.random.Generator:
    """Return a generator that is seeded by a hash of the seed and of its `purpose`."""
    key = hashlib.sha256(json.dumps([seed, *purpose]).encode()).digest()
    return np.random.Generator(np.random.PCG64(int.from_bytes(key, "big")))


def seed_of_split(seed: int, split: int) -> int:
    """Return the study's own seed for its first split, and one that no study has for the others."""
    return seed if split == 1 else split * 2**63 + seed
