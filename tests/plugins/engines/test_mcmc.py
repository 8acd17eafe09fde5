"""The sampler against posteriors that are known by other means."""

import inspect
import json

import arviz as az
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import special, stats

import cohortfit as cf
from cohortfit.authoring import Model, Number, Stage, Task, real
from cohortfit.fitting import pointwise
from cohortfit.kernel.likelihood import Likelihood
from cohortfit_builtin.engines.mcmc import chains, warmup

TASK = Task(name="line", inputs={"x": Number()}, stages=(Stage(response={"y": Number()}),))
LINE = Model(
    name="line",
    task=TASK,
    parameters={"level": real(sd=1), "slope": real(sd=1), "root": real(sd=1)},
    value=lambda p, state, trial: p.level + p.slope * trial.x + p.root * p.root,
    link="gaussian",
)
X = np.array([-1.0, 1.0, -1.0, 1.0])  # so a subject's level and slope each have a variance of 1 / 4
MEAN_SD, SD_SCALE = 1.5, 0.75  # the hyperprior that a prior sd of 1 implies


def line(*free):
    fixed = {name: 0 for name in LINE.parameters if name not in free}
    return LINE.variant(fix=fixed | {"noise_sd": 1})


def cohort_of(levels, slopes=0.0, **covariates):
    """Without noise, so that `levels` and `slopes` are each subject's least-squares estimates."""
    y = levels[:, None] + np.multiply.outer(slopes, X)
    subject, trial = np.indices(y.shape).reshape(2, -1)
    columns = {name: values[subject] for name, values in covariates.items()}
    frame = {"subject": subject + 1, "trial": trial + 1, "x": X[trial], "y": y.ravel(), **columns}
    return cf.read(pd.DataFrame(frame), TASK)


def sample(cohort, model, **options):
    return cf.fit(cohort, model, **{"engine": "mcmc", "threads": 1, **options})


def assert_matches(draws, values, log_weights):
    """The exact quantiles cut the draws as they should, within 4 standard errors."""
    order = np.argsort(values, axis=None)
    cumulative = np.cumsum(special.softmax(log_weights.ravel()[order]))
    for level in (0.05, 0.5, 0.95):
        below = np.asarray(draws) < values.ravel()[order][np.searchsorted(cumulative, level)]
        effective = az.ess(below.astype(float), method="mean")
        assert effective > 300
        assert below.mean() == pytest.approx(
            level, abs=4 * (level * (1 - level) / effective) ** 0.5
        )


def on_a_grid(log_evidence, low, high, widest, narrowest=0.0):
    """Points (mean, sd), jittered so that none tie, and their log posterior."""
    cells = np.indices((300, 300)) + np.random.default_rng(0).random((2, 300, 300))
    mean, sd = low + (high - low) * cells[0] / 300, narrowest + widest * cells[1] / 300
    return mean, sd, log_evidence(mean, sd) - (mean / MEAN_SD) ** 2 / 2 - (sd / SD_SCALE) ** 2 / 2


@pytest.fixture(params=["all moves", "pools alone", "no pools"])
def moves(request, monkeypatch):
    """Each kind of move must keep the posterior by itself, or the others could hide its fault."""
    if request.param == "pools alone":
        monkeypatch.setattr(chains, "LOCAL", 0)
        monkeypatch.setattr(warmup, "MOST_MOVES", 0)
        monkeypatch.setattr(warmup, "CREEPING", 0.01)
    if request.param == "no pools":
        monkeypatch.setattr(chains, "SWEEPS", 0)
        monkeypatch.setattr(chains, "LOCAL", 1)
        monkeypatch.setattr(warmup, "SLOW", 0.1)
    return request.param


