"""Priors with predictors, under a coding whose centre and reference level follow the cohort."""

import numpy as np
import pandas as pd
import pytest

import cohortfit as cf
import cohortfit_datasets
from cohortfit.fitting import group_prior
from cohortfit.inference.design import Design

PREDICTORS = {"sensitivity": "~ group + age"}


def centred_design(cohort, parameters, predictors):
    columns = {"Intercept": np.ones(cohort.sizes["subject"])}
    if predictors:
        columns |= dict(pd.get_dummies(cohort["group"].values, drop_first=True, dtype=float))
        columns["age"] = (cohort["age"] - cohort["age"].mean()).values / 10
    active = [[term == "Intercept" or p in predictors for p in parameters] for term in columns]
    used = ("group", "age") if predictors else ()
    return Design(tuple(columns), np.column_stack([*columns.values()]), np.array(active), used)


@pytest.fixture
def halves(monkeypatch):
    for module in ("fitting.assembly", "fitting.population", "studies.norms"):
        monkeypatch.setattr(f"cohortfit.{module}.design_for", centred_design)
    cohort = cf.read(cohortfit_datasets.path("gonogo.csv"), "gonogo")
    return cohort.isel(subject=slice(15)), cohort.isel(subject=slice(15, None))


def fitted(cohort, predictors=PREDICTORS):
    return cf.fit(cohort, "gonogo.rw", engine="em-laplace", predictors=predictors, threads=1)


def test_new_subjects_get_the_prior_that_their_covariates_had_in_the_archive(halves):
    old, new = halves
    archived = fitted(old)
    intercept, patient, age = archived["group/coefficient"].sel(parameter="sensitivity").values
    expected = (
        intercept
        + patient * (new["group"] == "patient")
        + age * (new["age"] - old["age"].mean()) / 10
    )
    for rows in (slice(None), slice(1), slice(None, None, 2)):
        scored = cf.score_cohort(new.isel(subject=rows), archived, threads=1)
        assert group_prior(scored)[0][:, 1] == pytest.approx(expected.values[rows])
    with pytest.raises(cf.Error, match="covariate 'age'"):
        cf.score_cohort(new.drop_vars("age"), archived)
    with pytest.raises(cf.Error, match="that the archive lacks"):
        cf.score_cohort(new.assign(group=new["group"] + "s"), archived)


def test_an_effect_is_pooled_for_the_parameters_that_have_it(halves):
    fits = [fitted(half) for half in halves]
    pooled = cf.meta_analysis(fits, term="patient")
    effects = [
        fit["group/coefficient"].sel(term="patient", parameter="sensitivity") for fit in fits
    ]
    assert pooled["parameter"].values.tolist() == ["sensitivity"]
    assert min(effects) < pooled["estimate"].item() < max(effects)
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
