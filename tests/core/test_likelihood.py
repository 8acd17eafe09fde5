import math

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cohortfit as cf
from cohortfit.inference.optimisation import derivatives
from cohortfit.kernel.likelihood import Likelihood

TRUTH = {
    "learning_rate": 0.2,
    "reward_sensitivity": 6.0,
    "punishment_sensitivity": 3.0,
    "go_bias": 0.5,
    "pavlovian": 0.3,
    "lapse": 0.05,
}


def plain_full(trials, p):
    q, v, total = {}, {}, 0.0
    for s, go, r in trials[["stimulus", "go", "outcome"]].itertuples(index=False):
        if math.isnan(go):
            continue
        drive = q.get((s, 1), 0) - q.get((s, 0), 0) + p["go_bias"] + p["pavlovian"] * v.get(s, 0)
        p_go = (1 - p["lapse"]) / (1 + math.exp(-drive)) + p["lapse"] / 2
        total += math.log(p_go if go else 1 - p_go)
        if not math.isnan(r):
            felt = r * p["reward_sensitivity" if r > 0 else "punishment_sensitivity"]
            q[s, go] = q.get((s, go), 0) + p["learning_rate"] * (felt - q.get((s, go), 0))
            v[s] = v.get(s, 0) + p["learning_rate"] * (felt - v.get(s, 0))
    return total


@pytest.fixture(scope="module")
def frame():
    return cf.to_frame(cf.simulate("gonogo.full", TRUTH, subjects=3, trials=2000))


def test_unequal_lengths_blanks_and_lost_feedback_match_plain_python(frame):
    frame = frame[frame.trial <= frame.subject.map({"s001": 6, "s002": 100, "s003": 2000})]
    frame = frame.assign(
        go=frame.go.mask(frame.trial % 5 == 0), outcome=frame.outcome.mask(frame.trial % 7 == 0)
    )
    found = cf.log_likelihood(cf.read(frame, "gonogo"), "gonogo.full", TRUTH)
    expected = [plain_full(own, TRUTH) for _, own in frame.groupby("subject")]
    np.testing.assert_allclose(found, expected, rtol=1e-12)


