import json
import shutil
import subprocess

import pytest
import xarray as xr

import cohortfit as cf
import cohortfit_datasets

EXAMPLE = cohortfit_datasets.path("gonogo.csv")
HEADER = "subject,trial,stimulus,go,outcome\n"


def test_one_command_fits_compares_and_archives(cli, shared, tmp_path):
    trials = shared / "data" / "gonogo_guitartmasip2012.csv"
    run = cli("fit", trials, "--task", "gonogo", "--out", tmp_path)
    assert run.code == 0
    (verdict,) = (line for line in run.out.splitlines() if " tie" in line)
    assert "gonogo.pavlovian" in verdict and "gonogo.full" in verdict
    names = [*cf.get("task", "gonogo").standard_models, "comparison"]
    assert sorted(path.stem for path in tmp_path.iterdir()) == sorted(names)
    with xr.open_datatree(tmp_path / "gonogo.full.nc") as plain:
        assert plain["subjects"]["estimate"].shape == (30, 6)
        assert plain["cohort"].sizes["obs"] == 7200


@pytest.mark.skipif(not shutil.which("ncdump"), reason="needs the netCDF tools")
def test_ncdump_opens_the_stores_and_json_holds_the_numbers(cli, tmp_path):
    models = "--model", "gonogo.rw", "--model", "gonogo.bias"
    run = cli("fit", EXAMPLE, "--task", "gonogo", *models, "--out", tmp_path, "--json")
    stored = cf.load(tmp_path / "gonogo.rw.nc")["group"]["ibic"]
    assert json.loads(run.out)["fits"]["gonogo.rw"]["group"]["ibic"] == stored
    for path in tmp_path.iterdir():
        assert "format_version" in subprocess.check_output(["ncdump", "-h", path], text=True)


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        ("subject,trial,stimulus,go\na,1,1,1\n", [], "outcome"),
        (HEADER + "a,1,1,2,0\n", [], "'go'"),
        (HEADER + "a,1,1,1,0\na,1,2,1,0\n", [], "trial"),
        ("", [], "empty"),
        (HEADER + "a,1,1,1,0\n", ["--model", "gonogo.nope"], "gonogo.nope"),
        (HEADER + "a,1,1,1,0\n", ["--model", "bandit.rw"], "is for the task 'bandit'"),
        (HEADER + "a,1,1,1,0\n", ["--engine", "emm"], "Did you mean 'em'"),
        (HEADER + "a,1,1,1,0\n", ["--option", "draws=1"], "draws"),
    ],
)
def test_a_mistake_exits_2_and_harms_no_store(cli, tmp_path, text, arguments, cause):
    (tmp_path / "trials.csv").write_text(text)
    (tmp_path / "gonogo.rw.nc").write_text("an earlier store")
    run = cli("fit", tmp_path / "trials.csv", "--task", "gonogo", "--out", tmp_path, *arguments)
    assert (run.code, run.out) == (2, "")
    assert cause in run.err
    assert (tmp_path / "gonogo.rw.nc").read_text() == "an earlier store"


def test_the_demo_finds_the_model_that_made_its_cohort(cli, tmp_path):
    run = cli("demo", "--out", tmp_path)
    assert run.code == 0
    assert "simulated" in run.out
    assert cf.load(tmp_path / "comparison.nc")["ibic"].idxmin() == "gonogo.pavlovian"
