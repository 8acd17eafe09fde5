import numpy as np
import pytest

import cohortfit as cf
from cohortfit.workflows.summaries import summarise

SLOPED = np.arange(60) < 42


@pytest.fixture(scope="module")
def mixed(line):
    """Simulated: 42 subjects with a slope and a low level, and 18 with neither."""
    rng = np.random.default_rng(0)
    truth = 0.2 * rng.standard_normal((60, 2)) + np.where(SLOPED[:, None], [0, 1.5], [2, 0])
    truth[~SLOPED, 1] = 0
    cohort, estimates = line.cohort(truth, rng, birthday=np.arange(60))
    models = [line.model, line.model.variant("flat", fix={"slope": 0})]
    return cohort, models, truth, estimates


@pytest.fixture(scope="module")
def joint(mixed):
    return cf.fit(mixed[0], mixed[1], engine="hbi", threads=1)


def test_frequencies_and_attributions(joint):
    comparison = joint["comparison"]
    assert comparison["frequency"].values == pytest.approx([43 / 62, 19 / 62], abs=0.01)
    assert comparison["protected_exceedance"].sel(model="line") > 0.9
    assert ((comparison["attribution"].sel(model="line") > 0.5) == SLOPED).all()


def test_each_prior_is_that_of_its_own_users(mixed, joint):
    own = mixed[3][~SLOPED, 0]
    group = joint["flat"]["group"]
    assert group["mean"].item() == pytest.approx(own.mean(), abs=0.01)
    assert group["coefficient_se"].item() == pytest.approx(own.std(ddof=1) / 18**0.5, rel=0.25)
    assert joint["line"]["group"]["mean"].values == pytest.approx(
        mixed[3][SLOPED].mean(0), abs=0.01
    )


def test_estimates_beat_a_separate_fits_whose_ibic_is_kept(mixed, joint):
    cohort, models, truth, _ = mixed
    separate = cf.fit(cohort, models[0], threads=1)
    errors = [
        (f["subjects"]["estimate"].values - truth)[SLOPED] ** 2 for f in (joint["line"], separate)
    ]
    assert errors[0].mean() < 0.7 * errors[1].mean()
    assert joint["line"]["group"]["ibic"] == separate["group"]["ibic"]


def test_where_a_predictor_is_centred_changes_no_effect(mixed):
    cohort = mixed[0].assign(level=("subject", mixed[2][:, 0].round(1)))
    shifted = cohort.assign(level=cohort["level"] + 100)
    first, second = (
        cf.fit_jointly(each, mixed[1], predictors="~ level", threads=1)["line"]["group"]
        for each in (cohort, shifted)
    )
    assert first["coefficient"][1, 0] > 0.5
    assert second["coefficient"][1].values == pytest.approx(
        first["coefficient"][1].values, abs=0.03
    )


def test_a_model_that_nobody_uses_says_so(mixed):
    cohort, models, *_ = mixed
    joint = cf.fit_jointly(cohort.isel(subject=SLOPED), models, threads=1)
    assert joint["flat"]["group"]["status"].item() == "uninformed"
    assert joint["comparison"]["frequency"].sel(model="line") > 0.95


def test_it_is_stored_whole_or_in_parts_without_spare_covariates(joint, tmp_path):
    loaded = cf.load(cf.save(joint, tmp_path / "joint.nc"))
    assert loaded.equals(joint)
    assert "birthday" not in loaded["flat"]["cohort"]
    assert [section.title for section in summarise(loaded)][-1] == "Model comparison"
    parts = [cf.save(loaded[name], tmp_path / f"{name}.nc") for name in ("line", "flat")]
    assert cf.compare(parts)["frequency"].equals(joint["comparison"]["frequency"])
    assert cf.export(tmp_path / "joint.nc", tmp_path / "tables")


def test_mistakes_are_named(mixed):
    cohort, models, *_ = mixed
    with pytest.raises(cf.Error, match="fits one model at a time"):
        cf.fit(cohort, models)
    with pytest.raises(cf.Error, match="at least two models"):
        cf.fit(cohort, models[:1], engine="hbi")
    with pytest.raises(cf.Error, match="share its file name"):
        cf.fit(cohort, models[:1] * 2, engine="hbi")
