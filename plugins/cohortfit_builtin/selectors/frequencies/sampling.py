"""The exact posterior by Markov chains, with errors from the spread between them.

Gibbs steps between frequencies and subjects' models mix well where evidence is strong, and crawl
where it is weak. So each sweep also trades frequency between pairs of models that subjects confuse,
with the subjects' models summed out.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from cohortfit.selection import compiled
from cohortfit_builtin.selectors.frequencies.bridge import marginal_likelihood
from cohortfit_builtin.selectors.frequencies.posterior import (
    Draws,
    Mixture,
    Posterior,
    log_dirichlet_draws,
)

MIN_SWEEPS = 100
# Sampling stops here even short of its target: draws times the cost of one, in subject-models.
MAX_WORK = 1.3e9
DEFAULT_ERROR = 0.004
# Past this error in its estimate, bridge sampling has too little overlap to trust.
BRIDGE_ERROR = 0.15


def solve(mixture: Mixture, target_error: float, rng: np.random.Generator) -> Posterior:
    subjects, models = mixture.weights.shape
    chains = Chains(mixture, 128 if subjects * models < 5_000 else 32 if models < 200 else 16, rng)
    budget = MAX_WORK * np.clip(DEFAULT_ERROR / target_error, 1, 2) ** 2
    most = budget / (chains.size * (subjects + 150) * (models + 10))
    # Confusion among many subjects takes longer to settle.
    sweeps = MIN_SWEEPS if subjects * models < 5_000 else 2 * MIN_SWEEPS
    while True:
        counts, logs = chains.run_until(sweeps)
        totals = mixture.families.total(np.exp(logs))
        largest, largest_se = _estimate(totals == totals.max(-1, keepdims=True))
        if largest_se.max() <= target_error or sweeps >= most:
            break
        sweeps = math.ceil(min(most, sweeps * min(4, 1.2 * (largest_se.max() / target_error) ** 2)))
    means = (mixture.prior + counts.mean(0, keepdims=True)) / (mixture.prior.sum() + subjects)
    frequency, flat = means.mean((0, 1)), logs.reshape(-1, models)
    kept = rng.permutation(len(flat))[: mixture.affordable_draws(16_384)]
    draws = Draws(mixture, np.exp(flat[kept]), frequency)
    log_evidence, log_evidence_se = marginal_likelihood(mixture, counts, logs, rng)
    if log_evidence_se > BRIDGE_ERROR:
        log_evidence, log_evidence_se = path_from_null(chains, int(np.clip(most / 4, 15, 300)))
    return Posterior(
        frequency,
        largest,
        draws.attribution(),
        log_evidence,
        mixture.log_null,
        draws.without,
        draws.slopes,
        _estimate(mixture.families.total(means))[1],
        largest_se,
        log_evidence_se,
    )


def path_from_null(chains: "Chains", sweeps: int) -> tuple[float, float]:
    """The log marginal likelihood and its error, by path sampling (Gelman and Meng 1998).

    The prior's counts grow as 1 / s**3, from the model at s = 1 to the null at s = 0, whose
    evidence is known. The slope along that path is the expected slope of the urn's log probability.
    """
    mixture, climb = chains.mixture, np.zeros(chains.size)
    nodes, weights = special.roots_sh_legendre(16)
    for s, weight in zip(nodes[::-1], weights[::-1], strict=True):
        prior, start = mixture.prior / s**3, chains.logs[-1]
        chains = Chains(replace(mixture, prior=prior), chains.size, chains.rng)
        chains.logs = [start]
        counts = chains.run_until(sweeps)[0]
        slopes = _rise(prior, counts).sum(-1) - _rise(prior.sum(), len(mixture.weights))
        climb += 3 * weight / s * slopes.mean(0)
    mean, error = _estimate(climb[None])
    return mixture.log_null - float(mean), float(error)


def _rise(prior: np.ndarray, counts: np.ndarray | int) -> np.ndarray:
    """The slope of the log rising factorial in log(prior)."""
    return prior * (special.digamma(prior + counts) - special.digamma(prior))


def _estimate(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of values (sweep, chain, ...) and its standard error."""
    means = values.mean(0)
    return means.mean(0), means.std(0, ddof=1) / np.sqrt(len(means))


