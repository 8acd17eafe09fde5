"""Priors with predictors, whose centres and levels come from the cohort that was fitted."""

from pathlib import Path

import pandas as pd
import pytest

import cohortfit as cf
import cohortfit_datasets
from cohortfit.authoring import Fit

PREDICTORS = {"sensitivity": "~ group + center(age)"}


@pytest.fixture
def halves():
    cohort = cf.read(cohortfit_datasets.path("gonogo.csv"), "gonogo")
    return cohort.isel(subject=slice(15)), cohort.isel(subject=slice(15, None))


def fitted(cohort, predictors=PREDICTORS):
    return cf.fit(cohort, "gonogo.rw", engine="em-laplace", predictors=predictors, threads=1)


def test_new_subjects_get_the_prior_that_their_covariates_had_in_the_archive(halves):
    old, new = halves
    archived = fitted(old)
    intercept, patient, age = archived["group/coefficient"].sel(parameter="sensitivity").values
    expected = (
        intercept + patient * (new["group"] == "patient") + age * (new["age"] - old["age"].mean())
    )
    for rows in (slice(None), slice(1), slice(None, None, 2)):
        scored = cf.score_cohort(new.isel(subject=rows), archived, threads=1)
        assert Fit.of(scored).group_prior()[0][:, 1] == pytest.approx(expected.values[rows])
    with pytest.raises(cf.Error, match="age"):
        cf.score_cohort(new.drop_vars("age"), archived)
    with pytest.raises(cf.Error, match=r"patients|controls"):
        cf.score_cohort(new.assign(group=new["group"] + "s"), archived)


def test_an_effect_is_pooled_for_the_parameters_that_have_it(halves):
    fits = [fitted(half) for half in halves]
    term = fits[0]["group/term"].values[1]
    pooled = cf.meta_analysis(fits, term=term)
    effects = [fit["group/coefficient"].sel(term=term, parameter="sensitivity") for fit in fits]
    assert pooled["parameter"].values.tolist() == ["sensitivity"]
    assert min(effects) < pooled["estimate"].item() < max(effects)
    assert "centres" in pooled.attrs["cautions"]
    mixed = cf.meta_analysis([fits[0], fitted(halves[1], None)])
    assert "different predictors for sensitivity" in mixed.attrs["cautions"]


def test_a_study_passes_on_its_predictors_and_watches_their_columns(halves, tmp_path):
    study, trials = tmp_path / "study.toml", cf.to_frame(halves[0])
    study.write_text(
        'task = "gonogo"\nengine = "em-laplace"\ndata.files = "trials.csv"\nmodels = "gonogo.rw"\n'
        '[fits.effect]\nmodel = "gonogo.rw"\npredictors.sensitivity = "~ group + age"'
    )
    for older, actions in enumerate([["made"] * 2, ["kept", "replaced"]]):
        trials.assign(age=trials["age"] + older).to_csv(tmp_path / "trials.csv", index=False)
        run = cf.run_study(study, tmp_path, replace=True, threads=1)
        assert run["action"].values.tolist() == actions
    assert cf.load(tmp_path / "effect.nc")["group"].sizes["term"] == 3
    assert cf.line_up(tmp_path, "effect").sizes["term"] == 3


def test_exported_estimates_carry_each_subjects_prior_mean(halves, tmp_path):
    store = cf.save(fitted(halves[0], {"sensitivity": "~ group"}), tmp_path / "fit.nc")
    estimates = pd.read_csv(*cf.export(store, tmp_path, tables="estimates"))
    means = estimates.query("parameter == 'sensitivity'").groupby("group")["prior_mean"].mean()
    coefficients = cf.load(store)["group/coefficient"].sel(parameter="sensitivity").values
    assert means.tolist() == pytest.approx(coefficients.cumsum())
    assert estimates["prior"].str.contains("patient").all()


def test_a_formula_in_a_study_or_a_store_runs_no_code(halves, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    formula, fit = "~ I(open('marker', 'w').write('x') * age)", fitted(halves[0])
    coding = fit["group/coefficient"].attrs
    coding["coding"] = coding["coding"].replace(PREDICTORS["sensitivity"], formula)
    with pytest.raises(cf.Error):
        cf.export(cf.save(fit, "fit.nc"), "tables")
    data = cohortfit_datasets.path("gonogo.csv")
    Path("s.toml").write_text(
        f"""task = "gonogo"\npredictors = "{formula}"\ndata.files = '{data}'"""
    )
    with pytest.raises(cf.Error):
        cf.run_study("s.toml")
    assert not Path("marker").exists()
