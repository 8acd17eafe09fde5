from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, stats

import cohortfit as cf
from cohortfit.authoring import Code, Model, ModelError, Number, Stage, Task, real
from cohortfit.kernel.likelihood import Likelihood

TASK = Task(
    name="dots",
    inputs={"shown": Number(per="key")},
    stages=(Stage(response={"key": Code(codes=(0, 1, 2)), "rt": Number()}, offered="shown"),),
)
MODEL = Model(
    name="dots.drift",
    task=TASK,
    parameters={"drift": real()},
    value=lambda p, state, trial, key: 0.5 * key * p.drift,
    link="wiener",
)
NAMES = "drift", "threshold", "non_decision_time", "starting_point"
SETTINGS = [(1, 2, 0.3, 0.5), (0, 1, 0, 0.3), (-2.5, 1.5, 0.2, 0.9), (6, 3, 0.1, 0.05)]


def cohort_of(upper, rt, subject=None, middle=0):
    """The boundaries are keys 0 and 2, with key 1 not on offer."""
    trial = np.arange(len(rt))
    columns = {"subject": trial if subject is None else subject, "trial": trial, "rt": rt}
    shown = {"shown_1": 1, "shown_2": middle, "shown_3": 1}
    return cf.read(pd.DataFrame(columns | shown | {"key": 2 * upper}), TASK)


def log_density(upper, rt, points):
    """Over (rt, point), at points that all times share or that each has for itself."""
    likelihood = Likelihood(cohort_of(upper, rt), MODEL, threads=1)
    assert likelihood.why_not_lanes is None
    assert tuple(likelihood.parameters) == NAMES
    return likelihood(np.broadcast_to(points, (len(rt), *np.shape(points)[-2:])), natural=True)


def brute_force(upper, rt, drift, threshold, non_decision_time, start):
    """The method of images at every time, with 121 terms and 100 digits."""
    with localcontext(prec=100):
        v, a, w = Decimal(drift), Decimal(threshold), Decimal(start)
        t = Decimal(rt) - Decimal(non_decision_time)
        v, w = (-v, 1 - w) if upper else (v, w)
        images = [a * (w + 2 * k) for k in range(-60, 61)]
        total = sum(x * (-x * x / (2 * t)).exp() for x in images)
        rest = total.ln() - 3 * t.ln() / 2 - v * a * w - v * v * t / 2
    return float(rest) - np.log(2 * np.pi) / 2


def test_density_matches_a_long_series():
    rng, count = np.random.default_rng(0), 400
    scaled = np.append(10 ** rng.uniform(-4, 1.3, count // 2), rng.uniform(0.4, 0.6, count // 2))
    threshold, upper = 10 ** rng.uniform(-1, 1, count), rng.integers(2, size=count)
    start = np.where(rng.random(count) < 0.2, rng.choice([0.001, 0.999], count), rng.random(count))
    points = np.column_stack([rng.normal(0, 3, count), threshold, np.zeros(count), start])
    rt = scaled * threshold**2
    wanted = [brute_force(k, t, *point) for k, t, point in zip(upper, rt, points, strict=True)]
    found = log_density(upper, rt, points[:, None])[:, 0]
    np.testing.assert_allclose(found, wanted, rtol=1e-12, atol=1e-12)


@pytest.mark.parametrize("start", [0.02, 0.5, 0.7])
def test_no_step_where_the_series_change_over(start):
    points = [(0.8, 1 + step, 0.25, start) for step in (-1e-15, 1e-15)]
    found = log_density(np.array([0, 1]), [0.75, 0.75], points)
    assert abs(np.diff(found)).max() < 1e-13


def distribution(setting):
    """Times, and each boundary's cumulative probability at them."""
    log_time = np.linspace(-12, 4, 1601)
    rt = setting[2] + np.exp(log_time)
    density = np.exp([log_density(upper, rt, [setting])[:, 0] + log_time for upper in (0, 1)])
    return rt, integrate.cumulative_simpson(density, x=log_time, initial=0)


@pytest.mark.parametrize("setting", SETTINGS)
def test_each_boundary_integrates_to_its_probability(setting):
    drift, threshold, _, start = setting
    pull = -2 * drift * threshold
    upper = np.expm1(pull * start) / np.expm1(pull) if drift else start
    np.testing.assert_allclose(distribution(setting)[1][:, -1], [1 - upper, upper], 0, 1e-9)


@pytest.mark.parametrize("setting", SETTINGS)
def test_draws_follow_the_density(setting):
    like = cohort_of(0, np.ones(100_000), subject=1)
    played = cf.simulate(MODEL, dict(zip(NAMES, setting, strict=True)), like=like)
    rt, (lower, upper) = distribution(setting)
    times, keys = played["rt"].values, played["key"].values
    ranks = np.where(keys, lower[-1] + np.interp(times, rt, upper), np.interp(times, rt, lower))
    assert set(keys) == {0, 2}
    assert stats.kstest(ranks, "uniform").pvalue > 0.001


def test_zero_density_until_the_non_decision_time():
    found = log_density(1, [-1, 0.1, 0.3, 0.300001], [SETTINGS[0]])[:, 0]
    assert found[:3].tolist() == [-np.inf] * 3
    assert found[3] == pytest.approx(brute_force(1, 0.300001, *SETTINGS[0]), rel=1e-12)


def test_extreme_parameters_neither_underflow_nor_give_nan():
    drifts, thresholds, starts = (-1e6, 0, 1e6), (1e-12, 1, 1e12), (1e-9, 0.5, 1 - 1e-9)
    points = [(v, a, 0, w) for v in drifts for a in thresholds for w in starts]
    upper, rt = np.array([0, 1] * 3), np.repeat([1e-9, 0.45, 1e6], 2)
    assert np.isfinite(log_density(upper, rt, points)).all()
    assert not np.isnan(log_density(upper, rt, [(1, 1, 0, 0), (1, 1, 0, 1)])).any()


def test_nan_surfaces():
    points = np.where(np.eye(4), np.nan, SETTINGS[0])
    assert np.isnan(log_density(1, [0.5, 5], points)).all()


def test_extreme_draws_end():
    like, usual = cohort_of(0, np.ones(50), subject=1), dict(zip(NAMES, SETTINGS[0], strict=True))
    for change in ({"drift": 1e200}, {"starting_point": 1}):
        played = cf.simulate(MODEL, usual | change, like=like)
        assert (played["key"] == 2).all() and (played["rt"] == 0.3).all()
    with pytest.raises(ModelError, match="NaN"):
        cf.simulate(MODEL, usual | {"threshold": 1e300}, like=like)


def test_three_options_are_refused():
    with pytest.raises(ModelError, match="exactly two options"):
        cf.log_likelihood(cohort_of(0, [1.0], middle=1), MODEL, dict.fromkeys(NAMES, 0.5))
