"""R-hat and effective draws, as in Vehtari et al. 2021, Bayesian Analysis 16:667.

Draws are over (chain, draw, ...), and each measure is over the remaining axes.
"""

from typing import NamedTuple

import numpy as np
from scipy import special


class Diagnostics(NamedTuple):
    """Rank-normalised R-hat, and bulk and tail effective draws."""

    r_hat: np.ndarray
    ess_bulk: np.ndarray
    ess_tail: np.ndarray

    @classmethod
    def of(cls, draws: np.ndarray) -> "Diagnostics":
        """From draws (chain, draw, quantity). One that never varies has NaN for each."""
        halves = _halves(draws)
        bulk = _normal_scores(halves)
        folded = _normal_scores(np.abs(halves - np.median(halves, axis=(0, 1))))
        tails = [_effective(halves <= end) for end in np.quantile(draws, [0.05, 0.95], (0, 1))]
        return cls(np.maximum(_r_hat(bulk), _r_hat(folded)), _effective(bulk), np.minimum(*tails))


def split_r_hat(draws: np.ndarray) -> np.ndarray:
    """Without ranks, which makes it cheap enough for every parameter of every subject."""
    return _r_hat(_halves(draws))


def _halves(draws: np.ndarray) -> np.ndarray:
    half = draws.shape[1] // 2
    return np.concatenate([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: np.ndarray) -> np.ndarray:
    """The normal quantiles of the pooled ranks. Ties share their mean rank."""
    columns = draws.reshape(-1, draws.shape[2]).T
    ranks = np.empty(columns.shape)
    for rank, column in zip(ranks, columns, strict=True):
        _, which, ties = np.unique(column, return_inverse=True, return_counts=True)
        rank[:] = (np.cumsum(ties) - (ties - 1) / 2)[which]
    return special.ndtri((ranks.T - 3 / 8) / (columns.shape[1] + 1 / 4)).reshape(draws.shape)


def _variances(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Within chains, and of the whole posterior."""
    within, length = draws.var(axis=1, ddof=1).mean(axis=0), draws.shape[1]
    return within, within * (length - 1) / length + draws.mean(axis=1).var(axis=0, ddof=1)


@np.errstate(divide="ignore", invalid="ignore")
def _r_hat(draws: np.ndarray) -> np.ndarray:
    within, whole = _variances(draws)
    return np.sqrt(whole / within)


@np.errstate(divide="ignore", invalid="ignore")
def _effective(draws: np.ndarray) -> np.ndarray:
    """Autocorrelations are summed in pairs, while those stay positive and fall (Geyer 1992)."""
    chains, length, size = draws.shape
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(draws - draws.mean(axis=1, keepdims=True), padded, axis=1)
    covariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0), axis=0)[:length] / length
    within, whole = _variances(draws)
    correlation = 1 - (within - covariance) / whole
    correlation[0] = 1
    pairs = correlation[: (length - 1) // 2 * 2].reshape(-1, 2, size).sum(axis=1)
    counted = np.logical_and.accumulate(pairs[:-1] > 0)
    following = correlation[2 * counted.sum(axis=0), np.arange(size)]
    time = 2 * (np.minimum.accumulate(pairs[:-1]) * counted).sum(axis=0) - 1
    time += np.maximum(following, 0)
    return chains * length / np.maximum(time, 1 / np.log10(chains * length))
