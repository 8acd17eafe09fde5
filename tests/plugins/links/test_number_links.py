import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortfit as cf
from cohortfit.authoring import Model, Number, Stage, Task, real
from cohortfit.kernel.likelihood import Likelihood

TASK = Task(
    name="rating",
    stages=(Stage(response={"rating": Number()}),),
    design=lambda rng, subjects, trials: {},
)
MODEL = Model(
    name="rating.level",
    task=TASK,
    parameters={"level": real()},
    value=lambda p, state, trial: p.level,
    link="gaussian",
)
LAWS = {"gaussian": stats.norm, "log-normal": lambda level, sd: stats.lognorm(sd, 0, np.exp(level))}


@pytest.mark.parametrize("link", LAWS)
def test_density_at_ordinary_and_extreme_values(link):
    ratings = np.array([-3, 0, 1e-100, 0.4, 1, 250, 1e100])
    frame = pd.DataFrame({"subject": range(7), "trial": 1, "rating": ratings})
    likelihood = Likelihood(cf.read(frame, TASK), MODEL.variant(link=link), threads=1)
    points = np.array([[0.3, 1], [-2, 1e-9], [5, 1e9], [np.nan, 1]])
    found = likelihood(np.tile(points, (7, 1, 1)), natural=True)
    assert likelihood.why_not_lanes is None
    np.testing.assert_allclose(found, LAWS[link](*points.T).logpdf(ratings[:, None]), rtol=1e-12)


def test_many_sharp_densities_do_not_overflow():
    frame = pd.DataFrame({"subject": 1, "trial": range(2000), "rating": 1.0})
    found = cf.log_likelihood(cf.read(frame, TASK), MODEL, {"level": 1, "noise_sd": 1e-30})
    assert found.item() == pytest.approx(2000 * stats.norm(1, 1e-30).logpdf(1), rel=1e-12)


@pytest.mark.parametrize("link", LAWS)
def test_draws_follow_the_density(link):
    parameters = {"level": 0.7, "noise_sd": 0.4}
    played = cf.simulate(MODEL.variant(link=link), parameters, subjects=1, trials=20_000)
    assert stats.kstest(played["rating"], LAWS[link](0.7, 0.4).cdf).pvalue > 0.001
