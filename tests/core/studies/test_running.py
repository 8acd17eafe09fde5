import multiprocessing
import shutil
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import cohortfit as cf
import cohortfit_datasets
from cohortfit.workflows.studies.spec import read_study

STUDY = """\
description = "Étude"
task = "gonogo"
models = ["gonogo.rw", "gonogo.noise"]
engine = "em-laplace"

[data]
files = "data/trials.csv"
"""


@pytest.fixture
def study(tmp_path):
    trials = pd.read_csv(cohortfit_datasets.path("gonogo.csv")).query("trial <= 60").head(480)
    (tmp_path / "data").mkdir()
    trials.to_csv(tmp_path / "data" / "trials.csv", index=False)
    (tmp_path / "study.toml").write_text(STUDY, "utf-8")
    return tmp_path / "study.toml"


def run(study, **options):
    result = cf.run_study(study, study.parent / "out", threads=1, **options)
    return result["action"].to_series().to_dict()


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    path.write_text(path.read_text("utf-8").replace(old, new, 1), "utf-8")


def contents(study):
    return {path.name: path.read_bytes() for path in (study.parent / "out").iterdir()}


def test_a_run_equals_the_calls_that_it_stands_for(study, cli, monkeypatch):
    monkeypatch.chdir(study.parent / "data")
    done = cli("run", study, "--threads", 1)
    assert done.code == 0 and "Étude" in done.out and "gonogo.noise" in done.out
    direct = cf.fit(cf.read("trials.csv", "gonogo"), "gonogo.rw", engine="em-laplace", threads=1)
    stored = cf.load("results/study/gonogo.rw.nc")
    xr.testing.assert_identical(stored["subjects"].dataset, direct["subjects"].dataset)
    assert "frequency" in cf.load("results/study/comparison.nc")


def test_a_rerun_makes_only_what_is_missing(study):
    assert set(run(study).values()) == {"made"}
    out, before = study.parent / "out", contents(study)
    expected = cf.load(out / "gonogo.rw.nc")
    edit(study, "[data]", "seed = 0  # as before\n[data]")
    edit(study.parent / "data" / "trials.csv", ",age,", ",years,")  # unused by any fit
    assert set(run(study).values()) == {"kept"} and contents(study) == before
    (out / "gonogo.rw.nc").rename(out / ".cohortfit-killed.partial")
    assert run(study) == {"gonogo.rw": "made", "gonogo.noise": "kept", "comparison": "kept"}
    made = cf.load(out / "gonogo.rw.nc")
    assert cf.record_of(made).files != cf.record_of(expected).files  # the file was edited
    made["cohort"].attrs["record"] = expected["cohort"].attrs["record"]
    xr.testing.assert_identical(made, expected)
    assert contents(study).keys() == before.keys()


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("[data]", "seed = 1\n[data]", "its options changed"),
        ("[data]", '[data]\nwhere = ["trial>1"]', "its data changed"),
    ],
)
def test_a_different_result_is_replaced_only_on_request(study, old, new, cause):
    run(study)
    before = contents(study)
    edit(study, old, new)
    with pytest.raises(cf.Error, match=cause):
        run(study)
    assert contents(study) == before
    assert set(run(study, replace=True).values()) == {"replaced"}


def test_a_changed_model_and_foreign_or_damaged_files_are_noticed(study):
    study.write_text(STUDY + '[fits.own]\nmodel = "gonogo.noise"\nfix = {lapse = 0.1}', "utf-8")
    run(study)
    out = study.parent / "out"
    edit(study, "0.1", "0.2")
    (out / "gonogo.rw.nc").write_text("notes")
    cf.save(xr.Dataset(), out / "comparison.nc")
    with pytest.raises(cf.Error, match=r"(?s)rw.nc: it is damaged.*own.nc: its model.*not made by"):
        run(study)
    assert run(study, replace=True)["gonogo.noise"] == "kept"


def test_two_runs_into_one_folder_share_the_work(study):
    with ThreadPoolExecutor(2) as pool:
        actions = sorted(set(each.values()).pop() for each in pool.map(run, [study, study]))
    assert actions == ["kept", "made"]


def test_worker_processes_give_the_same_stores(study):
    run(study)
    expected = cf.load(study.parent / "out" / "comparison.nc")
    shutil.rmtree(study.parent / "out")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        run(study, executor=pool)
    xr.testing.assert_identical(cf.load(study.parent / "out" / "comparison.nc"), expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("models", "modles", "Did you mean 'models'"),
        ("gonogo.rw", "gonogo.wr", "Unknown model"),
        ("gonogo.rw", "gonogo.noise", "twice"),
        ("[data]", 'plugins = ["code.py"]\n[data]', "Unknown key 'plugins'"),
        ("[data]", '[fits."../up"]\nmodel = "gonogo.rw"\n[data]', "pattern"),
        ("[data]", '[fits.x]\nmodel = "gonogo.rw"\nfix = {laps = 0}\n[data]', "'laps'"),
        ("[data]", '[comparisons.x]\nfits = ["absent"]\n[data]', "Unknown fit 'absent'"),
        ("[data]", "[comparisons.x]\noptions = {metod = 1}\n[data]", "Did you mean 'method'"),
        ("[data]", "[options]\nspeed = 1\n[data]", "Unknown option 'speed'"),
        ("[data]", 'keep = "sex"\n[data]', "to keep 'sex'"),
        ("[data]", 'predictors = "~ sex"\n[data]', "sex"),
        ("[data]", "self = 1\n[data]", "Unknown key 'self'"),
        ('"gonogo"', "“gonogo”", "line 2"),
        ("data/", "data\\", "forward slashes"),
        ("trials.csv", "absent.csv", "absent.csv"),
        pytest.param("[data]", f"x = {'[' * 5000}\n[data]", "not valid TOML", id="deep"),
        pytest.param("[data]", f"#{' ' * 2**20}\n[data]", "limit", id="large"),
    ],
)
def test_a_mistake_is_named_before_any_fit(study, cli, old, new, cause):
    edit(study, old, new)
    done = cli("run", study, "--out", study.parent / "out")
    assert done.code == 2 and cause in done.err
    assert not list(study.parent.rglob("*.nc"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_files_saved_on_windows_read_the_same(study, encoding):
    expected = read_study(study).model_dump()
    text = STUDY.replace('"data/trials.csv"', "\xa0'data\\trials.csv'")
    study.write_text(text, encoding, newline="\r\n")
    assert read_study(study).model_dump() == expected


def test_a_folder_name_is_not_a_glob(study):
    folder = study.parent / "pilot [2]"
    shutil.copytree(study.parent / "data", folder / "data")
    moved = Path(shutil.copy(study, folder))
    edit(moved, "trials.csv", "*.csv")
    assert len(run(moved)) == 3


def test_the_example_studies_find_what_was_simulated(tmp_path):
    cf.run_study(cohortfit_datasets.path("groups.toml"), tmp_path, threads=1)
    assert cf.load(tmp_path / "effect.nc")["winner"] == "pavlovian_by_group"
    effect = cf.load(tmp_path / "pavlovian_by_group.nc")["group"].sel(parameter="pavlovian")
    assert 0 < effect["coefficient_lower"][1] < 0.4 < effect["coefficient_upper"][1]
    assert "probability_same" in cf.load(tmp_path / "frequencies.nc")
    assert {"age", "group"} <= set(pd.read_csv(tmp_path / "tables" / "estimates.csv"))
    assert read_study(cohortfit_datasets.path("models.toml")).comparisons
