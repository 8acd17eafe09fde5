"""A two-parameter model is small enough to integrate on a grid, and to fit with SciPy."""

import numpy as np
import pytest
import xarray as xr
from scipy import optimize, special, stats

import cohortfit as cf

AXES = np.linspace(-9, 9, 241), np.linspace(-3, 5, 241)
POINTS = np.stack(np.meshgrid(*AXES, indexing="ij"), axis=-1).reshape(-1, 2)
LOG_CELL = np.log(18 / 240 * 8 / 240)


def log_likelihood(cohort, points):
    rate, sensitivity = special.expit(points[..., 0]), np.exp(points[..., 1])
    values = {"learning_rate": rate, "sensitivity": sensitivity}
    arrays = {name: xr.DataArray(each, dims="point") for name, each in values.items()}
    return cf.log_likelihood(cohort, "gonogo.rw", arrays).values


@pytest.fixture(scope="module")
def cohort():
    x = np.random.default_rng(0).multivariate_normal([-1, 1.2], [[1, 0.2], [0.2, 0.25]], 20)
    truth = {"learning_rate": special.expit(x[:, 0]), "sensitivity": np.exp(x[:, 1])}
    return cf.simulate("gonogo.rw", truth, trials=120)


@pytest.fixture(scope="module")
def grid(cohort):
    return log_likelihood(cohort, POINTS)


def joint(grid, mean, covariance):
    return grid + stats.multivariate_normal(mean, covariance).logpdf(POINTS) + LOG_CELL


def evidence(grid, mean, covariance):
    return special.logsumexp(joint(grid, mean, covariance), axis=1)


def best_prior(grid, full=False):
    """By plain EM on the grid, which can only climb."""
    scaled = np.exp(grid - grid.max(axis=1, keepdims=True))
    used = (scaled * stats.multivariate_normal([-1, 1.2], [4, 1]).pdf(POINTS)).max(axis=0) > 1e-6
    scaled, points = scaled[:, used], POINTS[used].T
    mean, covariance = np.array([-1.0, 1.2]), np.eye(2)
    for _ in range(1000):
        apart = points - mean[:, None]
        density = np.exp(-0.5 * (apart * (np.linalg.inv(covariance) @ apart)).sum(axis=0))
        weights = density * (1 / (scaled @ density) @ scaled) / len(grid)
        before, mean = covariance, points @ weights
        covariance = ((points * weights) @ points.T - np.outer(mean, mean)) * (
            full | np.eye(2, dtype=bool)
        )
        if np.abs(covariance - before).max() < 1e-5:
            break
    return mean, covariance


def prior_of(fit):
    return fit["group"]["coefficient"].values[0], fit["group"]["covariance"].values


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
def test_em_finds_the_maximum_of_the_marginal_likelihood(cohort, grid, covariance):
    fit = cf.fit(cohort, "gonogo.rw", covariance=covariance)
    mean, spread = best_prior(grid, full=covariance == "full")
    np.testing.assert_allclose(prior_of(fit)[0], mean, atol=0.02)
    np.testing.assert_allclose(prior_of(fit)[1], spread, atol=0.03)
    count = 4 + (covariance == "full")
    expected = -2 * evidence(grid, mean, spread).sum() + count * np.log(20 * 120)
    assert fit["group"]["ibic"] == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize("method", ["posterior", "prior"])
@pytest.mark.parametrize("engine", ["em", "em-laplace"])
def test_evidence_is_within_its_stated_error(cohort, grid, engine, method):
    fit = cf.fit(cohort, "gonogo.rw", engine=engine, method=method)
    subjects = fit["subjects"]
    gaps = subjects["log_evidence"] - evidence(grid, *prior_of(fit))
    assert 0.5 < np.sqrt((gaps**2).mean() / (subjects["log_evidence_se"] ** 2).mean()) < 2
    assert np.abs(gaps).max() < (0.03 if method == "posterior" else 0.5)
    assert (subjects["free_energy"] < evidence(grid, *prior_of(fit)) + 0.1).all()


def test_posterior_means_and_intervals(cohort, grid):
    fit = cf.fit(cohort, "gonogo.rw")
    weights = special.softmax(joint(grid, *prior_of(fit)), axis=1)
    np.testing.assert_allclose(fit["subjects"]["unconstrained"], weights @ POINTS, atol=0.04)
    rates = special.expit(POINTS[:, 0])
    lower, upper = (fit["subjects"][name].values[:, :1] for name in ("lower", "upper"))
    assert (weights * (rates < lower)).sum(axis=1).mean() == pytest.approx(0.025, abs=0.004)
    assert (weights * (rates > upper)).sum(axis=1).mean() == pytest.approx(0.025, abs=0.004)


