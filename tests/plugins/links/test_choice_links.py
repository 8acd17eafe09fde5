"""The three choice links, on a task whose options' values are columns."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import log_softmax

import cohortfit as cf
from cohortfit.authoring import Index, Model, Number, Stage, Task, real
from cohortfit.kernel.likelihood import Likelihood

TASK = Task(
    name="menu",
    inputs={"worth": Number(per="item"), "shown": Number(per="item", values=(0, 1))},
    stages=(Stage(response={"pick": Index(dimension="item")}, offered="shown"),),
)
MODEL = Model(
    name="menu.worth",
    task=TASK,
    parameters={"scale": real()},
    value=lambda p, state, trial, item: p.scale * trial.worth[item],
)
OFF = np.nan  # not on offer
MENUS = [
    [0, 0, 0, 0],
    [1, -2, 0.5, 3],
    [2, 2, -1, 0],
    [OFF, 1, OFF, -1],
    [4, OFF, 4, 1],
    [OFF, OFF, 7, OFF],
    [1e4, -1e4, 0, 1e4],
    [OFF, -1e4, 1e4, OFF],
    [1e300, 1e300, 1e300, OFF],
]


def cohort_of(cases, repeats=1):
    """A subject for each (menu, pick). Options not on offer are worth the most, to tempt a link."""
    menus = np.array([menu for menu, _ in cases], float)
    frame = pd.DataFrame({"subject": range(len(cases)), "pick": [pick + 1 for _, pick in cases]})
    for k, worth in enumerate(menus.T, 1):
        frame[f"worth_{k}"] = np.nan_to_num(worth, nan=1e5)
        frame[f"shown_{k}"] = np.isfinite(worth).astype(int)
    frame = frame.loc[frame.index.repeat(repeats)].reset_index(drop=True)
    frame.attrs["sizes"] = {"item": 4}
    return cf.read(frame.assign(trial=frame.index), TASK)


def softmax(values):
    return log_softmax(values)


def noisy_softmax(values, lapse):
    with np.errstate(divide="ignore"):
        return np.logaddexp(np.log1p(-lapse) + log_softmax(values), np.log(lapse / len(values)))


def epsilon_greedy(values, greediness):
    """The mean over the ways to break a tie."""
    if len(values) == 1:
        return np.zeros(1)
    rest = (1 - greediness) / (len(values) - 1)
    ways = np.where(np.eye(len(values))[values == values.max()], greediness, rest)
    with np.errstate(divide="ignore"):
        return np.log(ways.mean(axis=0))


def expected(reference, menu, parameters):
    menu = np.array(menu, float)
    result = np.full(len(menu), -np.inf)
    result[np.isfinite(menu)] = reference(menu[np.isfinite(menu)], **parameters)
    return result


def linked(reference):
    return MODEL.variant(link=reference.__name__.replace("_", "-"))


@pytest.fixture(scope="module")
def cases():
    menus = MENUS + np.random.default_rng(0).normal(0, 5, (10, 4)).tolist()
    return [(menu, pick) for menu in menus for pick in np.flatnonzero(np.isfinite(menu))]


@pytest.mark.parametrize(
    ("reference", "parameters"),
    [
        (softmax, {}),
        *((noisy_softmax, {"lapse": lapse}) for lapse in (0.0, 1e-300, 0.1, 1.0)),
        *((epsilon_greedy, {"greediness": greediness}) for greediness in (0.0, 0.7, 1.0)),
    ],
)
def test_probabilities_with_ties_extremes_and_options_not_on_offer(cases, reference, parameters):
    found = cf.log_likelihood(cohort_of(cases), linked(reference), {"scale": 1} | parameters)
    wanted = [expected(reference, menu, parameters)[pick] for menu, pick in cases]
    np.testing.assert_allclose(found, wanted, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize("reference", [softmax, noisy_softmax, epsilon_greedy])
def test_nan_surfaces_on_lanes(reference):
    likelihood = Likelihood(cohort_of([(MENUS[1], 3), (MENUS[3], 1)]), linked(reference), threads=1)
    points = np.zeros((2, 2, len(likelihood.parameters)))
    points[:, 0, 0] = np.nan
    assert likelihood.why_not_lanes is None
    assert np.isnan(likelihood(points)).tolist() == [[True, False]] * 2


@pytest.mark.parametrize(
    ("reference", "parameters"),
    [(softmax, {}), (noisy_softmax, {"lapse": 0.3}), (epsilon_greedy, {"greediness": 0.9})],
)
def test_draws_follow_the_probabilities(reference, parameters):
    like = cohort_of([(menu, np.nanargmax(menu)) for menu in MENUS], repeats=4000)
    played = cf.simulate(linked(reference), {"scale": 1} | parameters, like=like)
    shares = (played["pick"].values.reshape(len(MENUS), -1, 1) == [1, 2, 3, 4]).mean(axis=1)
    wanted = np.exp([expected(reference, menu, parameters) for menu in MENUS])
    assert (abs(shares - wanted) <= 4 * np.sqrt(wanted * (1 - wanted) / 4000) + 1e-12).all()
