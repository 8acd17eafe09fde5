"""What differs on Windows: folders' names, the encoding of redirected output, and open files."""

import os
import subprocess
import sys

import pytest
import xarray as xr

import cohortfit as cf
import cohortfit_datasets
from cohortfit._base.errors import StoreError

RESULT = xr.Dataset({"z": ("x", [1.5]), "a": ("x", [2])}, attrs={"long": "λ" * 70_000})


@pytest.mark.parametrize("name", ["Müller", "数据"])
def test_the_main_job_works_in_any_folder(name, tmp_path, monkeypatch, cli):
    (folder := tmp_path / name).mkdir()
    monkeypatch.chdir(folder)
    (trials := folder / f"{name}.csv").write_bytes(
        cohortfit_datasets.path("gonogo.csv").read_bytes()
    )
    for command in (
        ["fit", trials, "--task", "gonogo", "--model", "gonogo.rw", "--engine", "map"],
        ["verify", folder],
        ["export", "results", "--out", folder / f"{name}.xlsx"],
    ):
        assert cli(*command).code == 0
    assert cf.load(cf.save(RESULT, folder / f"{name}.nc")).identical(RESULT)


def test_other_readers_see_the_variables_in_order(tmp_path):
    for engine in ("netcdf4", "h5netcdf"):
        assert list(xr.load_dataset(cf.save(RESULT, tmp_path / "r.nc"), engine=engine)) == [
            "z",
            "a",
        ]


def test_redirected_output_is_utf8():
    def run(*arguments):
        command = [sys.executable, "-m", "cohortfit", *arguments]
        western = os.environ | {"PYTHONIOENCODING": "cp1252"}
        return subprocess.run(command, env=western, capture_output=True, encoding="utf-8")

    assert "λ" in run("list").stdout
    assert "Cannot read 数据.nc" in run("show", "数据.nc").stderr


@pytest.mark.skipif(os.name != "nt", reason="only Windows refuses to replace an open file")
def test_a_store_that_is_open_elsewhere_is_named_and_unharmed(tmp_path):
    store = cf.save(RESULT, tmp_path / "r.nc")
    with store.open("rb"), pytest.raises(StoreError, match=r"r\.nc: .* Close any program"):
        cf.save(RESULT * 2, store)
    assert cf.load(store).identical(RESULT)
    assert not list(tmp_path.glob("*.partial"))
