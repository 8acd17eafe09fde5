import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortfit as cf
from cohortfit.analyses.groups.factorial import contrasts
from cohortfit.authoring import Model, Number, Stage, Task, real

CELLS = pd.MultiIndex.from_product([["off", "on"], [1, 2]], names=["drug", "time"])
TASK = Task(name="levels", stages=(Stage(response={"y": Number()}),))


def level(p, state, trial):
    return p.level


MODEL = Model(
    name="levels.mean", task=TASK, parameters={"level": real()}, value=level, link="gaussian"
)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    own = rng.normal([0, 0.1, 0.5, 1.4], 0.5, (40, 4)) + rng.normal(0, 0.7, (40, 1))
    rows = pd.concat([CELLS.to_frame(index=False)] * 40 * 20, ignore_index=True)
    rows["subject"] = np.repeat(range(40), 80)
    return rows.assign(y=own[rows["subject"], rows.index % 4] + rng.normal(0, 0.5, len(rows)))


@pytest.fixture(scope="module")
def result(frame):
    return cf.compare_sessions(
        cf.read(frame, task=TASK), MODEL, by="drug, time", parameters="level"
    )


def test_effects_are_those_of_a_repeated_measures_anova(frame, result):
    means = frame.groupby(["subject", "drug", "time"])["y"].mean().to_numpy().reshape(40, 4)
    weights = {
        "drug (on - off)": [-0.5, -0.5, 0.5, 0.5],
        "time (2 - 1)": [-0.5, 0.5, -0.5, 0.5],
        "drug (on - off) × time (2 - 1)": [1, -1, -1, 1],
    }
    assert list(result["contrast"].values) == list(weights)
    for name, each in weights.items():
        own = result.sel(contrast=name, term="Intercept", parameter="level")
        assert own["effect"].item() == pytest.approx((means @ each).mean(), abs=0.01)
        assert own["effect_se"].item() == pytest.approx(stats.sem(means @ each), rel=0.06)
        assert own["effect_df"].item() == 39


def test_the_summary_leads_with_the_effects(result, capsys):
    cf.show(result)
    assert "level has an interaction of drug (on - off) × time" in capsys.readouterr().out


def test_two_columns_split_as_their_join_does_and_both_are_archived(frame):
    cohort = cf.read(frame, task=TASK, derive={"cell": "join(drug, time)"})
    crossed, joined = (
        cf.fit(cohort, MODEL.variant(split={"level": by}), engine="map")
        for by in (["drug", "time"], "cell")
    )
    assert crossed["subjects"]["estimate"].equals(joined["subjects"]["estimate"])
    assert "level[on/2]" in crossed["subjects"]["parameter"]
    assert {"drug", "time"} <= set(crossed["cohort"].data_vars)


def test_three_levels_are_each_set_against_the_first():
    found = contrasts({"dose": np.repeat([0, 5, 10], 2), "time": np.tile([1, 2], 3)})
    assert list(found["dose (10 - 0)"]) == [-0.5, -0.5, 0, 0, 0.5, 0.5]
    assert list(found["dose (5 - 0) × time (2 - 1)"]) == [1, -1, -1, 1, 0, 0]
    assert len(found) == 5


@pytest.mark.parametrize(
    ("change", "by", "message"),
    [
        (lambda f: f, "drug,tme", "Did you mean 'time'"),
        (lambda f: f[(f["drug"] == "off") | (f["time"] == 1)], "drug,time", "3 of the 4"),
        (lambda f: f.assign(arm=f["subject"] % 2), "arm,time", "'arm' does not vary within"),
    ],
)
def test_a_design_that_is_not_crossed_says_why(frame, change, by, message):
    with pytest.raises(cf.Error, match=message) as caught:
        cf.compare_sessions(cf.read(change(frame), task=TASK), MODEL, by=by, parameters="level")
    assert "row_size" not in str(caught.value)


def test_the_retest_plot_shows_each_sessions_own_estimates(frame):
    result = cf.reliability(cf.read(frame, task=TASK), MODEL, by="time", parameters="level")
    means = frame.groupby(["subject", "time"])["y"].mean().unstack().to_numpy()
    assert cf.plots.retest(result).axes[0].lines[0].get_xydata() == pytest.approx(means, abs=0.05)
