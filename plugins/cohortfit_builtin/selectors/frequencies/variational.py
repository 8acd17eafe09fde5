"""The variational updates of Stephan et al. 2009, and the free energy of Rigoux et al. 2014."""

from functools import cache

import numpy as np
from scipy import special

from cohortfit.authoring import Error
from cohortfit.selection import exceedance, log_beta
from cohortfit_builtin.selectors.frequencies.posterior import Mixture, Posterior

MAX_UPDATES = 200_000
# Up to this many subjects times models, leaving a subject out is a refit, not a first-order step.
REFIT_SIZE = 2_000


def solve(mixture: Mixture, tolerance: float) -> Posterior:
    counts, free_energy = _converge(mixture, tolerance)
    attribution = mixture.attribution(_geometric(counts))

    @cache
    def response() -> np.ndarray:
        """How the fixed point's counts move when a subject's attribution does."""
        spread = np.diag(attribution.sum(0)) - attribution.T @ attribution
        return np.linalg.inv(np.eye(len(counts)) - spread * special.polygamma(1, counts))

    def without() -> np.ndarray:
        if attribution.size <= REFIT_SIZE:
            return _refit_without(mixture, counts - attribution) / (counts.sum() - 1)
        return np.maximum(counts - attribution @ response().T, mixture.prior) / (counts.sum() - 1)

    def slopes(contrast: np.ndarray) -> np.ndarray:
        pull = contrast @ response() / counts.sum()
        return attribution * (pull - (attribution @ pull)[:, None])

    largest = exceedance(mixture.families.total(counts))
    null = _null_free_energy(mixture)
    return Posterior(
        counts / counts.sum(), largest, attribution, free_energy, null, without, slopes
    )


def _geometric(counts: np.ndarray) -> np.ndarray:
    """exp E[log r], up to a factor, held above underflow."""
    logs = special.digamma(counts)
    return np.exp(np.maximum(logs - logs.max(-1, keepdims=True), -650))


def _converge(mixture: Mixture, tolerance: float) -> tuple[np.ndarray, float]:
    weights, prior = mixture.weights, mixture.prior
    counts, before, constant = prior, -np.inf, log_beta(prior)
    for _ in range(MAX_UPDATES):
        scale = _geometric(counts)
        fits = weights @ scale
        used = scale * ((1 / fits) @ weights)
        counts = prior + used
        free_energy = np.log(fits).sum() - used @ np.log(scale) + log_beta(counts) - constant
        if free_energy - before <= tolerance:
            return counts, free_energy
        before = free_energy
    raise Error(f"The variational updates did not reach {tolerance=} in {MAX_UPDATES:,} steps.")


def _refit_without(mixture: Mixture, counts: np.ndarray) -> np.ndarray:
    """The fixed point without each subject, all at once, from starts (subject, model)."""
    others = 1 - np.eye(len(counts))
    for _ in range(2_000):
        scale, before = _geometric(np.maximum(counts, mixture.prior)), counts
        counts = mixture.prior + scale * ((others / mixture.fits(scale)) @ mixture.weights)
        if np.abs(counts - before).max() < 1e-5:
            break
    return counts


def _null_free_energy(mixture: Mixture) -> float:
    """The null's free energy as VBA has it, with attributions that ignore the size of families.

    That is the exact evidence when models have equal prior weight, and otherwise a lower bound.
    """
    totals = mixture.weights.sum(1)
    used = (1 / totals) @ mixture.weights
    return np.log(totals).sum() + used @ np.log(mixture.prior / mixture.prior.sum())