def test_predictors_and_correlations_match_the_closed_form(moves):
    rng, count = np.random.default_rng(1), 1_000_000
    age = np.array([20.0, 24, 31, 38, 45, 52, 60])
    seen = rng.multivariate_normal([0.5, -0.3], [[1, 0.8], [0.8, 1]], len(age))
    seen *= 1.6 if moves == "pools alone" else 1  # leaving a tiny sd is the other moves' job
    options = {"predictors": {"slope": "~ age"}, "covariance": "full", "draws": 1500}
    fit = sample(cohort_of(*seen.T, age=age), line("level", "slope"), **options)

    # Importance sampling of the marginal likelihood, which is Gaussian. Means come from near the
    # data and the rest from the prior, so that its error is far below the sampler's.
    z, effect = rng.standard_normal((2, count)), rng.normal(0, SD_SCALE / age.std(), count)
    mean = seen.mean(axis=0)[:, None] + 0.6 * z
    sd, rho = np.abs(rng.normal(0, SD_SCALE, (2, count))), 2 * rng.beta(2, 2, count) - 1
    a = seen[:, :1] - mean[0]
    b = seen[:, 1:] - mean[1] - np.outer(age - age.mean(), effect)
    (va, vb), shared = sd**2 + 1 / 4, rho * sd[0] * sd[1]
    volume = va * vb - shared**2
    weights = -((a * a * vb - 2 * a * b * shared + b * b * va) / volume + np.log(volume)).sum(0) / 2
    weights += (z**2 - (mean / MEAN_SD) ** 2).sum(axis=0) / 2
    assert 1 / (special.softmax(weights) ** 2).sum() > 25_000
    posterior = fit["posterior"]
    assert_matches(posterior["coefficient"][:, :, 0, 0], mean[0], weights)
    assert_matches(posterior["coefficient"][:, :, 1, 1], effect, weights)
    assert_matches(posterior["sd"][..., 0], sd[0], weights)
    assert_matches(posterior["sd"][..., 1], sd[1], weights)
    assert_matches(posterior["correlation"][..., 0], rho, weights)
    assert fit["group"]["hyperprior_sd"][1, 1] == pytest.approx(SD_SCALE / age.std())
    assert np.isnan(fit["group"]["coefficient_lower"][1, 0])


def test_each_groups_own_spread_matches_the_closed_form(moves):
    rng, count, patient = np.random.default_rng(5), 1_000_000, np.arange(12) < 4
    seen = rng.normal(0.3, np.where(patient, 1.6, 0.6))
    cohort = cohort_of(seen, group=np.where(patient, "patient", "control"))
    fit = sample(cohort, line("level"), predictors="~ group", draws=2500)

    z, x = rng.standard_normal(count), patient - patient.mean()
    mean, sd = seen.mean() + 0.6 * z, np.abs(rng.normal(0, SD_SCALE, count))
    effect, log_ratio = rng.normal(0, SD_SCALE / x.std(), count), rng.standard_normal(count)
    variance = (sd * np.exp(np.outer(x, log_ratio))) ** 2 + 1 / 4
    squares = (seen[:, None] - mean - np.outer(x, effect)) ** 2
    weights = (z**2 - (mean / MEAN_SD) ** 2 - (squares / variance + np.log(variance)).sum(0)) / 2
    assert 1 / (special.softmax(weights) ** 2).sum() > 25_000
    assert_matches(fit["posterior/coefficient"][:, :, 1, 0], effect, weights)
    assert_matches(fit["posterior/sd"][..., 0], sd, weights)
    assert_matches(fit["posterior/sd_coefficient"][:, :, 1, 0], log_ratio, weights)
    expected = special.softmax(weights) @ (sd * np.exp(x.max() * log_ratio))
    assert fit["group/level_sd"].sel(level="group=patient") == pytest.approx(expected, rel=0.05)


def test_mixes_where_the_group_sd_is_near_zero():
    levels = np.random.default_rng(2).normal(1, 0.35, 200)  # less spread than noise alone gives
    fit = sample(cohort_of(levels), line("level"))

    def log_evidence(mean, sd):
        variance, squares = sd**2 + 1 / 4, levels.var() + (levels.mean() - mean) ** 2
        return -len(levels) / 2 * (squares / variance + np.log(variance))

    mean, sd, weights = on_a_grid(log_evidence, 0.8, 1.2, 0.3)
    assert_matches(fit["posterior"]["coefficient"][..., 0, 0], mean, weights)
    assert_matches(fit["posterior"]["sd"][..., 0], sd, weights)
    assert fit["group"]["converged"] == 1
    assert fit["posterior"].sizes["draw"] < 1000
    assert fit["group"]["status"].item() == "collapsed"
    prior = fit["group"]["coefficient"].item(), fit["group"]["sd"].item()
    within = 3 * stats.norm.logpdf(0) + np.log(0.5)  # the density of the noiseless residuals
    exact = stats.norm.logpdf(levels, prior[0], np.hypot(prior[1], 0.5)) + within
    np.testing.assert_allclose(fit["subjects"]["log_evidence"], exact, atol=0.05)


