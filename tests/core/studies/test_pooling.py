import numpy as np
import pytest
from scipy import stats

from cohortfit.analyses.across.pooling import pool


def restricted_likelihood(y, variance, tau2):
    """From the definition: the density of contrasts, which the mean cannot affect."""
    contrasts = np.diff(np.eye(len(y)), axis=0)
    covariance = contrasts @ np.diag(variance + tau2) @ contrasts.T
    return stats.multivariate_normal(cov=covariance).logpdf(contrasts @ y)


@pytest.mark.parametrize("method", ["reml", "dersimonian-laird"])
def test_equally_precise_studies_give_a_t_test(method):
    y = np.array([0.1, 0.9, -0.4, 1.3, 0.6])
    found, test = pool(y, np.full(5, 0.04), method), stats.ttest_1samp(y, 0)
    assert found["p_value"] == pytest.approx(test.pvalue)
    assert (found["lower"], found["upper"]) == pytest.approx(test.confidence_interval())
    assert found["tau"] ** 2 == pytest.approx(y.var(ddof=1) - 0.04)
    assert found["i_squared"] == pytest.approx(1 - 0.04 / y.var(ddof=1))
    assert found["q_p_value"] == pytest.approx(stats.chi2.sf(4 * y.var(ddof=1) / 0.04, 4))


@pytest.mark.parametrize("method", ["reml", "dersimonian-laird"])
def test_two_studies_have_a_closed_form(method):
    found = pool(np.array([0.0, 2.0]), np.array([0.1, 0.5]), method)
    assert found["tau"] ** 2 == pytest.approx((2**2 - 0.1 - 0.5) / 2, rel=1e-6)


def test_agreement_by_chance_never_beats_the_fixed_effect_error():
    found = pool(np.ones(3), np.array([0.1, 0.2, 0.4]), "reml")
    assert (found["tau"], found["se"]) == pytest.approx((0, (10 + 5 + 2.5) ** -0.5))


@pytest.mark.parametrize("seed", range(12))
def test_reml_finds_the_highest_peak(seed):
    rng = np.random.default_rng(seed)
    variance = np.exp(rng.normal(-3, 2, 2 + seed))
    y = rng.normal(0, np.sqrt(variance + 0.1 * (seed % 3)))
    best = max(restricted_likelihood(y, variance, t) for t in [0, *np.geomspace(1e-5, 50, 120)])
    assert restricted_likelihood(y, variance, pool(y, variance, "reml")["tau"] ** 2) >= best - 1e-9


def test_intervals_cover_the_true_mean():
    rng = np.random.default_rng(0)
    variances = rng.uniform(0.01, 0.1, (2000, 4))
    pooled = [pool(rng.normal(1, np.sqrt(v + 0.2)), v, "dersimonian-laird") for v in variances]
    assert 0.94 < np.mean([each["lower"] < 1 < each["upper"] for each in pooled]) < 0.98
