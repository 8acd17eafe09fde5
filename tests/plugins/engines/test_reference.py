import json

import numpy as np
import pandas as pd
import pytest

import cohortfit as cf


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "reference" / "gonogo_group_fits.json").read_text())


def test_each_ibic_is_at_the_reference_maximum(reference, guitart_masip_fits):
    for name, fit in guitart_masip_fits.items():
        assert fit["group"]["ibic"] == pytest.approx(reference[name]["ibic"], abs=1.5)
        assert fit["group"]["converged"]
        assert np.sqrt((fit["subjects"]["log_evidence_se"] ** 2).mean()) <= 0.03


def test_ibic_holds_still_over_seeds(guitart_masip):
    groups = [cf.fit(guitart_masip, "gonogo.full", seed=seed)["group"] for seed in range(10)]
    scatter = np.std([group["ibic"] for group in groups], ddof=1)
    assert scatter <= 0.5
    assert 0.5 < scatter / np.mean([group["ibic_se"] for group in groups]) < 2


def test_ml_is_as_good_as_the_published_fits(shared, guitart_masip):
    published = pd.read_csv(shared / "reference" / "gonogo_gershman2021_fits.csv")
    subjects = cf.fit(guitart_masip, "gonogo.pavlovian", engine="ml")["subjects"]
    assert (subjects["log_likelihood"].values >= published.log_likelihood - 0.01).all()
