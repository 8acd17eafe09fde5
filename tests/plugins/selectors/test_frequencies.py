"""Random effects against brute force over every assignment of models to subjects."""

import itertools

import numpy as np
import pytest
from scipy import integrate, special, stats

import cohortfit as cf
from cohortfit.selection import exceedance
from cohortfit_builtin.selectors.frequencies import enumeration, sampling


def brute_force(log_evidence, prior, first):
    """For the family of the models in `first`, against the family of the rest."""
    subjects, models = log_evidence.shape
    choices = np.array(list(itertools.product(range(models), repeat=subjects)))
    chosen = np.eye(models)[choices]
    counts = prior + chosen.sum(1)
    joint = (chosen * log_evidence).sum((1, 2)) + special.gammaln(counts).sum(1)
    joint += special.gammaln(prior.sum()) - special.gammaln(prior.sum() + subjects)
    joint -= special.gammaln(prior).sum()
    chances, log_marginal = special.softmax(joint), special.logsumexp(joint)
    null = special.logsumexp(log_evidence, 1, b=prior / prior.sum()).sum()
    inside, outside = counts[:, first].sum(1), counts[:, ~first].sum(1)
    risk, largest = (
        special.expit(null - log_marginal),
        chances @ stats.beta.sf(0.5, inside, outside),
    )
    return {
        "frequency": chances @ inside / counts[0].sum(),
        "exceedance": largest,
        "protected_exceedance": (1 - risk) * largest + risk / 2,
        "omnibus_risk": risk,
        "attribution": np.einsum("a,anm->nm", chances, chosen),
        "log_marginal": log_marginal,
    }


def even_prior(first):
    return np.where(first, 1 / first.sum(), 1 / (~first).sum())


def noise(seed, *shape, sd=2.0):
    return np.random.default_rng(seed).normal(-100, sd, shape)


@pytest.fixture(params=["enumerated", "sampled"])
def tolerance(request, monkeypatch):
    """Each test runs by both exact routes."""
    monkeypatch.setattr(enumeration, "MAX_CELLS", 0 if request.param == "sampled" else 3e6)
    return 0.015 if request.param == "sampled" else 1e-9


@pytest.mark.parametrize("seed", range(3))
def test_families_match_brute_force(seed, tolerance):
    values, first = noise(seed, 7, 4), np.array([True, True, False, True])
    expected = brute_force(values, even_prior(first), first)
    result = cf.compare(values, families={"a": [0, 1, 3], "b": [2]}).sel(family="a")
    for name in ("frequency", "exceedance", "protected_exceedance", "omnibus_risk", "attribution"):
        np.testing.assert_allclose(result[name], expected[name], atol=tolerance, err_msg=name)


def test_three_groups_match_brute_force(tolerance):
    values, labels = noise(1, 9, 3), np.array(list("abcabcabc"))
    evidence = [
        brute_force(values[rows], np.ones(3), np.arange(3) == 0)
        for rows in (labels != "", labels == "a", labels == "b", labels == "c")
    ]
    log_odds = evidence[0]["log_marginal"] - sum(each["log_marginal"] for each in evidence[1:])
    result = cf.compare(values, "between-groups", by=labels)
    assert result["probability_same"] == pytest.approx(special.expit(log_odds), abs=tolerance)
    own = result["frequency"].sel(group="b", model="0")
    assert own == pytest.approx(evidence[2]["frequency"], abs=tolerance)


def tuples_by_hand(values, keeps):
    tuples = list(itertools.product(range(values.shape[1]), repeat=values.shape[2]))
    summed = np.array([[sum(s[m, c] for c, m in enumerate(t)) for t in tuples] for s in values])
    same = np.array([keeps(*each) for each in tuples])
    return brute_force(summed, even_prior(same), same)


@pytest.mark.parametrize(
    ("shape", "options", "keeps"),
    [
        ((6, 2, 2), {}, lambda a, b: a == b),
        ((4, 2, 3), {}, lambda a, b, c: a == b == c),
        ((4, 3, 2), {"families": {"x": [0, 2], "y": [1]}}, lambda a, b: (a == 1) == (b == 1)),
    ],
)
def test_conditions_match_brute_force(shape, options, keeps, tolerance):
    values = noise(2, *shape)
    result, expected = (
        cf.compare(values, "between-conditions", **options),
        tuples_by_hand(values, keeps),
    )
    for name in ("exceedance", "protected_exceedance"):
        assert result[f"{name}_same"] == pytest.approx(expected[name], abs=tolerance)
    assert result["omnibus_risk"] == pytest.approx(expected["omnibus_risk"], abs=tolerance)


