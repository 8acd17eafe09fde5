"""The random-effects model of meta-analysis: y(i) ~ N(mean, variance(i) + tau²)."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import chdtrc, stdtr, stdtrit


def pool(y: np.ndarray, variance: np.ndarray, method: str) -> dict[str, float]:
    """The mean over two or more studies, with its uncertainty and their heterogeneity.

    The interval is Hartung and Knapp's: Student's t, with the standard error scaled by the observed
    scatter. The scale is never below 1, since a few studies can agree closely by chance.
    """
    df = len(y) - 1
    q, typical = _scatter(y, variance), _typical_variance(variance)
    tau2 = _reml(y, variance) if method == "reml" else max(0.0, (q / df - 1) * typical)
    total = variance + tau2
    mean = np.average(y, weights=1 / total)
    se = np.sqrt(max(1.0, _scatter(y, total) / df) / np.sum(1 / total))
    margin, reach = stdtrit(df, 0.975) * np.array([se, np.sqrt(se**2 + tau2)])
    return {
        "estimate": mean,
        "se": se,
        "lower": mean - margin,
        "upper": mean + margin,
        "p_value": 2 * stdtr(df, -abs(mean) / se),
        "prediction_lower": mean - reach,
        "prediction_upper": mean + reach,
        "tau": np.sqrt(tau2),
        "i_squared": tau2 / (tau2 + typical),
        "q": q,
        "q_p_value": chdtrc(df, q),
    }


def _scatter(y: np.ndarray, variance: np.ndarray) -> float:
    """Cochran's Q."""
    return np.sum((y - np.average(y, weights=1 / variance)) ** 2 / variance)


def _typical_variance(variance: np.ndarray) -> float:
    weight = 1 / variance
    return (len(weight) - 1) / (weight.sum() - (weight**2).sum() / weight.sum())


def _reml(y: np.ndarray, variance: np.ndarray) -> float:
    """The restricted likelihood can have two peaks, so a grid finds the higher one first."""

    def deviance(tau2: float) -> float:
        total = variance + tau2
        return np.log(total).sum() + np.log(np.sum(1 / total)) + _scatter(y, total)

    top = 2 * (np.ptp(y) ** 2 + variance.max())
    grid = np.r_[0, np.geomspace(1e-4 * variance.min(), top, 200), 2 * top]
    best = int(np.argmin([deviance(each) for each in grid[:-1]]))
    bounds = grid[max(best - 1, 0)], grid[best + 1]
    found = minimize_scalar(deviance, bounds=bounds, options={"xatol": 1e-9 * bounds[1]})
    return min(0.0, found.x, key=deviance)
