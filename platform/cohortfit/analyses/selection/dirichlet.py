"""The Dirichlet distribution over model frequencies."""

import numpy as np
from scipy import special

TAIL = 1e-13


def log_beta(counts: np.ndarray) -> np.ndarray:
    """The log normaliser of Dirichlet(counts), over the last axis."""
    return special.gammaln(counts).sum(-1) - special.gammaln(counts.sum(-1))


def exceedance(counts: np.ndarray) -> np.ndarray:
    """The probability that each frequency is the largest, under Dirichlet(counts (..., model)).

    Frequencies are independent gamma variables over their sum, so this is the integral of one
    density times the other distribution functions (Soch and Allefeld 2016). On a log scale the
    integrand is smooth and vanishes at both ends, where the trapezoid rule converges fastest.
    """
    counts = np.asarray(counts, np.float64)
    if counts.shape[-1] == 2:
        return special.betainc(counts[..., ::-1], counts, 0.5)
    largest = counts.max(-1)
    low = np.log(max(special.gammaincinv(largest.min(), TAIL), 1e-300))
    high = np.log(special.gammainccinv(largest.max(), TAIL))
    log_x = np.arange(low, high, 0.35 / np.sqrt(largest.max() + 2))
    shapes, index = np.unique(counts, return_inverse=True)
    shapes, index, x = shapes[:, None], index.reshape(counts.shape), np.exp(log_x)
    below = np.maximum(special.gammainc(shapes, x), 1e-300)
    hazard = np.exp(shapes * log_x - x - special.gammaln(shapes)) / below
    mass = np.einsum("...kx,...x->...k", hazard[index], below[index].prod(-2))
    return mass / mass.sum(-1, keepdims=True)
