import numpy as np
import pytest
from scipy import stats

import cohortfit as cf


def test_means_and_intervals_are_those_of_the_subjects(cohort):
    result, trials = cf.describe(cohort, by="group"), cf.to_frame(cohort)
    trials["seen"] = trials.groupby(["subject", "stimulus"]).cumcount() + 1
    own = trials.query("stimulus == 1 and seen == 3 and group == 'patient'")["go"]
    curve = result["series"].values.tolist().index("go_to_win")
    (point,) = np.flatnonzero((result["curve_of"] == curve) & (result["x"] == 3))
    found = result.sel(group="group patient").isel(point=point)
    assert found["mean"] == pytest.approx(own.mean()) and found["count"] == 20
    limits = stats.ttest_1samp(own, 0).confidence_interval()
    assert [found["lower"], found["upper"]] == pytest.approx(list(limits))
    overall = trials.query("stimulus == 1").groupby("subject")["go"].mean()
    assert result["curve_value"].values[:, curve] == pytest.approx(overall.to_numpy())


@pytest.mark.parametrize("task", [entry["name"] for entry in cf.catalogue("task")])
def test_every_task_is_described_and_drawn(task, capsys):
    from cohortfit.kernel.blueprint import Blueprint

    model = cf.get("task", task).standard_models[0]
    typical = {n: p.natural(p.prior.mean) for n, p in Blueprint.of(model).free.items()}
    result = cf.describe(cf.simulate(model, typical, subjects=4))
    assert np.isfinite(result["curve_mean"]).all() and result["count"].max() == 4
    assert len(cf.plots.behaviour(result).axes) == result.sizes["curve"]
    cf.show(result)
    assert "97.5%" in capsys.readouterr().out


def test_groups_must_be_few_and_known(cohort):
    for by, message in (("age", "at most 12 groups"), ("grup", "Did you mean 'group'")):
        with pytest.raises(cf.Error, match=message):
            cf.describe(cohort, by=by)


def test_several_tasks_are_described_and_their_equations_reported(tmp_path):
    risk = cf.simulate("risk.expected_value", {"inverse_temperature": 1}, subjects=4, trials=20)
    truth = {"discount_rate": 0.02, "inverse_temperature": 0.05}
    delay = cf.simulate("discounting.hyperbolic", truth, subjects=4, trials=20)
    cohort = cf.combine_cohorts(risk, delay)
    both = cf.describe(cohort)
    own = both["curve_value"].values[:, both["summary"] == "risk_acceptance"]
    assert own == pytest.approx(cf.describe(risk)["curve_value"].values)
    model = cf.combine_models("risk.expected_value", "discounting.hyperbolic")
    store = cf.save(cf.fit(cohort, model, engine="map"), tmp_path / "both.nc")
    page = cf.report(store, checks=False).read_text("utf-8")
    assert "D(d) = 1 / (1 + discount_rate × d)" in page and "curvature is fixed at 1" in page


def test_an_interval_from_two_subjects_does_not_flatten_the_curves(cohort):
    result = cf.describe(cohort.isel(subject=slice(2)))
    assert result["upper"].max() > 5
    low, high = cf.plots.behaviour(result).axes[0].get_ylim()
    assert -0.1 < low <= 0 and 1 <= high < 1.1
