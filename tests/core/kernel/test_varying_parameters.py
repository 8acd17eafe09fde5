"""Parameters that change from trial to trial, and work that need not."""

import math

import numpy as np
import pytest
from scipy import special, stats

import cohortfit as cf
from cohortfit.authoring import (
    Code,
    Latent,
    Memory,
    Model,
    Number,
    Observer,
    Stage,
    State,
    Task,
    real,
    unit,
)
from cohortfit.kernel.likelihood import Likelihood

TASK = Task(
    name="guess",
    stages=(Stage(response={"guess": Number()}, outcomes={"shown": Number()}),),
    design=lambda rng, subjects, trials: {"shown": rng.normal(size=(subjects, trials))},
)
LEVEL = Model(
    name="guess.level",
    task=TASK,
    parameters={"level": unit()},
    value=lambda p, state, trial: p.level,
    link="gaussian",
)


@pytest.fixture(scope="module")
def columns():
    guess, shown, theta, beta = np.random.default_rng(0).normal(size=(4, 60))
    return {"guess": guess, "shown": shown, "theta": theta, "beta": beta, "cue": (beta > 0) + 1}


@pytest.fixture(scope="module")
def cohort(columns, one_subject):
    return one_subject(TASK, **columns)


def normal(columns, mean, sd=1.0):
    return pytest.approx(stats.norm.logpdf(columns["guess"], mean, sd).sum(), rel=1e-11)


def test_parameters_follow_columns_on_their_unconstrained_scale(columns, cohort, scored):
    model = LEVEL.variant(regress={"level": "~ theta + theta:beta", "noise_sd": "scale(beta)"})
    values = {
        "level": 0.3,
        "noise_sd": 2,
        "level_theta": 1,
        "level_theta_beta": -2,
        "noise_sd_beta": 0.4,
    }
    theta, beta = columns["theta"], columns["beta"]
    mean = special.expit(special.logit(0.3) + theta - 2 * theta * beta)
    sd = 2 * np.exp(0.4 * stats.zscore(beta, ddof=1))
    assert scored(cohort, model, values) == normal(columns, mean, sd)
    table = cf.regressors(cf.fit(cohort, model.variant(fix={"level_theta_beta": 0}), engine="map"))
    assert np.corrcoef(special.logit(table["guess.level"]), theta)[0, 1] ** 2 == pytest.approx(1)


def test_a_blank_covariate_counts_as_the_subjects_mean(columns, one_subject, scored):
    theta = np.where(np.arange(60) % 9, columns["theta"] + 2, np.nan)
    cohort, model = (
        one_subject(TASK, **columns | {"theta": theta}),
        LEVEL.variant(regress={"level": "theta"}),
    )
    mean = special.expit(np.where(np.isnan(theta), np.nanmean(theta), theta))
    assert scored(cohort, model, {"level": 0.5, "level_theta": 1, "noise_sd": 1}) == normal(
        columns, mean
    )


def test_a_regression_is_data_and_its_store_stands_alone(tmp_path, caplog):
    text = "gonogo.pavlovian regress:sensitivity=theta fix:lapse=0"
    model = cf.get("model", "gonogo.pavlovian").variant(
        regress={"sensitivity": "~ theta"}, fix={"lapse": 0}
    )
    assert cf.get("model", text) == model
    design = cf.simulate("gonogo.rw", {"learning_rate": 0.2, "sensitivity": 3}, subjects=3)
    with pytest.raises(cf.Error, match="no column 'theta'"):
        cf.fit(design, model)
    cohort = design.assign(theta=("obs", np.random.default_rng(0).normal(0, 50, 720)))
    store = cf.save(cf.fit(cohort, model, engine="map"), tmp_path / "fit.nc")
    assert "prior of 'sensitivity_theta' does not suit" in caplog.text
    assert cf.verify(store)["largest_difference"] < 1e-9
    assert cf.export(store, tmp_path / "tables")
    assert (
        "sensitivity_theta"
        not in Likelihood(cohort, model.variant(fix={"sensitivity": 2})).parameters
    )


@pytest.mark.parametrize(
    ("formula", "message"),
    [("log(theta)", "Cannot regress"), ("theta + theta", "two parameters"), ("shown", "not known")],
)
def test_formulas_that_are_not_understood_are_refused(formula, message, cohort):
    with pytest.raises(cf.Error, match=message):
        Likelihood(cohort, LEVEL.variant(regress={"level": formula}))