def test_subjects_cross_between_two_modes():
    levels = np.array([4.0, 3, 5, 0, 0, 0, 0, 0])  # a root is as likely to be negative as positive
    fit = sample(cohort_of(levels), line("root"), draws=1500)
    roots = np.linspace(-3, 3, 121)
    likelihoods = stats.norm.pdf(levels[:, None], roots**2, 0.5)

    def log_evidence(mean, sd):
        densities = stats.norm.pdf(roots, mean[..., None], sd[..., None])
        return np.log(densities @ likelihoods.T + 1e-300).sum(axis=-1)

    _, sd, weights = on_a_grid(log_evidence, -3, 3, 3, narrowest=0.1)
    positive = (fit["subject_posterior"]["unconstrained"] > 0).mean(["chain", "draw"])
    assert fit["group"]["converged"] == 1
    assert_matches(fit["posterior"]["sd"][..., 0], sd, weights)
    np.testing.assert_allclose(positive, 0.5, atol=0.1)


@pytest.fixture(scope="module")
def small():
    return cohort_of(*np.random.default_rng(3).normal(size=(2, 8)), site=np.repeat(["a", "b"], 4))


def test_draws_depend_on_the_seed_alone(small):
    first, threaded, other = (
        sample(small, line("level", "slope"), draws=40, **options)
        for options in ({}, {"threads": 3}, {"seed": 1})
    )
    xr.testing.assert_identical(first, threaded)
    assert not first["posterior"].equals(other["posterior"])


def test_says_when_it_did_not_converge(small, caplog):
    fit = sample(small, line("level"), max_draws=50)
    assert fit["posterior"].sizes["draw"] == 50
    assert fit["group"]["converged"] == 0
    assert "did not converge in 50 draws" in caplog.text


def test_hyperpriors_can_be_changed_and_are_stored(small):
    tight = {"mean": {"mean": 3.0, "sd": 0.01}, "sd_scale": 0.02}
    fit = sample(small, line("level", "slope"), hyperpriors={"level": tight})
    group = fit["group"]
    assert group["converged"] == 1
    assert group["coefficient"][0, 0] == pytest.approx(3, abs=0.02)
    assert list(group["status"].values) == ["uninformed", "ok"]
    assert list(group["hyperprior_sd"][0].values) == [0.01, MEAN_SD]
    assert json.loads(fit.attrs["options"])["hyperpriors"] == {"level": tight}
    with pytest.raises(cf.Error, match="hyperprior for 'levle'"):
        sample(small, line("level"), hyperpriors={"levle": tight})


def test_a_split_parameter_has_correlated_levels(small):
    cohort = small.assign(side=("obs", np.where(small["x"] > 0, "right", "left").astype(object)))
    model = line("level").variant(split={"level": "side"})
    fit = sample(cohort, model, hyperpriors={"level": {"sd_scale": 2}})
    assert fit["group"]["converged"] == 1
    assert list(fit["posterior"]["pair"].values) == ["level[left] & level[right]"]
    assert list(fit["group"]["hyperprior_sd_scale"].values) == [2, 2]


def test_a_subject_without_a_likelihood_is_reported_and_left_out():
    fit = sample(cohort_of(np.array([0.0, 1, 1e200, 2, 1])), line("level"))
    assert [each.startswith("failed") for each in fit["subjects"]["status"].values] == [
        0,
        0,
        1,
        0,
        0,
    ]
    assert list(fit["subject_posterior"]["subject"].values) == ["1", "2", "4", "5"]
    assert np.isnan(fit["group"]["ibic"])
    scored = cf.add_pointwise(fit, thin=50)["log_likelihood"]
    assert list(scored["obs"].values) == [*range(8), *range(12, 20)]
    assert np.isfinite(scored["response"]).all()


def test_has_all_that_em_has(small):
    model = line("level", "slope")
    ours, em = (sample(small, model, predictors="~ site", engine=name) for name in ("mcmc", "em"))
    for part in ("subjects", "group"):
        assert set(em[part].variables) <= set(ours[part].variables)
    assert (ours["group"]["level_mean_lower"] < ours["group"]["level_mean"]).all()
    comparison = cf.compare([sample(small, model), sample(small, line("level"))], "ffx")
    assert comparison["probability"][0] > 0.9


