import numpy as np
import pytest
import xarray as xr
from scipy import optimize, special, stats

import cohortfit as cf
from cohortfit.authoring import Fit

MODEL = "gonogo.rw bound:sensitivity=0,20"
CASES = {
    "beta(2, 3)|gamma(4.82, 0.88)": (stats.beta(2, 3), stats.gamma(4.82, scale=0.88)),
    "uniform|normal(1, 5)": (stats.uniform(), stats.norm(1, 5)),
}


@pytest.fixture(scope="module")
def cohort():
    return cf.simulate(
        "gonogo.rw", {"learning_rate": 0.3, "sensitivity": 3}, subjects=3, trials=240
    )


@pytest.mark.parametrize("texts", CASES)
def test_modes_and_evidence_are_those_of_the_natural_scale(cohort, texts):
    priors = dict(zip(("learning_rate", "sensitivity"), texts.split("|"), strict=True))
    fit, (rate, worth) = cf.fit(cohort, MODEL, engine="map", priors=priors), CASES[texts]
    first = cohort.isel(subject=[0])

    def log_joint(a, b):
        likelihood = cf.log_likelihood(first, MODEL, {"learning_rate": a, "sensitivity": b})
        return (
            likelihood[0] + rate.logpdf(a) + worth.logpdf(b) - np.log(worth.cdf(20) - worth.cdf(0))
        )

    best = optimize.minimize(
        lambda x: -log_joint(*x).item(), [0.3, 3], method="Nelder-Mead", bounds=[(0, 1), (0, 20)]
    )
    assert fit["subjects/estimate"].values[0] == pytest.approx(best.x, rel=2e-3)
    a, b = np.meshgrid(np.linspace(0.0025, 0.9975, 200), np.linspace(0.05, 19.95, 200))
    grid = log_joint(*(xr.DataArray(each.ravel(), dims="point") for each in (a, b)))
    exact = special.logsumexp(grid) + np.log(0.005 * 0.1)
    assert fit["subjects/log_evidence"].values[0] == pytest.approx(exact, abs=0.1)
    assert Fit.of(fit).stated_priors == priors


@pytest.mark.parametrize(
    ("priors", "message"),
    [
        ({"sensitivity": "beta(1, 1)"}, "bound:sensitivity=LOWER,UPPER"),
        ({"sensitivity": "uniform(0, 20)"}, "bound:sensitivity=0,20"),
        ({"sensitivity": "gamma(2)"}, "Write a prior as"),
        ({"sensitivity": "cauchy(0, 1)"}, "Known: beta, gamma"),
        ({"rate": "uniform"}, "prior for 'rate'"),
    ],
)
def test_mistakes_are_named(cohort, priors, message):
    with pytest.raises(cf.Error, match=message):
        cf.fit(cohort, "gonogo.rw", engine="map", priors=priors)
