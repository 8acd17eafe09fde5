import json

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import cohortfit as cf
from cohortfit.analyses.groups import subsets
from cohortfit.analyses.groups.shifts import contrasts
from cohortfit.workflows.summaries import summarise

SDS = np.geomspace(0.03, 5, 160)


def log_bayes_factor(values, codes, noise, spread=0.0):
    """For one parameter: means integrated in closed form, and sds on a grid."""
    coded = codes - 0.5

    def log_evidence(sd, effect, log_ratio=0.0):
        own = (sd * np.exp(log_ratio * coded)) ** 2 + noise
        covariance = np.diag(own) + 1e3 + effect**2 * np.outer(coded, coded)
        quadratic = values @ np.linalg.solve(covariance, values)
        return np.log(sd / (1 + (sd / 4) ** 2)) - (np.linalg.slogdet(covariance)[1] + quadratic) / 2

    null = np.array([log_evidence(sd, 0) for sd in SDS])
    ratios = spread * stats.norm.ppf((np.arange(60) + 0.5) / 60) if spread else [0]
    full = [log_evidence(sd, 0.707 * SDS[null.argmax()], r) for sd in SDS for r in ratios]
    return special.logsumexp(full) - np.log(len(ratios)) - special.logsumexp(null)


@pytest.mark.parametrize("variances", [False, True])
def test_bayes_factors_match_quadrature(line, patients, variances):
    result = cf.differing_parameters(patients.fit, spread="equal", variances=variances, threads=1)
    level, slope = (
        log_bayes_factor(each, patients.codes, line.noise, 0.5 * variances)
        for each in patients.estimates.T
    )
    found = result["log_bayes_factor"].sel(subset=["(none)", "level", "slope", "level + slope"])
    assert found.values == pytest.approx([0, level, slope, level + slope], abs=0.25)
    inclusion = special.expit([level, slope])
    assert result["inclusion_probability"].values == pytest.approx(inclusion, abs=0.04)
    same = 1 / (1 + np.exp([level, slope, level + slope]).mean())
    assert result["probability_same"].item() == pytest.approx(same, rel=0.3)


def test_by_default_each_group_has_its_own_spread_whether_or_not_its_mean_differs(line):
    rng, codes = np.random.default_rng(4), (np.arange(48) < 12).astype(int)
    truth = rng.standard_normal((48, 2)) * np.where(codes, 1.2, 0.4)[:, None] + np.c_[codes, codes]
    cohort, estimates = line.cohort(truth, rng, group=codes)
    result = cf.differing_parameters(cohort, line.model, threads=1)
    sds = np.array(np.meshgrid(SDS, SDS))
    prior = np.log(sds / (1 + (sds / 4) ** 2)).sum(axis=0) - np.log(sds[0] / sds[1]) ** 2 / 2
    sizes = np.bincount(codes)[:, None, None]
    for name, values in zip(("level", "slope"), estimates.T, strict=True):
        means, spreads = np.transpose(
            [(values[codes == g].mean(), values[codes == g].var()) for g in (0, 1)]
        )
        total = sds**2 + line.noise
        within = (sizes * spreads[:, None, None] / total + (sizes - 1) * np.log(total)).sum(axis=0)
        error = (total / sizes).sum(axis=0)
        null = prior - within / 2 + stats.norm.logpdf(np.ptp(means), 0, np.sqrt(error))
        typical = np.exp(np.average(np.log(sds.reshape(2, -1)[:, null.argmax()]), 0, sizes.ravel()))
        wide = np.sqrt(error + (0.707 * typical) ** 2)
        full = prior - within / 2 + stats.norm.logpdf(np.ptp(means), 0, wide)
        expected = special.logsumexp(full) - special.logsumexp(null)
        assert result["log_bayes_factor"].sel(subset=name) == pytest.approx(expected, abs=0.25)
    assert (result["sd_ratio"].sel(group="1") > 1.5).all()