def test_learning_starts_afresh_in_each_session(frame):
    frame = frame.assign(session=frame.trial // 1200)
    found = cf.log_likelihood(cf.read(frame, "gonogo"), "gonogo.full", TRUTH)
    parts = [plain_full(own, TRUTH) for _, own in frame.groupby(["subject", "session"])]
    np.testing.assert_allclose(found, np.reshape(parts, (3, 2)).sum(axis=1), rtol=1e-12)


def test_published_log_likelihoods(shared, guitart_masip):
    table = pd.read_csv(shared / "reference" / "gonogo_gershman2021_fits.csv", index_col="subject")
    published = table[::-1].to_xarray()
    parameters = dict(published.drop_vars(["log_likelihood", "bic"]))
    found = cf.log_likelihood(guitart_masip, "gonogo.pavlovian", parameters)
    np.testing.assert_allclose(found, table.log_likelihood, rtol=0, atol=1e-9)


@pytest.mark.parametrize("model", ["gonogo.rw", "gonogo.full"])
def test_lanes_match_float64_at_extreme_parameters(frame, model):
    cohort, rng = cf.read(frame, "gonogo"), np.random.default_rng(1)
    lanes, floats = Likelihood(cohort, model), Likelihood(cohort, model, vectorise=False)
    shape = 3, 333, len(lanes.parameters)
    points = rng.normal(size=shape) * rng.choice([1, 5, 20], shape)
    points[:, ::9, -1] = -800 if model == "gonogo.full" else 300
    assert lanes.why_not_lanes is None
    assert np.isfinite(lanes(points)).all()
    np.testing.assert_allclose(lanes(points), floats(points), rtol=1e-10)


def test_hopeless_choices_are_neither_clipped_nor_lost():
    trials = {"subject": "a", "trial": [1, 2, 3], "stimulus": 1, "go": 0, "outcome": 0}
    cohort = cf.read(pd.DataFrame(trials), "gonogo")
    found = cf.log_likelihood(cohort, "gonogo.full", TRUTH | {"go_bias": 5000.0, "lapse": 0.0})
    assert found.item() == pytest.approx(-15000, rel=1e-14)


def test_nan_surfaces_in_its_own_lane_alone(frame):
    bias = xr.DataArray([0.5, np.nan, 0.5], dims="draw")
    found = cf.log_likelihood(cf.read(frame, "gonogo"), "gonogo.full", TRUTH | {"go_bias": bias})
    assert found.dims == ("subject", "draw")
    assert np.isnan(found[:, 1]).all()
    np.testing.assert_array_equal(found[:, 0], found[:, 2])
    assert np.isfinite(found[:, 0]).all()


def analytic_gradient(trials, x):
    rate, sensitivity = 1 / (1 + math.exp(-x[0])), math.exp(x[1])
    q, dq, gradient = np.zeros((5, 2)), np.zeros((5, 2, 2)), np.zeros(2)
    for s, go, r in trials[["stimulus", "go", "outcome"]].itertuples(index=False):
        gradient += (go - 1 / (1 + math.exp(q[s, 0] - q[s, 1]))) * (dq[s, 1] - dq[s, 0])
        error = sensitivity * r - q[s, go]
        dq[s, go] = (1 - rate) * dq[s, go] + [rate * (1 - rate) * error, rate * sensitivity * r]
        q[s, go] += rate * error
    return gradient


def test_derivatives_match_the_analytic_rescorla_wagner_gradient(frame):
    trials = frame[(frame.subject == "s001") & (frame.trial <= 240)]
    likelihood = Likelihood(cf.read(trials, "gonogo"), "gonogo.rw")
    points = np.random.default_rng(2).normal([-1, 1], 1, (8, 2))
    _, gradients, hessians = derivatives(likelihood, points, np.zeros(8, int), np.full(2, 2.0))
    for x, gradient, hessian in zip(points, gradients, hessians, strict=True):
        np.testing.assert_allclose(gradient, analytic_gradient(trials, x), rtol=1e-6, atol=1e-6)
        rises = [
            analytic_gradient(trials, x + h) - analytic_gradient(trials, x - h)
            for h in 1e-5 * np.eye(2)
        ]
        np.testing.assert_allclose(hessian, np.array(rises) / 2e-5, rtol=1e-4, atol=1e-4)


def test_parameters_broadcast_over_their_own_dimensions(frame):
    cohort = cf.read(frame, "gonogo")
    rates = xr.DataArray([0.1, 0.2], {"rate": [0.1, 0.2]})
    biases = xr.DataArray([0.0, 0.5, 1.0], dims="bias")
    grid = cf.log_likelihood(
        cohort, "gonogo.full", TRUTH | {"learning_rate": rates, "go_bias": biases}
    )
    alone = cf.log_likelihood(cohort.sel(subject=["s003", "s001"]), "gonogo.full", TRUTH)
    np.testing.assert_array_equal(grid.sel(rate=0.2, bias=1, subject=alone.subject), alone)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"learning_rate": 1.5}, "'learning_rate' is 1.5, outside"),
        ({"lapse": None}, "No value was given for the parameter 'lapse'"),
        ({"gobias": 1}, "Did you mean 'go_bias'"),
        ({"lapse": "low"}, "must be a number"),
        ({"lapse": xr.DataArray([0.1], {"subject": ["s001"]})}, "no value for subject 's002'"),
    ],
)
def test_bad_parameters_are_named(frame, change, message):
    with pytest.raises(cf.Error, match=message):
        cf.log_likelihood(cf.read(frame, "gonogo"), "gonogo.full", TRUTH | change)


def test_a_cohort_edited_by_hand_is_checked_again(frame):
    cohort = cf.read(frame, "gonogo")
    with pytest.raises(cf.Error, match="'go' holds -1"):
        cf.log_likelihood(cohort.assign(go=cohort.go - 1), "gonogo.full", TRUTH)
    with pytest.raises(cf.Error, match="Rows were taken out"):
        cf.log_likelihood(cohort.isel(obs=slice(100)), "gonogo.full", TRUTH)


def test_a_trial_predicted_at_nine_in_ten_is_chosen_so():
    drive = math.log(0.875 / 0.075)  # 0.95 * sigmoid(drive) + 0.025 = 0.9
    cohort = cf.simulate("gonogo.full", TRUTH | {"go_bias": drive}, subjects=20_000, trials=1)
    assert cohort.go.mean() == pytest.approx(0.9, abs=0.007)


def test_simulation_follows_its_seed_and_the_tasks_rules(frame):
    like = cf.read(frame.assign(go=frame.go.mask(frame.trial == 3)), "gonogo")
    first, again, other = (cf.simulate("gonogo.full", TRUTH, like=like, seed=s) for s in (1, 1, 2))
    xr.testing.assert_identical(first, again)
    assert not first.go.equals(other.go)
    np.testing.assert_array_equal(first.stimulus, like.stimulus)
    np.testing.assert_array_equal(first.go.isnull(), like.go.isnull())
    paid = cf.to_frame(first).groupby(["stimulus", "go"]).outcome.mean()
    np.testing.assert_allclose(paid, [0.2, 0.8, -0.8, -0.2, 0.8, 0.2, -0.2, -0.8], atol=0.12)