@pytest.mark.filterwarnings("ignore:Estimated shape", "ignore:Passing a dict")
def test_the_store_opens_in_arviz(small, tmp_path, monkeypatch):
    fit = sample(small, line("level", "slope"), draws=400, subject_draws=100)
    whole = cf.add_pointwise(fit)
    assert "log_likelihood" not in fit.children
    assert list(whole["log_likelihood"]["draw"].values) == list(range(0, 400, 4))
    level, slope = fit["subject_posterior"]["unconstrained"][2, 5].values.T[..., None]
    plain = stats.norm.logpdf(small["y"].values, (level + slope * X).ravel())
    np.testing.assert_allclose(whole["log_likelihood"]["response"][2, 5], plain, rtol=1e-5)

    data = az.from_netcdf(cf.save(whole, tmp_path / "fit.nc"))
    summary = az.summary(data, round_to="none")
    assert summary["r_hat"].max() == pytest.approx(fit["group"]["r_hat"].item())
    assert summary["ess_bulk"].min() == pytest.approx(fit["group"]["ess_bulk"].item(), rel=0.01)
    assert az.loo(data).n_data_points == 32
    az.plot_trace(data)
    assert sum(bool(axes.lines) for axes in plt.gcf().axes) == 4
    plt.close()

    monkeypatch.setattr(pointwise, "MOST", 5000)
    with pytest.raises(cf.Error, match="Use thin=3"):
        cf.add_pointwise(fit)
    assert cf.add_pointwise(fit, thin=3)["log_likelihood"].sizes["draw"] == 34
    with pytest.raises(cf.Error, match="engine='mcmc'"):
        cf.add_pointwise(cf.fit(small, line("level"), engine="map"))


def test_agrees_with_the_reference_posterior(guitart_masip, shared):
    fit = sample(guitart_masip, "gonogo.full", covariance="diagonal")
    ours = {"mean": fit["posterior"]["coefficient"][:, :, 0], "sd": fit["posterior"]["sd"]}
    assert fit["group"]["converged"] == 1
    for row in pd.read_csv(shared / "reference" / "gonogo_full_posterior.csv").itertuples():
        draws = ours[row.quantity].sel(parameter=row.parameter)
        assert draws.mean() == pytest.approx(row.posterior_mean, abs=0.2 * row.posterior_sd)
        assert draws.std() == pytest.approx(row.posterior_sd, rel=0.2)


@pytest.mark.parametrize("missed_until", ["warm-up", "the end"])
def test_single_precision_that_fails_late_is_given_up(missed_until, monkeypatch):
    """In single precision this level moves in steps of 0.25, or five of its posterior sds."""
    coarse = LINE.model_copy(update={"value": lambda p, state, trial: p.level + 3e6 - 3e6})
    levels, imprecise, failures = np.linspace(-1, 1, 10), Likelihood.imprecise, []
    subject, trial = np.indices((10, 400)).reshape(2, -1)
    frame = pd.DataFrame({"subject": subject, "trial": trial + 1, "x": 0.0, "y": levels[subject]})

    def blind(likelihood, points, subjects):
        callers = [each.function for each in inspect.stack(0)]
        looks = "audit" in callers and ("warm_up" in callers) == (missed_until == "warm-up")
        failures.append(imprecise(likelihood, points, subjects) & looks)
        return failures[-1]

    monkeypatch.setattr(Likelihood, "imprecise", blind)
    fixed = {"slope": 0, "root": 0, "noise_sd": 1}
    fit = sample(cf.read(frame, TASK), coarse.variant(fix=fixed), draws=300)
    draws = fit["subject_posterior/unconstrained"].squeeze("parameter")
    np.testing.assert_allclose(draws.mean(["chain", "draw"]), levels, atol=0.015)
    np.testing.assert_allclose(draws.std(["chain", "draw"]), 0.05, rtol=0.12)
    assert np.any(failures)


@pytest.mark.parametrize("count", [2, 3, 7])
def test_any_number_of_chains_gives_the_same_posterior(count):
    seen = np.random.default_rng(2).normal(0.4, 1, 12)
    fit = sample(cohort_of(seen), line("level"), chains=count, draws=3000 // count)

    def log_evidence(mean, sd):
        return stats.norm.logpdf(seen[:, None, None], mean, np.hypot(sd, 0.5)).sum(axis=0)

    mean, sd, weights = on_a_grid(log_evidence, -2, 3, 4)
    assert fit["posterior"].sizes["chain"] == count
    assert_matches(fit["posterior/coefficient"][:, :, 0, 0], mean, weights)
    assert_matches(fit["posterior/sd"][..., 0], sd, weights)
