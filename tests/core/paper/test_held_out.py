import arviz
import numpy as np
import pytest

import cohortfit as cf
from cohortfit.workflows.summaries import summarise

MODELS = ("gonogo.rw", "gonogo.bias fix:lapse=0 name:bias")


@pytest.fixture(scope="module")
def fits(cohort):
    few = cf.select(cohort.isel(subject=slice(8)), np.tile(np.arange(160) < 60, 8))
    return [cf.fit(few, model, engine="mcmc", draws=200, threads=1) for model in MODELS]


def by_arviz(fit, unit):
    values = cf.add_pointwise(fit)["log_likelihood/response"]
    if unit == "subjects":
        values = values.coarsen(obs=60).sum()
    data = arviz.InferenceData(
        log_likelihood=values.to_dataset(), posterior=fit["posterior"].to_dataset()
    )
    return arviz.loo(data, pointwise=True, reff=1.0)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("unit", ["trials", "subjects"])
def test_it_agrees_with_arviz(fits, unit):
    result, theirs = cf.compare(fits, evidence=f"psis-{unit}"), [by_arviz(f, unit) for f in fits]
    assert result["elpd"].values == pytest.approx([each.elpd_loo for each in theirs], abs=0.1)
    assert result["p_loo"].values == pytest.approx([each.p_loo for each in theirs], abs=0.1)
    gaps = (theirs[0].loo_i - theirs[1].loo_i).values
    assert result["elpd_difference_se"].max() == pytest.approx(
        np.sqrt(len(gaps) * gaps.var()), rel=0.02
    )
    assert result["log_evidence"].sum("subject").values == pytest.approx(result["elpd"].values)
    first, second = summarise(result)
    assert f"predicts a {unit[:-1]} that is left out best" in first.conclusions[0]
    assert bool(first.warnings) == bool(result["pareto_k_high"].any())
    assert not any("decisive" in line for line in second.conclusions)


def test_pointwise_values_sum_to_the_likelihood(fits):
    values = cf.add_pointwise(fits[0])["log_likelihood/response"].isel(chain=1, draw=7)
    points = fits[0]["subject_posterior/unconstrained"].isel(chain=1, draw=7, drop=True)
    natural = {
        "learning_rate": 1 / (1 + np.exp(-points[:, 0])),
        "sensitivity": np.exp(points[:, 1]),
    }
    whole = cf.log_likelihood(fits[0]["cohort"], MODELS[0], natural)
    assert values.dtype == np.float64
    assert values.values.reshape(8, 60).sum(axis=1) == pytest.approx(whole.values, abs=1e-3)


def test_other_fits_are_told_what_they_lack(cohort):
    fits = [cf.fit(cohort, model, engine="map") for model in MODELS]
    with pytest.raises(cf.Error, match="fit with a sampler"):
        cf.compare(fits, evidence="psis-trials")
