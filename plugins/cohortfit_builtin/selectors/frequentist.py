"""Classical tests on subjects' log evidences, to set beside the Bayesian answer."""

import warnings

import numpy as np
import xarray as xr
from scipy import special

from cohortfit.authoring import DataError, Options, Selector
from cohortfit.selection import described, holm, robustness, standard_errors

MAX_MODELS = 50


def frequentist(evidence: xr.DataArray, options: Options) -> xr.Dataset:
    """Paired tests of every model against every other, and an ANOVA of them all."""
    values, models = _checked(evidence), evidence["model"].values
    totals = values.sum(0)
    best, rival = np.argsort(-totals, kind="stable")[:2]
    without = totals - values
    leads = without[:, best] - np.delete(without, best, 1).max(1)
    error = np.linalg.norm(standard_errors(evidence)[:, [best, rival]])
    with np.errstate(divide="ignore", invalid="ignore"):
        variables = _paired(values) | _anova(values)
    variables |= robustness(models[best], totals[best] - totals[rival], float(error), leads)
    return xr.Dataset(variables, {"other_model": models})


def _checked(evidence: xr.DataArray) -> np.ndarray:
    """Each subject's evidence, less its mean, which no test depends on."""
    values = evidence.values
    if len(values) < 2 or values.shape[1] > MAX_MODELS:
        raise DataError(f"Paired tests need two or more subjects, and at most {MAX_MODELS} models.")
    for n, k in np.argwhere(np.isinf(values))[:1]:
        raise DataError(
            f"Subject {evidence['subject'].values[n]!r} has evidence -inf under model "
            f"{evidence['model'].values[k]!r}, which these tests cannot take. Use rfx."
        )
    return values - values.mean(1, keepdims=True)


def _paired(values: np.ndarray) -> dict[str, xr.Variable]:
    from scipy.stats import wilcoxon

    first, second = np.triu_indices(values.shape[1], 1)
    gaps, freedom = (values[:, first] - values[:, second]).round(10), len(values) - 1
    mean, se = gaps.mean(0), gaps.std(0, ddof=1) / np.sqrt(len(gaps))
    t, reach = np.where(gaps.any(0), mean / se, 0.0), special.stdtrit(freedom, 0.975) * se
    t_p = 2 * special.stdtr(freedom, -np.abs(t))
    with warnings.catch_warnings(action="ignore"):  # of ties and small samples
        ranked = np.array([wilcoxon(each)[:2] if each.any() else (0, 1.0) for each in gaps.T])

    def square(text: str, upper: np.ndarray, lower: np.ndarray | None = None) -> xr.Variable:
        matrix = np.full((values.shape[1],) * 2, np.nan)
        matrix[first, second], matrix[second, first] = upper, upper if lower is None else lower
        return described(("model", "other_model"), matrix, text)

    return {
        "mean_log_bayes_factor": square("mean for the model over the other", mean, -mean),
        "lower": square("lower end of its 95% interval", mean - reach, -mean - reach),
        "upper": square("upper end of its 95% interval", mean + reach, -mean + reach),
        "t": square("paired t statistic", t, -t),
        "t_p_value": square("two-sided p value of t", t_p),
        "t_p_holm": square("that p value, adjusted over all pairs", holm(t_p)),
        "wilcoxon": square("Wilcoxon signed-rank statistic", ranked[:, 0]),
        "wilcoxon_p_value": square("its two-sided p value", ranked[:, 1]),
        "wilcoxon_p_holm": square("that p value, adjusted over all pairs", holm(ranked[:, 1])),
    }


def _anova(values: np.ndarray) -> dict[str, xr.Variable]:
    """One-way repeated measures. Nested models break sphericity, hence Greenhouse and Geisser."""
    subjects, models = values.shape
    residuals = values - values.mean(0)
    between, within = models - 1, (models - 1) * (subjects - 1)
    scatter = residuals.T @ residuals
    f = subjects * (values.mean(0) ** 2).sum() / between / (np.trace(scatter) / within)
    f = f if values.any() else 0.0
    epsilon = np.nan_to_num(np.trace(scatter) ** 2 / (between * (scatter**2).sum()), nan=1.0)
    numbers = {
        "anova_f": (f, "repeated-measures F statistic"),
        "anova_p_value": (special.fdtrc(between, within, f), "its p value, assuming sphericity"),
        "anova_epsilon": (epsilon, "Greenhouse-Geisser epsilon"),
        "anova_p_corrected": (
            special.fdtrc(epsilon * between, epsilon * within, f),
            "its p value, with that correction",
        ),
    }
    return {name: described((), value, text) for name, (value, text) in numbers.items()}


FREQUENTIST = Selector(
    name="frequentist",
    description="Paired t and Wilcoxon tests on log Bayes factors, and repeated-measures ANOVA.",
    citation="Stephan et al. 2009, NeuroImage 46:1004",
    run=frequentist,
)
