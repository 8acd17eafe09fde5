import json

import netCDF4
import pytest
import xarray as xr

import cohortfit as cf


def test_a_real_fit_comes_back_and_verifies(example_fit, tmp_path, cli):
    path = cf.save(example_fit, tmp_path / "fit.nc")
    expected = example_fit.copy()
    expected["cohort"] = example_fit["cohort"].to_dataset().drop_vars("age", errors="ignore")
    xr.testing.assert_identical(cf.load(path), expected)
    assert cf.verify(path)["largest_difference"].item() < 1e-9
    assert "recomputed and agree: 1" in cli("verify", tmp_path).out


@pytest.mark.parametrize("name", ["subjects/log_likelihood", "subjects/estimate", "cohort/outcome"])
def test_numbers_that_do_not_follow_from_the_trials_fail(example_fit, tmp_path, name):
    altered = example_fit.copy(deep=True)
    altered[name].values[0] = 1 - altered[name].values[0].clip(0, 1)
    with pytest.raises(cf.Error, match="Subject 'sim01' has"):
        cf.verify(cf.save(altered, tmp_path / "fit.nc"))


def test_every_failing_store_is_named(example_fit, tmp_path, cli):
    _, cut, edited = (cf.save(example_fit, tmp_path / f"{name}.nc") for name in "abc")
    cut.write_bytes(cut.read_bytes()[:5000])
    with netCDF4.Dataset(edited, "a") as file:
        file.seed = 5
    run = cli("verify", tmp_path)
    assert run.code == 2
    assert all(text in run.err for text in ("2 of 3", "b.nc is damaged", "c.nc has lost"))


def test_without_the_plugin_the_checksum_is_still_checked(orphan, cli):
    run = cli("verify", orphan)
    assert run.code == 0 and "not recomputed" in run.out and "agree: 0" in run.out


def test_show_summarises_a_store(orphan, cli, tmp_path):
    cohort = cf.save(cf.load(orphan)["cohort"].to_dataset(), tmp_path / "cohort.nc")
    assert "10 subjects and 2,400 trials" in cli("show", cohort).out
    assert "lab.secret" in cli("show", orphan).out
    assert json.loads(cli("show", orphan, "--json").out)["engine"] == "em-laplace"
    assert "No such file" in cli("show", "absent.nc").err
