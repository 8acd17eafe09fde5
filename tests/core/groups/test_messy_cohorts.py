"""Unequal spread, correlations, careless subjects and units, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import linalg, optimize, special, stats

import cohortfit as cf
from cohortfit.authoring import Fit, Model, Normal, Number, Per, Stage, Task, real, unit
from cohortfit.inference import Design, Gaussians, maxima, refinement, spreads
from cohortfit.inference.group import Group
from cohortfit.inference.habits import choice_evidence, number_evidence
from cohortfit.inference.marginal import Barrier
from cohortfit.inference.spreads import Spreads
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.likelihood import Likelihood
from cohortfit.workflows.summaries import summarise
from cohortfit.workflows.tidy_tables import tables_of

PATIENT = np.arange(50) < 12
LABELS = np.where(PATIENT, "patient", "control")


def fit(cohort, model, **settings):
    return cf.fit(cohort, model, threads=1, **settings)


@pytest.fixture(scope="module")
def uneven(line):
    """Simulated patients who vary three times as much."""
    rng = np.random.default_rng(0)
    truth = rng.standard_normal((50, 2)) * np.where(PATIENT, 2.1, 0.7)[:, None]
    cohort, estimates = line.cohort(truth + PATIENT[:, None], rng, group=LABELS)
    return cohort, estimates, fit(cohort, line.model, predictors="~ group")


def test_a_difference_gets_welchs_test_and_each_group_its_sd(line, uneven, monkeypatch):
    monkeypatch.setattr(spreads, "SCALE", 100)  # no prior on the ratio of sds
    cohort, estimates, _ = uneven
    found = fit(cohort, line.model, predictors="~ group")
    group, welch = (
        found["group"],
        stats.ttest_ind(estimates[PATIENT], estimates[~PATIENT], equal_var=False),
    )
    statistic = (group["coefficient"] / group["coefficient_se"])[1]
    np.testing.assert_allclose(statistic, welch.statistic, rtol=0.03)
    np.testing.assert_allclose(group["coefficient_df"][1], welch.df, rtol=0.03)
    sds = [np.sqrt(estimates[own].var(axis=0) - line.noise) for own in (~PATIENT, PATIENT)]
    np.testing.assert_allclose(group["level_sd"], sds, rtol=0.02)
    for end, tail in ("lower", 0.975), ("upper", 0.025):  # a little wider, from under the barrier
        total = 12 * estimates[PATIENT].var(axis=0) / stats.chi2.ppf(tail, 11)
        np.testing.assert_allclose(group[f"level_sd_{end}"][1], (total - line.noise) ** 0.5, 0.07)
    assert group["parameter_count"] == 8
    assert any(each.title.startswith("Spread within") for each in summarise(found))


def test_equal_spreads_get_students_test(line, uneven):
    cohort, estimates, _ = uneven
    group = fit(cohort, line.model, predictors="~ group", spread="equal")["group"]
    expected = stats.ttest_ind(estimates[PATIENT], estimates[~PATIENT]).statistic
    statistic = (group["coefficient"] / group["coefficient_se"])[1]
    np.testing.assert_allclose(statistic, expected, rtol=0.02)
    assert "level_sd" not in group


def test_whatever_uses_the_prior_gives_each_group_its_own_spread(uneven):
    cohort, _, found = uneven
    sd = found["group/level_sd"].values[PATIENT.astype(int)]
    view, rng = Fit.of(found), np.random.default_rng(0)
    drawn = np.std([view.group_prior().draw(rng) for _ in range(300)], axis=0)
    np.testing.assert_allclose(drawn[PATIENT].mean(axis=0), sd[0], rtol=0.05)
    (estimates,) = tables_of(found)["estimates"]
    np.testing.assert_allclose(estimates["prior_sd"], sd.ravel())
    few = cohort.isel(subject=[0, 1, 49])
    scored = cf.score_cohort(few, found, threads=1)["subjects/log_evidence"]
    np.testing.assert_allclose(scored, found["subjects/log_evidence"][[0, 1, 49]], atol=0.03)
    placed = cf.place_subject(few, found, threads=1)
    expected = (found["subjects/unconstrained"].values - view.group_prior().mean) / sd
    np.testing.assert_allclose(placed["z"], expected[[0, 1, 49]], atol=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_derivatives_match_differences_for_any_correlations_and_spreads(seed):
    rng, x = np.random.default_rng(seed), np.arange(9) % 2
    design = Design(("Intercept", "x"), np.c_[np.ones(9), x], np.ones((2, 4), bool))
    chain = np.abs(np.subtract.outer(range(4), range(4))) <= 1
    start = Group(design, chain, np.zeros((2, 4)), np.eye(4), spreads=Spreads.of(design))
    group, seen = start.moved(0.3 * rng.standard_normal(start.count)), rng.normal(size=(9, 4))
    barrier = Barrier(1.0, np.full(4, 2.0))

    def log_target(step):
        moved = group.moved(step)
        total = Gaussians.of(moved.prior.mean, moved.prior.covariance + np.eye(4))
        return total.log_density(seen[..., None]).sum() + barrier.at(moved)[0]

    precision = group.prior.whitener.mT @ group.prior.whitener
    covariance = np.linalg.inv(precision + np.eye(4))
    mean = (covariance @ (seen[..., None] + precision @ group.prior.mean[..., None]))[..., 0]
    score = group.curvature(group.gaussian_moments(Gaussians.of(mean, covariance))).score.sum(0)
    expected = optimize.approx_fprime(np.zeros(group.count), log_target, 1e-7)
    np.testing.assert_allclose(score + barrier.at(group)[1], expected, atol=1e-4)
    assert np.abs(group.covariance[~chain]).max() < 1e-12


@pytest.mark.parametrize("r", [0.0, 0.25, 0.55, 0.9])
def test_a_correlation_is_fitted_if_it_pays_its_price(line, r):
    rng = np.random.default_rng(1)
    cohort, seen = line.cohort(rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 60), rng)
    gain = -60 * np.log1p(-(np.corrcoef(seen.T)[0, 1] ** 2)) - np.log(60 * 16)
    auto, diagonal = (fit(cohort, line.model, covariance=c)["group"] for c in ("auto", "diagonal"))
    assert (auto["parameter_count"] == 5) == (gain > 0) == (r > 0.5)
    assert diagonal["ibic"] - auto["ibic"] == pytest.approx(max(gain, 0), abs=0.2)


@pytest.mark.parametrize("r", [0.0, 0.9])
def test_a_correlation_that_got_in_by_luck_is_judged_again(line, r, monkeypatch):
    rng, prefers = np.random.default_rng(1), maxima.Search._prefers
    cohort, _ = line.cohort(rng.multivariate_normal([0, 0], [[1, r], [r, 1]], 60), rng)

    def lucky(search, found, best, margin):
        return found.at.group.count > best.at.group.count or prefers(search, found, best, margin)

    monkeypatch.setattr(maxima, "additions", lambda *_: [np.ones((2, 2), bool)])
    monkeypatch.setattr(maxima, "HOPEFUL", 1e9)  # so that the climb itself drops nothing
    monkeypatch.setattr(maxima.Search, "_prefers", lucky)
    assert fit(cohort, line.model)["group"]["parameter_count"] == 4 + (r > 0)


@pytest.mark.parametrize(("nearly", "correlations"), [(maxima.NEARLY, 2), (0, 0)])
def test_two_correlations_that_pay_only_together_are_found(nearly, correlations, monkeypatch):
    """Each gains 1.9 alone and both gain 5.9, at a price of 2.1 each."""
    monkeypatch.setattr(maxima, "NEARLY", nearly)
    signs, r = linalg.hadamard(8), 0.62
    truth = 2 * signs[:, 1:4] @ np.linalg.cholesky([[1, 0, r], [0, 1, r], [r, r, 1]]).T
    subject, trial = np.indices((8, 8)).reshape(2, -1)
    columns = {"u": signs[trial, 1], "v": signs[trial, 2], "y": (truth @ signs[:3]).ravel()}
    stages = (Stage(response={"y": Number()}),)
    task = Task(name="plane", inputs={"u": Number(), "v": Number()}, stages=stages)
    model = Model(
        name="plane",
        task=task,
        parameters=dict.fromkeys("abc", real()),
        value=lambda p, state, trial: p.a + p.b * trial.u + p.c * trial.v,
        link="gaussian",
    )
    cohort = cf.read(pd.DataFrame({"subject": subject, "trial": trial + 1, **columns}), task)
    group = fit(cohort, model.variant(fix={"noise_sd": 1}))["group"]
    assert group["parameter_count"] == 6 + correlations


def test_a_very_large_cohort_takes_no_more_draws_a_subject(line, monkeypatch):
    rng, drawn, score = np.random.default_rng(0), [], Likelihood.__call__
    cohort, _ = line.cohort(0.3 * rng.standard_normal((400, 2)), rng)

    def counted(likelihood, points, *arguments, **options):
        drawn[-1] += points.size
        return score(likelihood, points, *arguments, **options)

    monkeypatch.setattr(Likelihood, "__call__", counted)
    for large in (400, 48):
        monkeypatch.setattr(refinement, "LARGE", large)
        drawn.append(0)
        errors = fit(cohort, line.model, error=0.002)["subjects/log_evidence_se"]
        assert np.sqrt((errors**2).mean()) <= 0.002 * (48 / large) ** 0.5
    assert drawn[1] < drawn[0] / 2


def test_the_evidence_for_habits_is_a_distribution():
    sequences = np.array(list(np.ndindex(2, 3, 2, 3)))
    offered = np.array([[1, 0, 1], [1, 1, 1], [0, 1, 1], [1, 1, 1]], bool)
    choices = np.column_stack(
        [np.flatnonzero(o)[s] for o, s in zip(offered, sequences.T, strict=True)]
    )
    subject, everybody = np.repeat(np.arange(36), 4), np.tile(offered, (36, 1))
    assert np.exp(choice_evidence(subject, choices.ravel(), everybody, 36)).sum() == pytest.approx(
        1
    )

    values = np.random.default_rng(0).normal(3, 2, 5)
    centre = np.median(values)
    shape = np.median((values - centre) ** 2) * (np.eye(5) + 1)
    expected = stats.multivariate_t.logpdf(values, np.full(5, centre), shape, df=1)
    assert number_evidence(np.zeros(5, int), values, 1) == pytest.approx(expected)


@pytest.fixture(scope="module")
def careless():
    """Simulated: 8 of 40 press at a fixed rate, repeat or alternate, and report more symptoms."""
    rng = np.random.default_rng(0)
    truth = {"learning_rate": rng.beta(8, 16, 40), "sensitivity": rng.lognormal(1.5, 0.3, 40)}
    trials = cf.to_frame(cf.simulate("gonogo.rw", truth, trials=160))
    stay = np.repeat([0.5, 0.5, 0.5, 0.5, 0.9, 0.9, 0.1, 0.1], 160)
    go, cue = np.cumsum(rng.random(len(stay)) > stay) % 2, trials["stimulus"][: len(stay)] - 1
    good = rng.random(len(go)) < np.where(go == (cue < 2), 0.8, 0.2)
    trials.loc[: len(go) - 1, ["go", "outcome"]] = np.column_stack([go, good - cue % 2])
    trials["symptoms"] = np.repeat(rng.normal(size=40) + 3 * (np.arange(40) < 8), 160)
    return cf.read(trials, "gonogo")


@pytest.mark.parametrize("engine", ["em", "em-laplace"])
def test_the_careless_are_found_and_effects_are_as_if_they_were_left_out(careless, engine):
    whole, rest = (
        fit(cohort, "gonogo.rw", predictors="~ symptoms", engine=name)
        for cohort, name in ((careless, engine), (careless.isel(subject=slice(8, None)), "em"))
    )
    flagged = whole["subjects/careless_probability"].values > 0.5
    assert flagged.tolist() == [True] * 8 + [False] * 32
    group, se = whole["group"], rest["group/coefficient_se"][1]
    assert (abs(group["attentive_coefficient"] - rest["group/coefficient"])[1] < se).all()
    np.testing.assert_allclose(group["attentive_se"][1], se, rtol=0.2)
    assert group["coefficient_p_adjusted"][1].min() < 0.05 < group["attentive_p_adjusted"][1].min()
    assert group["careless_p_value"][1] < 0.001
    sections = summarise(whole)
    words = " ".join(text for each in sections for text in each.conclusions + each.warnings)
    for phrase in ("8 of 40 subjects seem", "depends on subjects who", "careless rises with sym"):
        assert phrase in words


def test_a_given_prior_finds_the_careless_too(careless):
    archived = fit(careless.isel(subject=slice(8, None)), "gonogo.rw")
    assert archived["subjects/careless_probability"].max() < 0.5
    found = cf.score_cohort(careless.isel(subject=[0, 4, 6, 20]), archived, threads=1)
    assert (found["subjects/careless_probability"] > 0.5).values.tolist() == [1, 1, 1, 0]


@pytest.mark.parametrize(
    ("model", "columns"),
    [
        ("bandit.rw", ["reward"]),
        ("twostep.hybrid", ["reward"]),
        ("twostep.daw", ["reward"]),
        ("discounting.hyperbolic", ["amount_sooner", "amount_later"]),
        ("discounting.hyperbolic", ["delay_sooner", "delay_later"]),
        ("rlddm.linear", ["payoff_better", "payoff_worse"]),
    ],
)
def test_units_change_no_evidence_under_declared_priors(model, columns):
    truth = {name: each.natural(each.prior.mean) for name, each in Blueprint.of(model).free.items()}
    cohort = cf.simulate(model, truth, subjects=3)
    scaled, small = (
        fit(cohort.assign({name: factor * cohort[name] for name in columns}), model, engine="map")
        for factor in (1000, 1)
    )
    np.testing.assert_allclose(
        scaled["subjects/log_evidence"], small["subjects/log_evidence"], atol=1e-3
    )


def test_a_bound_in_the_datas_units_keeps_the_prior_in_them_too():
    truth = {"learning_rate": 0.3, "inverse_temperature": 4}
    cohort = cf.simulate("bandit.rw", truth, subjects=3)
    small, scaled = (
        fit(
            cohort.assign(reward=factor * cohort["reward"]),
            f"bandit.rw bound:inverse_temperature=0,{5000 / factor}",
            engine="map",
        )["subjects/estimate"].values
        for factor in (1, 1000)
    )
    np.testing.assert_allclose(scaled * [1, 1000], small, rtol=1e-3)


def test_only_a_parameter_without_two_bounds_can_follow_a_unit():
    with pytest.raises(cf.Error, match="`positive` or `real`"):
        unit(per=Per(column="reward"))


@pytest.mark.parametrize("engine", ["map", "ml", "pooled"])
def test_every_engine_warns_of_choices_at_chance(engine):
    values = {"learning_rate": 0.2, "sensitivity": 1e-9}
    cohort = cf.simulate("gonogo.rw", values, subjects=6, trials=100, seed=100)
    warnings = summarise(fit(cohort, "gonogo.rw", engine=engine))[0].warnings
    assert "The data did not inform learning_rate, sensitivity." in warnings


def test_an_sd_that_leaves_most_subjects_at_a_bound_is_not_ok():
    rates = special.expit(np.linspace(-9, 9, 60))
    cohort = cf.simulate("gonogo.rw", {"learning_rate": rates, "sensitivity": 4}, trials=160)
    status = fit(cohort, "gonogo.rw")["group/status"].to_series()
    assert status["learning_rate"] == "boundary"


def test_a_mean_that_ran_to_its_bound_is_not_called_uninformed():
    cohort = cf.simulate("gonogo.rw", {"learning_rate": 0.3, "sensitivity": 12}, subjects=30)
    narrow = cf.get("model", "gonogo.noise").variant(prior={"lapse": Normal(mean=0, sd=0.5)})
    group = fit(cohort, narrow)["group"]
    assert group["mean"].sel(parameter="lapse") < 1e-3
    assert group["status"].sel(parameter="lapse") == "boundary"
