"""Inputs as another lab's scripts would build them. The cohort is simulated."""

import os

import numpy as np
import pytest
import xarray as xr

import cohortfit as cf
from cohortfit.workflows.summaries import summarise

MODELS = ("gonogo.rw", "gonogo.noise")
QUICK = {"engine": "em-laplace", "threads": 1}


@pytest.fixture(scope="module")
def frame():
    values = {"learning_rate": np.linspace(0.1, 0.6, 8), "sensitivity": 3}
    frame = cf.to_frame(cf.simulate("gonogo.rw", values, subjects=8, trials=80, seed=1))
    number = frame["subject"].factorize()[0]
    return frame.assign(**{"mg/kg": number / 2, "on/off": number % 2, "born": 1990 + number})


@pytest.fixture(scope="module")
def cohort(frame):
    return cf.read(frame, "gonogo")


def test_a_covariate_with_a_slash_predicts_and_is_archived(cohort, tmp_path):
    fit = cf.fit(cohort, "gonogo.rw", predictors="~ `mg/kg`", **QUICK)
    plain = cf.fit(cohort.rename({"mg/kg": "dose"}), "gonogo.rw", predictors="~ dose", **QUICK)
    np.testing.assert_allclose(fit["group"]["coefficient"], plain["group"]["coefficient"])
    again = cf.load(cf.save(fit, tmp_path / "fit.nc", keep=["on/off"]))
    assert {"mg/kg", "on/off", "born"} & set(cf.to_frame(again)) == {"mg/kg", "on/off"}
    cf.export(again, tmp_path / "estimates.csv", tables=["estimates"])
    assert "mg/kg" in (tmp_path / "estimates.csv").read_text().splitlines()[0].split(",")


def test_a_stand_in_takes_no_other_columns_place(cohort):
    both = cohort.assign(mg_per_kg=-cohort["mg/kg"])
    held = cf.to_frame(cf.fit(both, "gonogo.rw", **QUICK))
    assert (held["mg/kg"].max(), held["mg_per_kg"].min()) == (3.5, -3.5)


def test_groups_by_a_covariate_with_a_slash(cohort):
    fits = [cf.fit(cohort, model, **QUICK) for model in MODELS]
    named, listed = (cf.compare(fits, by=by) for by in ("on/off", [0, 1] * 4))
    assert named["probability_same"] == listed["probability_same"]


def test_a_tree_of_fits_archives_no_unused_covariate(cohort, tmp_path):
    tree = xr.DataTree(children={"first": cf.fit(cohort, "gonogo.rw", **QUICK)})
    assert "born" not in cf.load(cf.save(tree, tmp_path / "all.nc"))["first/cohort"]


@pytest.mark.parametrize("dropped", [[], ["condition"]])
def test_losses_coded_as_zero_are_refused(frame, dropped):
    flattened = frame.assign(outcome=frame["outcome"].clip(lower=0)).drop(columns=dropped)
    with pytest.raises(cf.Error, match="recode each loss as -1"):
        cf.read(flattened, "gonogo")


@pytest.mark.parametrize("selector", ["rfx", "ffx", "frequentist", "between-conditions"])
def test_numbered_evidence_keeps_its_numbers(selector, tmp_path):
    coords = {"subject": [30, 4, 10, 2], "model": [1, 2, 10], "condition": [1, 2]}
    evidence = xr.DataArray(np.random.default_rng(0).normal(size=(4, 3, 2)), coords)
    result = cf.load(cf.save(cf.compare(evidence, selector), tmp_path / "comparison.nc"))
    assert (result["log_evidence"] == evidence).sum() == evidence.size
    assert summarise(result)[0].conclusions
    assert cf.report(tmp_path).exists()


def test_families_may_be_numbered():
    result = cf.compare(np.zeros((4, 3)), families={1: [0, 1], 2: [2]})
    assert list(result["family"].values) == ["1", "2"]


def test_a_store_never_replaces_a_table(cohort, tmp_path):
    (table := tmp_path / "evidence.csv").write_text("a,b\n")
    with pytest.raises(cf.Error, match=r"End its name in \.nc"):
        cf.save(cohort, table)
    assert table.read_text() == "a,b\n"


def test_a_bad_folder_is_refused_before_any_fit(cohort, tmp_path, monkeypatch):
    monkeypatch.setattr("cohortfit.workflows.fit_models.run_engine", None)
    (tmp_path / "file").touch()
    with pytest.raises(cf.Error, match="is a file, not a folder"):
        cf.fit_models(cohort, out=tmp_path / "file" / "results")
    monkeypatch.setattr(os, "access", lambda *_: False)  # root may write anywhere
    with pytest.raises(cf.Error, match="is read-only"):
        cf.fit_models(cohort, out=tmp_path / "results")


def test_an_engine_option_cannot_clash_with_an_argument(frame, cli, tmp_path):
    frame.to_csv(trials := tmp_path / "trials.csv", index=False)
    run = cli("fit", trials, "--task", "gonogo", "--option", "out=x")
    assert run.code == 2
    assert "Unknown option 'out'" in run.err


def test_a_folder_copied_on_macos_compares(cohort, tmp_path):
    _, comparison = cf.fit_models(cohort, MODELS, out=tmp_path, **QUICK)
    (tmp_path / "._gonogo.rw.nc").write_bytes(b"\0\5\26\7")
    assert cf.compare(tmp_path)["winner"] == comparison["winner"]