class Chains:
    def __init__(self, mixture: Mixture, size: int, rng: np.random.Generator) -> None:
        self.mixture, self.size, self.rng = mixture, size, rng
        self.columns = np.ascontiguousarray(mixture.weights.T)
        self.pairs = _confused_pairs(mixture, rng)
        self.counts: list[np.ndarray] = []
        self.logs = [log_dirichlet_draws(np.tile(mixture.prior + 1, (size, 1)), rng)]

    def run_until(self, sweeps: int) -> tuple[np.ndarray, np.ndarray]:
        """Counts and log frequencies (sweep, chain, model), less the first fifth as warm-up."""
        while len(self.counts) < sweeps:
            self._sweep()
        return np.array(self.counts[sweeps // 5 :]), np.array(self.logs[1 + sweeps // 5 :])

    def _sweep(self) -> None:
        rng, prior = self.rng, self.mixture.prior
        frequencies = np.exp(self.logs[-1])
        fits = self.mixture.fits(frequencies)
        pairs = self.pairs[rng.integers(len(self.pairs), size=min(3 * len(prior) // 2, 96))]
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        # Half the moves redraw the pair's split from its prior, which can empty or revive a model.
        redrawn = pairs[: len(pairs) // 2]
        splits = rng.beta(prior[redrawn[:, 0]], prior[redrawn[:, 1]], (self.size, len(redrawn)))
        shape = self.size, len(pairs) - len(redrawn)
        steps = rng.standard_normal(shape) * np.exp(rng.uniform(-1.5, 1.0, shape[1]))
        thresholds = -rng.standard_exponential((self.size, len(pairs)))
        moves = np.hstack([splits, steps])
        _trade(self.columns, prior, frequencies, fits, pairs, len(redrawn), moves, thresholds)
        counts = np.empty_like(frequencies)
        _assign(self.columns, frequencies, fits * rng.random(fits.shape), counts)
        self.counts.append(counts)
        self.logs.append(log_dirichlet_draws(prior + counts, rng))


def _confused_pairs(mixture: Mixture, rng: np.random.Generator) -> np.ndarray:
    """Pairs of models, each two guesses at a random subject's model."""
    subjects, models = mixture.weights.shape
    frequency = np.full(models, 1 / models)
    for _ in range(10):
        attribution = mixture.attribution(frequency + 0.25 / models)
        frequency = attribution.mean(0)
    places = rng.integers(subjects, size=(4096, 1)) + rng.random((4096, 2))
    return np.searchsorted(attribution.cumsum(), places) % models


@compiled
def _trade(
    columns: np.ndarray,
    prior: np.ndarray,
    frequencies: np.ndarray,
    fits: np.ndarray,
    pairs: np.ndarray,
    redrawn: int,
    moves: np.ndarray,
    thresholds: np.ndarray,
) -> None:
    """Metropolis moves on each pair's split: a new split, or a step in its logit."""
    for chain in range(fits.shape[0]):
        for move in range(pairs.shape[0]):
            j, k, value = pairs[move, 0], pairs[move, 1], moves[chain, move]
            first, second = frequencies[chain, j], frequencies[chain, k]
            total, log_odds = first + second, 0.0
            new_first, new_second = total * value, total * (1 - value)
            if move >= redrawn:
                tilted = first * math.exp(value)
                shrink = total / (tilted + second)
                new_first, new_second = tilted * shrink, second * shrink
                log_odds = prior[j] * value + (prior[j] + prior[k]) * math.log(shrink)
            shift, ratio = new_first - first, 1.0
            for n in range(fits.shape[1]):
                change = 1 + shift * (columns[j, n] - columns[k, n]) / fits[chain, n]
                ratio *= change if change > 0 else 0.0
            if math.log(ratio) + log_odds > thresholds[chain, move]:
                frequencies[chain, j], frequencies[chain, k] = new_first, new_second
                for n in range(fits.shape[1]):
                    fits[chain, n] += shift * (columns[j, n] - columns[k, n])


@compiled
def _assign(
    columns: np.ndarray, frequencies: np.ndarray, left: np.ndarray, counts: np.ndarray
) -> None:
    """Count the subjects whose uniform share of their likelihood, `left`, ends in each model."""
    for chain in range(left.shape[0]):
        placed = 0
        for k in range(columns.shape[0]):
            frequency, reached = frequencies[chain, k], 0
            for n in range(left.shape[1]):
                left[chain, n] -= frequency * columns[k, n]
                reached += left[chain, n] < 0
            counts[chain, k], placed = reached - placed, reached
