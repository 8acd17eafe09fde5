"""Against the VBA toolbox, outside enumeration and a published result."""

import json

import numpy as np
import pytest

import cohortfit as cf


@pytest.fixture(scope="module")
def cases(shared):
    return json.loads((shared / "reference" / "selection.json").read_text())


SETTINGS = {
    "clear": ("rfx", 1 / 3),
    "weak": ("rfx", 1 / 3),
    "families": ("rfx", 1 / 2),
    "between_groups": ("between-groups", 1 / 3),
    "between_conditions": ("between-conditions", 1 / 2),
}


def run(case, selector, **options):
    if "families" in case:
        options["families"] = case["families"]
    return cf.compare(np.array(case["evidence"]), selector, by=case.get("group"), **options)


@pytest.mark.parametrize("name", SETTINGS)
def test_variational_matches_vba(cases, name):
    selector, prior_count = SETTINGS[name]
    result = run(cases[name], selector, method="variational", prior_count=prior_count)
    for variable, expected in cases[name]["vba"].items():
        tolerance = 0.005 if "exceedance" in variable else 1e-4
        np.testing.assert_allclose(result[variable], expected, atol=tolerance, err_msg=variable)
        if variable == "probability_same":
            assert result[variable] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("name", ["clear", "weak", "between_groups"])
def test_exact_matches_enumeration(cases, name):
    result = run(cases[name], SETTINGS[name][0]).rename(log_evidence="given")
    result = result.rename(log_marginal_likelihood="log_evidence")
    for variable, expected in cases[name]["exact"].items():
        close = {"rtol": 1e-4} if variable == "probability_same" else {"atol": 2e-6, "rtol": 0}
        np.testing.assert_allclose(result[variable], expected, err_msg=variable, **close)


def test_gershman_2021_from_its_table(shared, cli):
    table = shared / "reference" / "gonogo_gershman2021_evidence.csv"
    result = json.loads(cli("compare", table, "--method", "variational", "--json").out)
    published = {
        "frequency": [0.0714, 0.5198, 0.4088],
        "protected_exceedance": [0.0084, 0.7378, 0.2538],
    }
    for name, expected in published.items():
        np.testing.assert_allclose(list(result[name].values()), expected, atol=0.002)
    assert result["omnibus_risk"] == pytest.approx(0.02496, abs=1e-4)
