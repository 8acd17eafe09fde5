"""The particle filter against the exact likelihood of a linear Gaussian model."""

import numpy as np
import pytest
from scipy import special, stats

import cohortfit as cf
from cohortfit.authoring import Model, Noise, Number, Stage, State, Task, positive
from cohortfit.kernel.likelihood import Likelihood

TRIALS = 40


def wander(p, state, trial):
    state.x = 0.8 * state.x + p.step * state.push


WALK = Model(
    name="walk.noisy",
    task=Task(
        name="walk",
        stages=(Stage(response={"y": Number()}),),
        design=lambda rng, subjects, trials: {},
        default_trials=TRIALS,
    ),
    parameters={"step": positive(mean=-0.5, sd=0.5)},
    state={"x": State(), "push": Noise()},
    value=lambda p, state, trial: state.x,
    learn=wander,
    link="gaussian",
).variant("walk.noisy", fix={"noise_sd": 1})


def kalman(y, step):
    """Each subject's exact log-likelihood, and the predicted means."""
    mean, variance, total, means = 0.0 * y[0] * step, 0.0, 0.0, []
    for seen in y:
        means.append(mean)
        total = total + stats.norm.logpdf(seen, mean, np.sqrt(variance + 1))
        gain = variance / (variance + 1)
        mean, variance = 0.8 * (mean + gain * (seen - mean)), 0.64 * gain + step**2
    return total, np.array(means)


@pytest.fixture(scope="module")
def cohort():
    return cf.simulate(WALK, {"step": 0.6 * np.exp(np.linspace(-0.6, 0.6, 24))})


@pytest.fixture(scope="module")
def y(cohort):
    return cohort["y"].values.reshape(-1, TRIALS).T


def test_it_agrees_with_the_kalman_filter_within_its_stated_error(cohort, y):
    found, (exact, means) = cf.log_likelihood(cohort, WALK, {"step": 0.7}), kalman(y, 0.7)
    z = (found - exact) / found["error"]
    assert abs(z).max() < 4 and 0.6 < z.std() < 1.5 and found["error"].median() < 0.7
    assert found.equals(cf.log_likelihood(cohort, WALK, {"step": 0.7}, threads=1))
    likelihood = Likelihood(cohort, WALK)
    assert likelihood.why_not_lanes is None
    traced = likelihood.trace(np.full((24, 1), 0.7))
    assert np.median(abs(traced["x"] - means.T.ravel())) < 0.08
    by_trial = traced["y.log_likelihood"].reshape(24, -1).sum(axis=1)
    assert (abs(by_trial - exact) < 5 * found["error"]).all()


def test_the_likelihood_is_unbiased_and_its_errors_are_independent(cohort, y):
    steps = 0.7 * (1 + 1e-6 * np.arange(400))
    found = Likelihood(cohort, WALK)(np.tile(steps[:, None], (24, 1, 1)), natural=True)
    ratios = np.exp(found - kalman(y, 0.7)[0][:, None])
    assert ratios.mean() == pytest.approx(1, abs=4 * ratios.std() / np.sqrt(ratios.size))
    errors = stats.zscore(found, axis=1)
    assert abs((errors[:, 1:] * errors[:, :-1]).mean()) < 0.04


def test_the_evidence_carries_the_filters_error(cohort, y, tmp_path):
    few = cohort.isel(subject=slice(0, None, 2))
    with pytest.raises(cf.Error, match=r"engine 'map' cannot use\. The engines that can are .*em"):
        cf.fit(few, WALK, engine="map")
    fit = cf.fit(few, WALK, draws=512)
    group, subjects = fit["group"], fit["subjects"]
    nodes, weights = special.roots_hermitenorm(80)
    steps = np.exp(np.log(group["mean"].item()) + group["sd"].item() * nodes)
    exact = special.logsumexp(kalman(y[:, ::2, None], steps)[0], axis=1, b=weights / weights.sum())
    z = (subjects["log_evidence"] - exact) / subjects["log_evidence_se"]
    assert 0.3 < np.sqrt((z**2).mean()) < 2
    assert (subjects["log_likelihood_se"] > 0.05).all()
    assert cf.verify(cf.save(fit, tmp_path / "fit.nc"))["largest_difference"] < 1e-9