def test_a_model_sets_its_links_parameter_from_an_extra_column(columns, cohort, scored):
    noise = {"noise_sd": lambda p, state, trial: p.level + trial.theta**2 - trial.beta}
    extra = {"theta": Number(), "beta": Number()}
    model = LEVEL.model_copy(update={"link_parameters": noise, "inputs": extra})
    assert np.isnan(cf.log_likelihood(cohort, model, {"level": 0.5}))  # a negative sd
    expected = normal(columns, 0.5, 0.5 + columns["theta"] ** 2)
    assert scored(cohort.assign(beta=0 * cohort["beta"]), model, {"level": 0.5}) == expected
    with pytest.raises(cf.Error, match="Unknown link parameter 'noise_sd'"):
        Likelihood(cohort, model.variant(link="beta"))


def start(p, state):
    state.q[0] = state.q[1] = p.first
    state.twice = 2 * p.shift


def update(p, state, trial):
    state.q[trial.cue] += 0.25 * (trial.shown - state.q[trial.cue])


STARTED = Model(
    name="guess.started",
    task=TASK,
    inputs={"cue": Code(codes=(1, 2))},
    parameters={"first": real(), "shift": real()},
    state={"q": State("cue"), "twice": State()},
    start=start,
    value=lambda p, state, trial: state.q[trial.cue] + state.twice,
    learn=update,
    link="gaussian",
).variant("guess.started", fix={"noise_sd": 1})


def learnt(columns, first):
    q = dict(first)
    for cue, shown in zip(columns["cue"], columns["shown"], strict=True):
        yield q[cue]
        q[cue] += 0.25 * (shown - q[cue])


def test_a_split_reaches_what_start_computed(columns, cohort, scored):
    model = STARTED.variant(split={"first": "cue", "shift": "cue"})
    values = {"first[1]": -1, "first[2]": 1, "shift[1]": 0.3, "shift[2]": -0.2}
    mean = np.where(columns["cue"] == 1, 0.6, -0.4) + list(learnt(columns, {1: -1, 2: 1}))
    assert scored(cohort, model, values) == normal(columns, mean)


def test_a_regression_reaches_what_start_computed(columns, cohort, scored):
    model, values = STARTED.variant(regress={"shift": "theta"}), {"shift": 0.1}
    model, values = model.variant(split={"first": "cue"}), values | {"first[1]": -1, "first[2]": 1}
    mean = 2 * (0.1 + 0.5 * columns["theta"]) + list(learnt(columns, {1: -1, 2: 1}))
    assert scored(cohort, model, values | {"shift_theta": 0.5}) == normal(columns, mean)


GRID = np.linspace(-6, 6, 241)


def believe(state):
    for k in range(len(GRID)):
        state.belief[k] = math.exp(-0.5 * GRID[k] ** 2)


def observe(state, trial):
    total = state.expected = 0.0
    for k in range(len(GRID)):
        state.belief[k] *= math.exp(-0.5 * (trial.shown - GRID[k]) ** 2)
        total += state.belief[k]
    for k in range(len(GRID)):
        state.belief[k] /= total
        state.expected += GRID[k] * state.belief[k]


def weigh(p, state, trial):
    state.weighed = p.level * trial.expected


BAYES = LEVEL.model_copy(
    update={
        "observer": Observer(
            state={"belief": Memory(len(GRID)), "expected": Memory()},
            reports=("expected",),
            start=believe,
            learn=observe,
        ),
        "state": {"weighed": Latent()},
        "prepare": weigh,
        "value": lambda p, state, trial: state.weighed,
    }
)


def test_an_observer_scores_and_simulates_as_the_closed_form(columns, one_subject, scored):
    cohort = one_subject(TASK, **columns, session=np.arange(60) // 30)
    seen = columns["shown"].reshape(2, 30)
    mean = 0.5 * ((seen.cumsum(axis=1) - seen) / np.arange(1, 31)).ravel()
    assert scored(cohort, BAYES, {"level": 0.5, "noise_sd": 1}) == normal(columns, mean)
    made = cf.simulate(BAYES, {"level": 0.5, "noise_sd": 0}, like=cohort)
    np.testing.assert_allclose(made["guess"], mean, atol=1e-10)
