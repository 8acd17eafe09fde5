"""No command replaces a file that it did not write, and no result is lost to a later one."""

import shutil
from pathlib import Path

import pytest
import xarray as xr

import cohortfit as cf
import cohortfit_datasets

FIT = ("fit", "trials.csv", "--task", "gonogo", "--model", "gonogo.rw")


@pytest.fixture
def folder(tmp_path, monkeypatch, cli):
    shutil.copy(cohortfit_datasets.path("gonogo.csv"), tmp_path / "trials.csv")
    monkeypatch.chdir(tmp_path)
    assert cli(*FIT, "--engine", "map").code == 0
    return tmp_path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_export_leaves_the_users_trials_alone(folder, cli):
    before = contents(folder)
    done = cli("export", "results", "--out", ".")
    assert done.code == 2 and "trials.csv exists" in done.err and "--replace" in done.err
    assert contents(folder) == before


def test_a_studys_export_leaves_its_input_alone_even_when_told_to_refit(folder, cli):
    (folder / "data").mkdir()
    raw = Path(shutil.copy("trials.csv", "data"))
    study = 'task = "gonogo"\nmodels = "gonogo.rw"\nengine = "map"\n'
    Path("study.toml").write_text(f'{study}[data]\nfiles = "data/trials.csv"\n[exports.data]\n')
    assert cli("run", "study.toml", "--out", ".", "--replace").code == 2
    assert raw.read_bytes() == Path("trials.csv").read_bytes()


@pytest.mark.parametrize(
    ("command", "name"),
    [
        (("export", "results", "--out"), "mine.xlsx"),
        (("export", "results", "--table", "estimates", "--out"), "mine.csv"),
        (("report", "results", "--no-checks", "--out"), "mine.html"),
        (("regressors", *FIT[1:4], "--fit", "results/gonogo.rw.nc", "--out"), "mine.csv"),
    ],
)
def test_only_a_users_own_file_needs_replace(folder, cli, command, name):
    Path(name).write_text("mine")
    assert cli(*command, name).code == 2 and Path(name).read_text() == "mine"
    assert cli(*command, name, "--replace").code == 0
    assert cli(*command, name).code == 0
    assert [path.read_text() for path in Path(".replaced").iterdir()] == ["mine"]
    Path(name).write_bytes(Path(name).read_bytes() + b"my notes")
    assert cli(*command, name).code == 2


def test_another_programs_netcdf_is_refused_before_fitting(folder, cli):
    xr.Dataset({"eeg": ("time", [1.0])}).to_netcdf("results/gonogo.bias.nc")
    before = contents(folder)
    assert cli(*FIT, "--model", "gonogo.bias").code == 2
    assert contents(folder) == before


def test_a_displaced_fit_can_be_had_back(folder, cli, caplog):
    first = cf.load("results/gonogo.rw.nc")
    assert cli(*FIT, "--engine", "ml").code == 0
    (kept,) = Path("results/.replaced").iterdir()
    assert cf.load(kept).identical(first) and kept.name in caplog.text
    assert cf.index_stores("results")["engine"].values.tolist() == ["ml"]


def test_running_again_leaves_no_copies(folder, cli):
    assert cli(*FIT, "--engine", "map").code == 0
    assert [path.name for path in Path("results").iterdir()] == ["gonogo.rw.nc"]


def test_a_comparison_saved_over_a_fit_keeps_the_fit(folder, cli):
    assert cli(*FIT, "--model", "gonogo.bias", "--engine", "map").code == 0
    assert cli("compare", "results", "--out", "results/gonogo.rw.nc").code == 0
    (kept,) = Path("results/.replaced").iterdir()
    assert cf.load(kept).attrs["model"] == "gonogo.rw"


def test_an_empty_file_such_as_a_temporary_one_is_written_over(folder):
    Path("empty.nc").touch()
    assert cf.load(cf.save(cf.load("results/gonogo.rw.nc"), "empty.nc")).attrs["kind"] == "fit"
