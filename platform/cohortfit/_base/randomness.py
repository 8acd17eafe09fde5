"""Random streams named by what they are for, so that none depends on the order of work."""

import hashlib

import numpy as np

from cohortfit._base.errors import Error


def generator(seed: int, *purpose: object) -> np.random.Generator:
    """The stream of one seed for one purpose, such as a subject's id or a replicate's number."""
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**63:
        raise Error(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
    digest = hashlib.sha256("\0".join(map(str, (seed, *purpose))).encode()).digest()
    return np.random.Generator(np.random.SFC64(np.frombuffer(digest, "<u4")))
