"""Stores of every released format still open. `format1` holds simulated results of 0.1.0."""

from pathlib import Path

import pytest

import cohortfit as cf

STORES = sorted(Path(__file__).parent.glob("format*/*.nc"))


@pytest.mark.parametrize("path", STORES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_released_store_loads_shows_exports_and_verifies(path, tmp_path, cli, caplog):
    result = cf.load(path)
    assert cf.load(cf.save(result, tmp_path / "again.nc")).identical(result)
    shown = cli("show", path)
    assert shown.code == 0 and "<xarray" not in shown.out
    assert cf.export(path, tmp_path / "tables") and not caplog.text
    verified = cf.verify(path).isel(store=0)
    assert verified["not_recomputed"] == ""
    assert result.attrs["kind"] != "fit" or verified["largest_difference"] < 1e-6


def test_the_samples_are_those_of_the_release(shared):
    released = {path.name: path.read_bytes() for path in (shared / "stores/format1").iterdir()}
    assert {p.name: p.read_bytes() for p in STORES if p.parent.name == "format1"} == released
