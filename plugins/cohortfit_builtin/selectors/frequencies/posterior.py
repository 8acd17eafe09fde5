"""The question that each method takes, and the answer that it gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cohortfit.selection import Families


@dataclass(frozen=True)
class Mixture:
    weights: np.ndarray
    """Evidence (subject, model), scaled so that each subject's largest is 1."""
    prior: np.ndarray
    families: Families

    @property
    def log_null(self) -> float:
        """The log evidence that frequencies are fixed at the prior's mean."""
        return np.log(self.weights @ (self.prior / self.prior.sum())).sum()

    def fits(self, frequencies: np.ndarray) -> np.ndarray:
        """Each subject's likelihood (draw, subject) at frequencies (draw, model)."""
        return np.maximum(frequencies @ self.weights.T, 1e-300)

    def attribution(self, frequency: np.ndarray) -> np.ndarray:
        joint = self.weights * frequency
        return joint / joint.sum(1, keepdims=True)

    def affordable_draws(self, most: int) -> int:
        """As many draws as keep an array (draw, subject) or (draw, model) small."""
        return int(np.clip(4_000_000 // max(self.weights.shape), 256, most))


@dataclass(frozen=True)
class Posterior:
    """`exceedance` and the errors are over families. The rest is over models."""

    frequency: np.ndarray
    exceedance: np.ndarray
    attribution: np.ndarray
    log_evidence: float
    log_null: float
    without: Callable[[], np.ndarray]
    """Expected frequencies (subject, model) with each subject left out."""
    slopes: Callable[[np.ndarray], np.ndarray]
    """The derivative of `contrast @ frequency` in each log evidence (subject, model)."""
    frequency_se: np.ndarray | float = 0.0
    exceedance_se: np.ndarray | float = 0.0
    log_evidence_se: float = 0.0


@dataclass(frozen=True)
class Draws:
    """Posterior draws of the frequencies, reweighted to say how the posterior would change."""

    mixture: Mixture
    values: np.ndarray
    mean: np.ndarray
    """The posterior mean, known more precisely than these draws give it."""

    @cached_property
    def _inverse_fits(self) -> np.ndarray:
        return 1 / self.mixture.fits(self.values)

    def attribution(self) -> np.ndarray:
        return self.mixture.weights * (self._inverse_fits.T @ self.values) / len(self.values)

    def without(self) -> np.ndarray:
        # Truncation (Ionides 2008) tames the weights of a subject who alone uses some model.
        inverse = self._inverse_fits
        weights = np.minimum(inverse, inverse.mean(0) * np.sqrt(len(inverse)))
        moved = weights.T @ self.values / weights.sum(0)[:, None]
        return np.maximum(moved + self.mean - self.values.mean(0), 1e-300)

    def slopes(self, contrast: np.ndarray) -> np.ndarray:
        """The covariance of the contrast with each subject's attribution."""
        centred = (self.values - self.values.mean(0)) @ contrast / len(self.values)
        return self.mixture.weights * (self._inverse_fits.T @ (self.values * centred[:, None]))


def log_dirichlet_draws(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One draw for each row of counts, as logarithms, which small counts cannot underflow."""
    logs = np.log(rng.standard_gamma(counts + 1)) - rng.standard_exponential(counts.shape) / counts
    return logs - log_sum_exp(logs)[..., None]


def log_sum_exp(logs: np.ndarray) -> np.ndarray:
    """Over the last axis. SciPy's costs several times as much on these small arrays."""
    peak = logs.max(-1)
    return peak + np.log(np.exp(logs - peak[..., None]).sum(-1))
