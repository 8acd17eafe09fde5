"""Fixed effects, the classical tests, and the robustness checks of every selector."""

import numpy as np
import pytest
import xarray as xr
from scipy import stats

import cohortfit as cf
from cohortfit.workflows.summaries import summarise


def labelled(values, error=None):
    values = np.asarray(values, float)
    coords = {
        "subject": [f"s{n}" for n in range(len(values))],
        "model": list("abcdef")[: values.shape[1]],
    }
    array = xr.DataArray(values, coords, ("subject", "model", "condition")[: values.ndim])
    return array if error is None else array.assign_coords(standard_error=error)


def words(result):
    return " ".join(
        line for s in summarise(result) for line in s.conclusions + s.warnings + s.notes
    )


def test_one_outlier_decides_fixed_effects_only():
    evidence = labelled([[1, 0]] * 19 + [[-50, 0]])
    fixed, random = cf.compare(evidence, "ffx"), cf.compare(evidence)
    assert fixed["log_bayes_factor"].values.tolist() == [-31, 0]
    assert fixed["subject"][fixed["decides"]].values.tolist() == ["s19"]
    assert "One subject decides the result: without s19" in words(fixed)
    assert random["winner"] == "a" and random["survives_dropping"]
    assert random["exceedance"][0] > 0.95


def test_fixed_effects_families_have_equal_prior_weight():
    evidence = labelled(np.random.default_rng(0).normal(size=(4, 3)))
    result = cf.compare(evidence, "ffx", families={"two": ["a", "c"], "one": ["b"]})
    a, b, c = np.exp(evidence.sum("subject").values)
    np.testing.assert_allclose(
        result["probability"], np.array([(a + c) / 2, b]) / ((a + c) / 2 + b)
    )
    assert "By fixed effects" in words(result)


@pytest.mark.parametrize(
    ("families", "cause"),
    [
        ({"x": ["a"], "y": ["b"]}, "no family holds 'c'"),
        ({"x": ["a", "b"], "y": ["b", "c"]}, "'b' is in both"),
        ({"x": ["a", "b", "c"], "y": []}, "'y' is empty"),
        ({"x": ["a", "b"], "y": ["c", "z"]}, "Unknown model 'z'"),
    ],
)
def test_families_must_partition_the_models(families, cause):
    with pytest.raises(cf.Error, match=cause):
        cf.compare(labelled(np.zeros((3, 3))), families=families)


@pytest.mark.parametrize(
    ("gap", "error", "expected"),
    [
        (1.1, 0, "a and b tie: a gap of 2.2 is barely worth a mention"),
        (1.2, 0, "a wins: it leads b by 2.4 (substantial)"),
        (2.4, 0, "(strong)"),
        (4.7, 0, "(decisive)"),
        (4.7, 2, "a and b tie: a gap of 9.4 is within its Monte Carlo error"),
    ],
)
def test_the_verdict_in_words(gap, error, expected):
    assert expected in words(cf.compare(labelled([[gap, 0, -40]], error), "ffx"))


def test_classical_tests_match_scipy_and_sums_of_squares():
    values = np.random.default_rng(1).normal(size=(14, 3)) + np.array([0.9, 0, 0.2])
    result = cf.compare(labelled(values), "frequentist")
    pair, t = result.sel(model="c", other_model="a"), stats.ttest_rel(values[:, 2], values[:, 0])
    np.testing.assert_allclose([pair["t"], pair["t_p_value"]], t[:2])
    np.testing.assert_allclose([pair["lower"], pair["upper"]], t.confidence_interval())
    assert pair["wilcoxon_p_value"] == pytest.approx(stats.wilcoxon(*values.T[::2]).pvalue)
    assert result["t_p_holm"].min() == pytest.approx(3 * result["t_p_value"].min().item())
    total, by_model, by_subject = (42 * v.var() for v in (values, values.mean(0), values.mean(1)))
    f = by_model / 2 / ((total - by_model - by_subject) / 26)
    np.testing.assert_allclose(
        [result["anova_f"], result["anova_p_value"]], [f, stats.f.sf(f, 2, 26)]
    )
    contrasts = np.array([[1, -1, 0], [1, 1, -2]]) / np.sqrt([[2], [6]])
    roots = np.linalg.eigvalsh(np.cov(contrasts @ values.T))
    assert result["anova_epsilon"] == pytest.approx(roots.sum() ** 2 / (2 * (roots**2).sum()))
    assert "ANOVA: F(2, 26)" in words(result)


def test_identical_models_do_not_differ():
    evidence = labelled(np.ones((6, 2)))
    assert cf.compare(evidence, "frequentist")["t_p_value"][0, 1] == 1
    assert not cf.compare(evidence)["survives_dropping"]


@pytest.mark.parametrize("method", ["exact", "variational"])
@pytest.mark.parametrize("seed", range(4))
def test_deciding_subjects_are_those_that_a_refit_finds(method, seed):
    evidence = labelled(np.random.default_rng(seed).normal(0, 2, (9, 3)))
    result = cf.compare(evidence, method=method)
    for subject in evidence["subject"].values:
        frequency = cf.compare(evidence, method=method, exclude=[subject])["frequency"]
        winner = result["winner"].item()
        lead = frequency.sel(model=winner) - frequency.drop_sel(model=winner).max()
        assert abs(lead) < 0.01 or result["decides"].sel(subject=subject) == (lead < 0)


def test_deciding_subjects_between_groups_are_those_that_a_refit_finds():
    evidence, labels = labelled(np.random.default_rng(7).normal(0, 3, (10, 2))), list("xy" * 5)
    result = cf.compare(evidence, by=labels)
    odds = np.array(
        [
            cf.compare(evidence, by=labels, exclude=[s])["log_bayes_factor"]
            for s in result["subject"].values
        ]
    )
    clear, flips = abs(odds) > 0.05, odds * result["log_bayes_factor"].item() < 0
    assert flips[clear].any()
    assert (result["decides"].values == flips)[clear].all()


@pytest.mark.parametrize("method", ["exact", "variational"])
def test_the_error_check_turns_where_perturbing_the_evidence_says(method):
    rng = np.random.default_rng(2)
    values = rng.normal(0, 2, (12, 2)) + np.array([0.7, 0])

    def lead(values):
        return cf.compare(values, method=method)["frequency"].values @ [1, -1]

    slopes = [
        (lead(values + 1e-3 * step.reshape(12, 2)) - lead(values)) / 1e-3 for step in np.eye(24)
    ]
    turning = abs(lead(values)) / (2 * np.linalg.norm(slopes))
    for scale, survives in ((0.85, True), (1.15, False)):
        result = cf.compare(labelled(values, scale * turning), method=method)
        assert result["survives_error"] == survives


@pytest.mark.parametrize(
    "selector", ["rfx", "ffx", "frequentist", "between-groups", "between-conditions"]
)
def test_every_selector_ignores_order_checks_robustness_and_can_be_stored(selector, tmp_path):
    rng = np.random.default_rng(3)
    evidence = labelled(rng.normal(0, 2, (14, 3, 2)), 0.03)
    by = {f"s{n}": n % 2 for n in range(14)} if selector == "between-groups" else None
    result = cf.compare(evidence, selector, by=by)
    assert result.identical(cf.compare(evidence[rng.permutation(14)].T, selector, by=by))
    assert {"winner", "decides", "survives_dropping", "survives_error"} <= set(result)
    stored = cf.load(cf.save(result, tmp_path / "comparison.nc"))
    assert words(stored) == words(result)
    np.testing.assert_array_equal(stored["log_evidence"], evidence)