def test_a_factorial_design_is_tested_factor_by_factor():
    values = noise(3, 3, 2, 4) + 3 * np.array([[1, 1, 0, 0], [0, 0, 1, 1]])
    factors = {"drug": ["on", "on", "off", "off"], "time": {3: "b", 2: "a", 1: "b", 0: "a"}}
    found = cf.compare(values, "between-conditions", factors=factors)["exceedance_same"]
    drug = tuples_by_hand(values, lambda a, b, c, d: a == c and b == d)
    time = tuples_by_hand(values, lambda a, b, c, d: a == b and c == d)
    np.testing.assert_allclose(found, [drug["exceedance"], time["exceedance"]], atol=0.015)
    assert found.sel(factor="drug") < 0.5 < found.sel(factor="time")


def test_conditions_past_the_limit_or_not_crossed_are_refused():
    with pytest.raises(cf.Error, match="limit is 2,048 tuples"):
        cf.compare(np.zeros((5, 12, 30)), "between-conditions")
    with pytest.raises(cf.Error, match="cross fully"):
        cf.compare(noise(0, 5, 2, 3), factors={"a": [1, 1, 2], "b": [1, 2, 1]})
    with pytest.raises(cf.Error, match="two or more conditions"):
        cf.compare(noise(0, 5, 2), "between-conditions")


def test_weak_evidence_is_not_overstated():
    values = np.tile([0.1, 0.0], (20, 1))
    assert cf.compare(values)["exceedance"][0] == pytest.approx(0.730, abs=5e-4)
    assert cf.compare(values, method="variational")["exceedance"][0] == pytest.approx(
        0.998, abs=5e-4
    )


def test_many_subjects_match_quadrature(tolerance):
    values = np.sort(noise(4, 900, 1, sd=0.4), 0) * [1, 0] - [0, 100]
    grid = np.linspace(0, 1, 4001)[:, None]
    density = np.log(grid * np.exp(values[:, 0]) + (1 - grid) * np.exp(values[:, 1])).sum(1)
    height = np.exp(density - density.max())
    area = integrate.simpson(height, dx=1 / 4000)
    result, close = cf.compare(values), {"abs": max(tolerance, 1e-6)}
    assert result["log_marginal_likelihood"] == pytest.approx(density.max() + np.log(area), **close)
    above = integrate.simpson(height[2000:], dx=1 / 4000) / area
    assert result["exceedance"][0] == pytest.approx(above, **close)


def test_reported_errors_predict_the_spread_between_seeds():
    values = noise(5, 40, 6)
    runs = [cf.compare(values, seed=seed, target_error=0.02) for seed in range(16)]
    for name in ("exceedance", "frequency", "log_marginal_likelihood"):
        spread = np.std([run[name] for run in runs], 0, ddof=1).max()
        assert 0.5 < spread / np.mean([run[f"{name}_se"].max() for run in runs]) < 1.7, name


@pytest.mark.parametrize("counts", [[0.05, 0.2, 1.0], [3, 9, 7, 1], [900, 880, 2, 910]])
def test_exceedance_matches_adaptive_quadrature(counts):
    def integrand(u, k):
        return special.gammainc(np.delete(counts, k), special.gammaincinv(counts[k], u)).prod()

    expected = [integrate.quad(integrand, 0, 1, (k,))[0] for k in range(len(counts))]
    np.testing.assert_allclose(exceedance(np.array(counts)), expected, atol=1e-7)


@pytest.mark.parametrize("method", ["exact", "variational"])
def test_few_subjects_many_models_and_extreme_evidence(method):
    values = noise(6, 5, 12)
    values[2, 3] = -np.inf
    result, far = (cf.compare(values + shift, method=method) for shift in (0, -100_000))
    assert result.identical(cf.compare(values, method=method))
    assert result["attribution"][2, 3] == 0
    for name in ("frequency", "protected_exceedance"):
        assert result[name].sum() == pytest.approx(1)
        np.testing.assert_allclose(far[name], result[name], atol=0.02)


def test_path_sampling_matches_enumeration(monkeypatch):
    values = noise(7, 60, 3) + np.array([2, 1, 0])
    expected = cf.compare(values, prior_count=0.05)["log_marginal_likelihood"].item()
    monkeypatch.setattr(enumeration, "MAX_CELLS", 0)
    monkeypatch.setattr(sampling, "BRIDGE_ERROR", 0)
    result = cf.compare(values, prior_count=0.05)
    error = result["log_marginal_likelihood_se"].item()
    assert 0 < error < 0.02
    assert result["log_marginal_likelihood"] == pytest.approx(expected, abs=4 * error)