def test_subsets_that_are_not_fitted_are_interpolated_well(monkeypatch):
    rng, patient = np.random.default_rng(0), np.arange(30) % 2
    truth = {"learning_rate": rng.beta(4, 10, 30), "sensitivity": rng.lognormal(1.5, 0.4, 30)}
    truth |= {"lapse": 0.05, "go_bias": rng.normal(0.5, 0.4, 30) + 0.5 * patient}
    fit = cf.fit(cf.simulate("gonogo.bias", truth, trials=120), "gonogo.bias", threads=1)
    exact = cf.differing_parameters(fit, by=patient, threads=1)["log_bayes_factor"]
    monkeypatch.setattr(subsets, "FITTED", 10)  # none of the six pairs
    rough = cf.differing_parameters(fit, by=patient, threads=1)["log_bayes_factor"]
    assert (rough != exact).sum() == 6
    np.testing.assert_allclose(rough, exact, atol=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_a_dozen_trials_each_leave_the_prior_much_as_it_was(seed):
    truth = {"learning_rate": 0.2, "sensitivity": 3, "lapse": 0.1, "go_bias": 0.5}
    cohort = cf.simulate("gonogo.bias", truth, subjects=8, trials=12, seed=seed)
    result = cf.differing_parameters(cohort, "gonogo.bias", by=np.arange(8) % 2, seed=seed)
    assert np.abs(result["inclusion_probability"] - 0.5).max() < 0.25


def test_a_flat_prior_gives_the_difference_of_means(patients):
    result = cf.differing_parameters(patients.fit, effect_scale=100, threads=1)
    means = pd.DataFrame(patients.estimates).groupby(patients.codes).mean().values
    assert result["difference"].values == pytest.approx(means - means[0], abs=0.01)


def test_separate_variances_find_a_difference_of_spread_alone(line):
    rng, codes = np.random.default_rng(2), np.arange(80) % 2
    truth = rng.standard_normal((80, 2)) * np.array([[0.4, 0.5], [1.2, 0.5]])[codes]
    cohort = line.cohort(truth, rng, group=codes)[0]
    result = cf.differing_parameters(cohort, line.model, variances=True, threads=1)
    assert result["inclusion_probability"].sel(parameter="level") > 0.99
    assert result["sd_ratio"].sel(group="1").values == pytest.approx([3, 1], rel=0.3)


@pytest.mark.parametrize("count", [2, 3, 5])
def test_no_group_is_a_reference(count):
    coded = contrasts(count)
    assert ((coded[:, None] - coded) ** 2).sum(axis=2) == pytest.approx(1 - np.eye(count))


def test_the_fits_own_group_term_is_replaced_and_others_stay(line, patients):
    def result(predictors):
        fit = cf.fit(patients.cohort, line.model, predictors=predictors, threads=1)
        return cf.differing_parameters(fit, threads=1)

    both, age = result("~ group + age"), result("~ age")
    assert json.loads(both.attrs["adjusted_for"]) == ["age"]
    assert both["log_bayes_factor"].values == pytest.approx(
        age["log_bayes_factor"].values, abs=0.15
    )


def test_three_groups_a_choice_of_parameters_and_an_exclusion(line, patients):
    by = {f"s{k}": "abc"[2 if k % 2 else k % 4 // 2] for k in range(40)}
    result = cf.differing_parameters(
        patients.fit, by=by, parameters="level", exclude="s0", subset_prior="size", threads=1
    )
    assert result["subject_count"].values.tolist() == [9, 10, 20]
    assert result["subset"].values.tolist() == ["(none)", "level"]
    assert result["difference_lower"].sel(group="c") > 0 > result["difference_lower"].sel(group="b")
    assert "Left out on request: s0." in summarise(result)[0].notes


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"by": "grop"}, "Did you mean 'group'"),
        ({"by": "x"}, "'x' varies within subjects"),
        ({"by": "age"}, "has only 1 of the 2"),
        ({"by": ["a"] * 40}, "Every subject is in the group 'a'"),
        ({"by": {"s0": "a"}}, "Subject 's1' has no group"),
        ({"parameters": ["levle"]}, "Did you mean 'level'"),
        ({"exclude": ["s99"]}, "Unknown subject 's99'"),
        ({"varainces": True}, "Did you mean 'variances'"),
    ],
)
def test_mistakes_are_named(line, patients, arguments, message):
    with pytest.raises(cf.Error, match=message):
        cf.differing_parameters(patients.cohort, line.model, **arguments)


def test_a_cohort_needs_a_model(patients):
    with pytest.raises(cf.Error, match="needs a model"):
        cf.differing_parameters(patients.cohort)