def test_leave_one_out_evidence_matches_refitting(cohort, grid):
    subjects = cf.fit(cohort, "gonogo.rw")["subjects"]
    refitted = [evidence(grid[[i]], *best_prior(np.delete(grid, i, 0)))[0] for i in range(20)]
    optimism = subjects["log_evidence"] - refitted
    np.testing.assert_allclose(
        subjects["log_evidence"] - subjects["log_evidence_loo"], optimism, rtol=0.3, atol=0.03
    )


def test_ibic_scores_under_a_stated_or_an_archived_prior(cohort, grid):
    names = "learning_rate", "sensitivity"
    stated = {"mean": dict(zip(names, [0, 1], strict=True)), "sd": dict.fromkeys(names, 0.8)}
    fit = cf.fit(cohort, "gonogo.rw", engine="ibic", prior=stated)
    np.testing.assert_allclose(
        fit["subjects"]["log_evidence"], evidence(grid, [0, 1], 0.64), atol=0.03
    )
    assert fit["group"]["parameter_count"] == 4
    archived = cf.fit(cohort.isel(subject=slice(10)), "gonogo.rw")
    fresh = cf.fit(cohort.isel(subject=slice(10, None)), "gonogo.rw", engine="ibic", prior=archived)
    expected = evidence(grid[10:], *prior_of(archived))
    np.testing.assert_allclose(fresh["subjects"]["log_evidence"], expected, atol=0.05)
    assert fresh["group"]["parameter_count"] == 0


def laplace(cohort, mean, covariance):
    """Each subject's mode, inverse Hessian and log evidence, by SciPy and a fitted quadratic."""
    prior = stats.multivariate_normal(mean, covariance)
    near = np.random.default_rng(0).normal(0, 1e-3, (30, 2))
    near = np.vstack([near, -near])
    terms = np.column_stack([np.ones(60), near, near**2 / 2, near.prod(axis=1)])
    for subject in cohort["subject"].values:
        own = cohort.sel(subject=[subject])

        def log_target(x, own=own):
            return log_likelihood(own, np.atleast_2d(x))[0] + prior.logpdf(x)

        mode = optimize.minimize(lambda x: -log_target(x)[0], mean, method="L-BFGS-B", tol=1e-12).x
        peak, _, _, a, b, c = np.linalg.lstsq(terms, log_target(mode + near))[0]
        spread = np.linalg.inv(-np.array([[a, c], [c, b]]))
        yield mode, spread, peak + np.log(2 * np.pi) + 0.5 * np.linalg.slogdet(spread)[1]


def test_em_laplace_stops_at_the_published_fixed_point(cohort):
    fit = cf.fit(cohort, "gonogo.rw", engine="em-laplace")
    modes, spreads, evidences = map(np.array, zip(*laplace(cohort, *prior_of(fit)), strict=True))
    variance = (modes**2 + np.diagonal(spreads, axis1=1, axis2=2)).mean(0) - modes.mean(0) ** 2
    np.testing.assert_allclose(fit["group"]["coefficient"][0], modes.mean(axis=0), atol=2e-3)
    np.testing.assert_allclose(fit["group"]["sd"], np.sqrt(variance), rtol=3e-3)
    np.testing.assert_allclose(fit["subjects"]["log_evidence_laplace"], evidences, atol=5e-3)


def test_map_gives_laplace_evidence_under_the_declared_prior(cohort):
    few = cohort.isel(subject=slice(4))
    subjects = cf.fit(few, "gonogo.rw", engine="map")["subjects"]
    modes, spreads, evidences = zip(*laplace(few, np.array([0.0, 1.0]), 4.0), strict=True)
    np.testing.assert_allclose(subjects["unconstrained"], modes, atol=1e-4)
    np.testing.assert_allclose(subjects["covariance"], spreads, rtol=2e-3)
    np.testing.assert_allclose(subjects["log_evidence"], evidences, atol=1e-3)


def test_pooled_and_ml_beat_the_grid_by_a_little(cohort, grid):
    pooled = cf.fit(cohort, "gonogo.rw", engine="pooled")["group"]["log_marginal_likelihood"]
    assert 0 <= pooled - grid.sum(axis=0).max() < 0.2
    each = cf.fit(cohort, "gonogo.rw", engine="ml")["subjects"]["log_likelihood"]
    assert (each >= grid.max(axis=1) - 1e-4).all()
