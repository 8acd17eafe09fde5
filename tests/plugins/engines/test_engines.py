"""What every engine promises, and the hard cases."""

import json

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import cohortfit as cf
from cohortfit.authoring import Model, State, log, real, unit

ENGINES = ["ml", "map", "pooled", "em-laplace", "em", "ibic"]


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    truth = {
        "learning_rate": special.expit(rng.normal(-1, 0.7, 16)),
        "sensitivity": np.exp(rng.normal(1.3, 0.4, 16)),
    }
    return cf.simulate("gonogo.rw", truth, trials=160)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_seed_gives_one_answer_for_any_threads_and_order(cohort, engine):
    first = cf.fit(cohort, "gonogo.noise", engine=engine, seed=3, threads=1)
    shuffled = cf.read(cf.to_frame(cohort).sample(frac=1, random_state=0), "gonogo")
    backwards = shuffled.isel(subject=slice(None, None, -1))
    again = cf.fit(backwards, "gonogo.noise", engine=engine, seed=3, threads=3)
    xr.testing.assert_equal(first, again)


@pytest.mark.parametrize("engine", ENGINES)
def test_fit_quality_follows_its_definitions(cohort, engine):
    fit = cf.fit(cohort, "gonogo.rw", engine=engine)
    subjects = fit["subjects"]
    total = cf.log_likelihood(cohort, "gonogo.rw", subjects["estimate"]).values
    np.testing.assert_allclose(subjects["log_likelihood"], total)
    np.testing.assert_allclose(subjects["predictive_probability"], np.exp(total / 160))
    np.testing.assert_allclose(subjects["pseudo_r2"], 1 - total / (160 * np.log(0.5)))
    np.testing.assert_allclose(subjects["bic"], -2 * total + 2 * np.log(160))
    np.testing.assert_allclose(subjects["aic"], -2 * total + 4)
    hits = 160 * np.exp(total / 160)
    assert (stats.binom.sf(np.ceil(hits) - 1, 160, 0.5) <= subjects["chance_p_value"]).all()
    assert (stats.binom.sf(np.floor(hits) - 1, 160, 0.5) >= subjects["chance_p_value"]).all()
    assert (subjects["lower"] <= subjects["estimate"]).all()
    assert (subjects["estimate"] <= subjects["upper"]).all()
    assert json.loads(fit.attrs["model_spec"])["name"] == "gonogo.rw"


@pytest.mark.parametrize("engine", ENGINES)
def test_epsilon_greedy_is_fitted_without_derivatives(engine):
    model = cf.get("model", "gonogo.rw").variant(link="epsilon-greedy", fix={"sensitivity": 1})
    cohort = cf.simulate(model, {"learning_rate": 0.3, "greediness": 0.85}, subjects=8)
    subjects = cf.fit(cohort, model, engine=engine)["subjects"]
    assert subjects["estimate"].sel(parameter="greediness").mean() == pytest.approx(0.85, abs=0.03)
    assert subjects["log_evidence"].attrs["method"] != "laplace"
    if engine == "ml":
        rates = xr.DataArray(np.linspace(0.01, 0.99, 197), dims="rate")
        shares = xr.DataArray(np.linspace(0.7, 0.95, 51), dims="share")
        grid = cf.log_likelihood(cohort, model, {"learning_rate": rates, "greediness": shares})
        assert (subjects["log_likelihood"] >= grid.max(["rate", "share"]) - 1e-3).all()


def test_a_subject_who_always_goes_is_flagged_by_ml_and_shrunk_by_em(cohort):
    frame = cf.to_frame(cohort)
    stubborn = cf.read(frame.assign(go=frame.go.mask(frame.subject == "s001", 1)), "gonogo")
    status = cf.fit(stubborn, "gonogo.bias", engine="ml")["subjects"]["status"]
    assert "boundary" in status[0].item()
    subjects = cf.fit(stubborn, "gonogo.bias")["subjects"]
    assert np.isfinite(subjects["upper"]).all()
    assert np.isfinite(subjects["log_evidence_loo"]).all()


def fragile_value(p, state, trial, go):
    # NaN below a bias of 0.2, so at the prior mean; and everywhere for a subject who meets cue 5.
    return go * log(p.bias - 0.2) + log(3.5 - trial.stimulus)


FRAGILE = Model(
    name="fragile",
    task="gonogo",
    parameters={"bias": real(), "ignored": unit()},
    state={"nothing": State()},
    value=fragile_value,
)


@pytest.mark.parametrize("engine", ENGINES)
def test_nan_for_one_subject_fails_that_subject_alone(cohort, engine):
    frame = cf.to_frame(cohort).drop(columns="condition")
    frame.loc[3, "stimulus"] = 5
    fit = cf.fit(cf.read(frame, "gonogo"), FRAGILE, engine=engine)
    subjects = fit["subjects"]
    assert subjects["status"][0].item().startswith("failed: the likelihood was NaN")
    assert np.isnan(subjects["log_evidence"][0])
    assert np.isfinite(subjects["log_evidence"][1:]).all()
    if "group" in fit:
        assert np.isnan(fit["group"]["ibic"])
    if engine in ("ml", "map", "pooled"):
        assert all("flat: ignored" in status for status in subjects["status"].values[1:])
    if engine.startswith("em"):
        assert fit["group"]["status"].sel(parameter="ignored") == "uninformed"


@pytest.mark.parametrize("engine", ENGINES)
def test_a_subject_without_responses_is_kept_and_named(cohort, engine):
    frame = cf.to_frame(cohort)
    silent = cf.read(frame.assign(go=frame.go.mask(frame.subject == "s002")), "gonogo")
    subject = cf.fit(silent, "gonogo.rw", engine=engine)["subjects"].sel(subject="s002")
    assert subject["status"] == "no scored trials"
    assert subject["response_count"] == 0


def test_mistakes_are_named(cohort):
    with pytest.raises(cf.Error, match=r"Did you mean 'gonogo\.bias'"):
        cf.fit(cohort, "gonogo.bais")
    with pytest.raises(cf.Error, match=r"Unknown option 'draw'\. Did you mean 'draws'"):
        cf.fit(cohort, "gonogo.rw", draw=5)
    with pytest.raises(cf.Error, match="takes no predictors"):
        cf.fit(cohort, "gonogo.rw", engine="ml", predictors="~ age")
    with pytest.raises(cf.Error, match="at least 2 subjects"):
        cf.fit(cohort.sel(subject="s001"), "gonogo.rw")
    with pytest.raises(cf.Error, match="seed must be"):
        cf.fit(cohort, "gonogo.rw", seed=-1)
