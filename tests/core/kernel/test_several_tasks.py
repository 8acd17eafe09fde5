"""Several tasks in one fit: the likelihood is the sum of theirs, and later steps work."""

import numpy as np
import pytest

import cohortfit as cf
from cohortfit.registry import registry

RISK = {"loss_aversion": 1.5, "curvature": 0.9, "inverse_temperature": 0.3}
DELAY = {"discount_rate": 0.02, "inverse_temperature": 0.3}
BOTH = {"risk_loss_aversion": 1.5, "risk_curvature": 0.9, "discounting_discount_rate": 0.02}
BOTH["inverse_temperature"] = 0.3


@pytest.fixture(scope="module")
def parts():
    """The first subject lacks one task, and the last the other."""
    risk = cf.simulate("risk.prospect", RISK, subjects=8).isel(subject=slice(1, None))
    delay = cf.simulate("discounting.hyperbolic", DELAY, subjects=7)
    return risk.assign(age=("subject", np.arange(1, 8))), delay.assign(age=("subject", range(7)))


@pytest.fixture(scope="module")
def model():
    return cf.combine_models(
        "risk.prospect", "discounting.hyperbolic", shared="inverse_temperature"
    )


def added(risk, delay):
    return risk.to_series().add(delay.to_series(), fill_value=0).values


def test_the_likelihood_is_the_sum_over_the_tasks_that_a_subject_did(parts, model, scored):
    cohort = cf.combine_cohorts(*parts)
    np.testing.assert_array_equal(cohort["age"], np.arange(8))
    risk = cf.log_likelihood(parts[0], "risk.prospect", RISK)
    delay = cf.log_likelihood(parts[1], "discounting.hyperbolic", DELAY)
    np.testing.assert_allclose(scored(cohort, model, BOTH), added(risk, delay), rtol=1e-12)
    split = model.variant(split={"inverse_temperature": "task"}, fix={"risk_curvature": 0.9})
    values = {n: v for n, v in BOTH.items() if n != "risk_curvature"} | {
        "inverse_temperature[risk]": 2
    }
    risk = cf.log_likelihood(parts[0], "risk.prospect", RISK | {"inverse_temperature": 2})
    np.testing.assert_allclose(cf.log_likelihood(cohort, split, values), added(risk, delay))


def test_a_shared_parameter_can_follow_a_column_in_each_task(parts, model):
    parts = [each.assign(arousal=np.sin(each["trial"])) for each in parts]
    change, slope = (
        {"regress": {"inverse_temperature": "arousal"}},
        {"inverse_temperature_arousal": 1},
    )
    alone = (
        cf.log_likelihood(cohort, cf.get("model", name).variant(**change), values | slope)
        for cohort, name, values in zip(
            parts, ("risk.prospect", "discounting.hyperbolic"), (RISK, DELAY), strict=True
        )
    )
    found = cf.log_likelihood(cf.combine_cohorts(*parts), model.variant(**change), BOTH | slope)
    np.testing.assert_allclose(found, added(*alone))


def test_a_stored_fit_is_checked_in_a_later_session(parts, model, tmp_path, monkeypatch, cli):
    fit = cf.fit(cf.combine_cohorts(*parts), model, engine="map")
    store = cf.save(fit, tmp_path / "both.nc")
    monkeypatch.setattr(registry(), "fitted", {})
    assert cf.verify(store)["largest_difference"] < 1e-9
    assert fit["subjects/response_count"].equals(fit["cohort/row_size"].rename("response_count"))
    assert (fit["subjects/pseudo_r2"] > 0).all()
    table = cf.regressors(store)
    assert table["risk_gamble.chosen_probability"].notna().equals(table["task"] == "risk")
    assert cf.check_link(store)["p_value"].min() > 0.01
    replayed = cf.check_generative(store, replicates=20)
    assert {each.partition("_")[0] for each in replayed["summary"].values} == {
        "risk",
        "discounting",
    }
    assert replayed["coverage"] > 0.75
    held = cf.check_overfitting(store, hold_out=0.25)
    np.testing.assert_allclose(held["held_out_count"], fit["cohort/row_size"] / 4, atol=1)
    assert cli("show", store).code == 0 and cf.export(store, tmp_path / "tables")


def test_what_cannot_be_combined_is_named(parts, model):
    risk, delay = parts
    for attempt, message in [
        (lambda: cf.combine_cohorts(risk, risk), "different tasks"),
        (
            lambda: cf.combine_cohorts(risk, delay.assign(age=delay["age"] + 1)),
            "disagree about 'age'",
        ),
        (
            lambda: cf.combine_cohorts(risk, delay.assign_coords(subject=[*"abcdefg"])),
            "No subject is",
        ),
        (lambda: cf.combine_models(*model.parts, shared="curvature"), "inverse_temperature"),
        (lambda: cf.fit(risk, model), "read as 'risk'"),
    ]:
        with pytest.raises(cf.Error, match=message):
            attempt()
