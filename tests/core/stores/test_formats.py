"""Stores of every format so far must still open. `make_fixture.py` makes them."""

from pathlib import Path

import pytest

import cohortfit as cf
from cohortfit.presentation import summarise
from cohortfit.results import FORMAT_VERSION


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_an_archived_store_still_opens(version, tmp_path):
    path = Path(__file__).with_name(f"simulated_format_{version}.nc")
    fit = cf.load(path)
    assert fit["cohort/group"].values.tolist() == ["control", "patient"] * 3
    again = cf.log_likelihood(fit["cohort"], "gonogo.rw", fit["subjects/estimate"])
    assert again.values == pytest.approx(fit["subjects/log_likelihood"].values)
    assert cf.verify(path)["holds"].item() == "fit"
    assert cf.index_stores(path)["trials"].item() == 240
    assert summarise(fit) and cf.export(path, tmp_path / "tables.xlsx")
