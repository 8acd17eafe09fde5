"""The marginal likelihood from posterior draws, by bridge sampling (Meng and Wong 1996).

The proposal is a mixture of Dirichlets centred on sampled counts. It keeps the prior's spike at 0
for a model that nobody uses, and follows ridges between models that the evidence cannot tell apart.
"""

from itertools import product

import numpy as np
from scipy import special

from cohortfit.selection import log_beta
from cohortfit_builtin.selectors.frequencies.posterior import (
    Mixture,
    log_dirichlet_draws,
    log_sum_exp,
)


def marginal_likelihood(
    mixture: Mixture, counts: np.ndarray, logs: np.ndarray, rng: np.random.Generator
) -> tuple[float, float]:
    """Its logarithm and standard error, from counts and log frequencies (sweep, chain, model)."""
    # The chains that shape the proposal take no part in the estimate, which would bias it.
    chains, models = logs.shape[1] // 4, logs.shape[2]
    centres = rng.choice(counts[:, : chains // 2].reshape(-1, models), 96 if models <= 8 else 384)
    held_out = rng.choice(logs[:, chains // 2 : chains].reshape(-1, models), 192)
    proposal = _best_proposal(mixture.prior, centres, held_out)
    wanted = 16_384 if 500 <= mixture.weights.size < 10_000 else 4096
    own = logs[:: max(1, logs[:, chains:, 0].size // wanted), chains:]
    proposed = log_dirichlet_draws(rng.choice(proposal, own.shape[:2]), rng)
    ratios = [
        np.concatenate([_log_ratio(mixture, proposal, part) for part in _blocks(each)])
        for each in (own, proposed)
    ]
    return _bridge(ratios[0].reshape(own.shape[:2]), ratios[1])


def _blocks(logs: np.ndarray) -> list[np.ndarray]:
    flat = logs.reshape(-1, logs.shape[-1])
    return np.array_split(flat, 1 + len(flat) // 256)


def _best_proposal(prior: np.ndarray, centres: np.ndarray, held_out: np.ndarray) -> np.ndarray:
    """Centres pulled towards their mean and widened, by as much as best predicts other draws."""
    mean = centres.mean(0)
    candidates = (
        prior + weight * (centres + pull * (mean - centres))
        for weight, pull in product((1, 0.6, 0.35, 0.2, 0.08, 0.02, 0), (0, 0.25, 0.6))
    )
    return max(candidates, key=lambda each: _log_density(each, held_out).mean())


def _log_density(components: np.ndarray, logs: np.ndarray) -> np.ndarray:
    """Of an even mixture of Dirichlets, less the sum of `logs`, which every ratio cancels."""
    return log_sum_exp(logs @ components.T - log_beta(components)) - np.log(len(components))


def _log_ratio(mixture: Mixture, proposal: np.ndarray, logs: np.ndarray) -> np.ndarray:
    joint = np.log(mixture.fits(np.exp(logs))).sum(1) + _log_density(mixture.prior[None], logs)
    return joint - _log_density(proposal, logs)


def _bridge(own: np.ndarray, proposed: np.ndarray) -> tuple[float, float]:
    """From log ratios at posterior draws (sweep, chain) and at as many proposals."""
    estimate = float(np.median(own))
    for _ in range(200):
        up, down = special.expit(proposed - estimate) + 1e-300, special.expit(estimate - own)
        step = np.log(up.mean() / down.mean())
        estimate += step / 2 if abs(step) > 1 else step
        if abs(step) < 1e-5:
            break
    chains = down.mean(0) / down.mean()
    return estimate, np.sqrt((up / up.mean()).var() / up.size + chains.var(ddof=1) / chains.size)
