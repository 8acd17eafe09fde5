import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortfit as cf
from cohortfit.analyses.groups.reliability import intraclass
from cohortfit.workflows.summaries import summarise

COUNT = 50
ARM = np.arange(COUNT) % 2


@pytest.fixture(scope="module")
def visits(line):
    """Simulated: three sessions that correlate at 0.7. After the first, one arm's level rises."""
    rng = np.random.default_rng(0)
    trait, rise = rng.standard_normal((COUNT, 2)), np.outer(ARM, [0.8, 0])
    truths = [0.7**0.5 * trait + 0.3**0.5 * rng.standard_normal(trait.shape) for _ in range(3)]
    made = [line.frame(truth + rise * (k > 0), rng, arm=ARM) for k, truth in enumerate(truths)]
    trials = pd.concat(frame.assign(session=k + 1) for k, (frame, _) in enumerate(made))
    return trials, np.array([estimates for _, estimates in made])


@pytest.fixture(scope="module")
def twice(line, visits):
    return cf.read(visits[0].query("session < 3"), line.task)


def test_each_contrast_is_a_paired_t_test(line, visits):
    result = cf.compare_sessions(cf.read(visits[0], line.task), line.model, threads=1)
    assert result["pair"].values.tolist() == ["2 - 1", "3 - 1", "3 - 2"]
    test = stats.ttest_rel(visits[1][[1, 2, 2]], visits[1][[0, 0, 1]], axis=1)
    found = result.sel(term="Intercept")
    assert found["difference_lower"].values == pytest.approx(
        test.confidence_interval().low, abs=0.02
    )
    assert found["difference_p_value"].values == pytest.approx(test.pvalue, rel=0.3, abs=0.003)
    assert found["difference_p_adjusted"].min() == pytest.approx(
        6 * found["difference_p_value"].min()
    )


def test_a_predictors_contrast_is_the_interaction(line, visits, twice):
    fit = cf.fit(twice, line.model, predictors={"level": "~ arm"}, threads=1)
    found = cf.compare_sessions(fit, threads=1).sel(term="arm", pair="2 - 1")
    line_of_change = stats.linregress(ARM, visits[1][1, :, 0] - visits[1][0, :, 0])
    assert found["difference"][0] == pytest.approx(line_of_change.slope, abs=0.02)
    assert found["difference_se"][0] == pytest.approx(line_of_change.stderr, rel=0.08)
    assert np.isnan(found["difference_p_value"].sel(parameter="slope"))


def test_subjects_who_miss_a_session_still_count(line, visits):
    """Anderson's (1957) closed form: regress the second session on the first, among completers."""
    first, second = visits[1][:2, :, 0]
    back = first < np.median(first)  # so that completers alone would mislead
    absent = [f"s{k}" for k in np.flatnonzero(~back)]
    trials = visits[0][
        lambda t: (t["session"] == 1) | (t["session"] == 2) & ~t["subject"].isin(absent)
    ]
    result = cf.compare_sessions(cf.read(trials, line.task), line.model, threads=1)
    slope, intercept, *_ = stats.linregress(first[back], second[back])
    expected = intercept + slope * first.mean() - first.mean()
    assert result["difference"].sel(parameter="level").item() == pytest.approx(expected, abs=0.04)
    assert result["subject_count"].values.tolist() == [50, 25]


def test_the_joint_correlation_is_the_disattenuated_one(line, visits, twice):
    result = cf.reliability(twice, line.model, separate_engine="ml", threads=1).squeeze()
    for k in range(2):
        covariance = np.cov(visits[1][:2, :, k], ddof=0) - line.noise * np.eye(2)
        expected = covariance[0, 1] / np.sqrt(np.diag(covariance).prod())
        assert result["correlation"][k] == pytest.approx(expected, abs=0.015)
        ends = np.tanh(np.arctanh(expected) + np.array([-1.96, 1.96]) / np.sqrt(COUNT - 3))
        found = [result["correlation_lower"][k], result["correlation_upper"][k]]
        assert found == pytest.approx(ends, abs=0.06)
    assert result["icc"].values == pytest.approx(intraclass(*visits[1][:2])[0], abs=1e-3)


def test_the_icc_matches_the_analysis_of_variance():
    table = np.random.default_rng(0).standard_normal((12, 2)) + np.arange(12)[:, None] / 3 + [0, 1]
    n, k = table.shape
    rows, columns = k * table.mean(axis=1).var(ddof=1), n * table.mean(axis=0).var(ddof=1)
    error = (table.var() * n * k - (n - 1) * rows - (k - 1) * columns) / ((n - 1) * (k - 1))
    icc = (rows - error) / (rows + (k - 1) * error + k * (columns - error) / n)
    # Shrout and Fleiss's (1979) interval.
    ratio, part = columns / error, n * (1 + (k - 1) * icc) - k * icc
    freedom = (n - 1) * (k * icc * ratio + part) ** 2 / ((n - 1) * (k * icc * ratio) ** 2 + part**2)
    low, high = stats.f.ppf(0.975, n - 1, freedom), stats.f.ppf(0.975, freedom, n - 1)
    rest = k * columns + (k * n - k - n) * error
    lower = n * (rows - low * error) / (low * rest + n * rows)
    upper = n * (high * rows - error) / (rest + n * high * rows)
    assert intraclass(*table.T) == pytest.approx(
        [icc, lower, upper, (rows - error) / (rows + error)]
    )


def test_a_split_fit_says_what_is_shared_and_is_refitted_if_levels_were_independent(line, twice):
    model = line.model.variant(split={"level": "session"})
    fits = [cf.fit(twice, model, covariance=each, threads=1) for each in ("auto", "diagonal")]
    results = [cf.compare_sessions(fit, threads=1) for fit in fits]
    assert results[0].equals(results[1])
    assert json.loads(results[0].attrs["shared"]) == ["slope"]
    assert "Shared: slope." in summarise(results[0])[0].notes


def test_mistakes_are_named(line, visits, twice):
    trials = visits[0]
    few = trials.query("session == 1 or (session == 2 and subject in ['s0', 's1'])")
    for cohort, by, message in [
        (twice, "arm", "does not vary within any subject"),
        (twice, "sesion", "Did you mean 'session'"),
        (cf.read(trials.query("session == 1"), line.task), "session", "needs two levels"),
        (cf.read(few, line.task), "session", "Only 2 subjects have both 1 and 2"),
    ]:
        with pytest.raises(cf.Error, match=message):
            cf.reliability(cohort, line.model, by=by)
