import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import cohortfit as cf
from cohortfit.kernel.likelihood import Likelihood

HYBRID = {
    "learning_rate": 0.6,
    "eligibility": 0.9,
    "model_based": 3,
    "model_free": 2,
    "stage2_weight": 4,
    "perseveration": 0.3,
}


@pytest.fixture(scope="module")
def cohort():
    return cf.simulate("twostep.hybrid", HYBRID, subjects=3, trials=80, common_probability=0.8)


def hybrid(
    rows, learning_rate, stage2_weight, perseveration,
    model_based=0, model_free=0, eligibility=0, stage2_learning_rate=None,
):  # fmt: skip
    q1, q2, last = np.zeros(2), np.zeros((2, 2)), np.zeros(2)
    for row in rows:
        a, s, b = row.choice1 - 1, row.state2 - 1, row.choice2 - 1
        planned = np.array([[0.8, 0.2], [0.2, 0.8]]) @ q2.max(axis=1)
        yield softmax(model_free * q1 + model_based * planned + perseveration * last)[a]
        yield softmax(stage2_weight * q2[s])[b]
        q1[a] += learning_rate * (q2[s, b] - q1[a] + eligibility * (row.reward - q2[s, b]))
        q2[s, b] += (stage2_learning_rate or learning_rate) * (row.reward - q2[s, b])
        last = np.eye(2)[a]


def daw(rows, stage1_weight, model_based_share, perseveration, **rest):
    weights = {
        "model_based": model_based_share,
        "model_free": 1 - model_based_share,
        "perseveration": perseveration,
    }
    return hybrid(rows, **rest, **{name: stage1_weight * each for name, each in weights.items()})


@pytest.mark.parametrize("name", ["model_free", "model_based", "hybrid", "daw"])
def test_model_matches_its_rewrite(cohort, agrees, name):
    agrees(cohort, f"twostep.{name}", daw if name == "daw" else hybrid)


def par7(rows, a1, beta1, a2, beta2, pi, w, trace):
    """hBayesDM's equations: the trace takes the second error after that stage's update."""
    q1, q2, side = np.zeros(2), np.zeros((2, 2)), 0
    for row in rows:
        a, s, b = row.choice1 - 1, row.state2 - 1, row.choice2 - 1
        mixed = w * np.array([[0.8, 0.2], [0.2, 0.8]]) @ q2.max(axis=1) + (1 - w) * q1
        yield softmax([0, beta1 * (mixed[1] - mixed[0]) + pi * side])[a]
        yield softmax(beta2 * q2[s])[b]
        q1[a] += a1 * (q2[s, b] - q1[a])
        q2[s, b] += a2 * (row.reward - q2[s, b])
        q1[a] += trace * a1 * (row.reward - q2[s, b])
        side = 2 * a - 1


def test_daw_is_hbayesdms_par7_after_the_stated_conversion(cohort):
    frame = cf.to_frame(cohort).groupby("subject")
    for theirs in np.random.default_rng(0).random((5, 7)) * [1, 8, 1, 8, 5, 1, 1]:
        a1, beta1, a2, beta2, pi, w, trace = theirs
        ours = {"learning_rate": a1, "stage2_learning_rate": a2, "model_based_share": w}
        ours |= {"stage1_weight": beta1, "stage2_weight": beta2}
        ours |= {"perseveration": pi / beta1, "eligibility": trace * (1 - a2)}
        expected = [np.log([*par7(rows.itertuples(), *theirs)]).sum() for _, rows in frame]
        np.testing.assert_allclose(cf.log_likelihood(cohort, "twostep.daw", ours), expected)


def test_hybrid_reproduces_the_authors_likelihoods(shared):
    frame = pd.read_csv(shared / "data" / "twostep_nussenbaum2020.csv")
    fits = pd.read_csv(
        shared / "reference" / "twostep_nussenbaum2020_fits.csv", index_col="subject"
    )
    frame = frame[(frame["trial"] >= 10) & frame["subject"].isin(fits.index)].dropna()
    values = {name: fits[name].to_xarray() for name in HYBRID}
    found = cf.log_likelihood(cf.read(frame, task="twostep"), "twostep.hybrid", values)
    assert len(found) == 149
    np.testing.assert_allclose(found, fits["log_likelihood"], atol=1e-3, rtol=0)


def score(frame):
    return cf.log_likelihood(cf.read(frame, task="twostep"), "twostep.hybrid", HYBRID).values


@pytest.mark.parametrize(
    "blank", [["choice2", "reward"], ["choice1"], ["choice1", "state2", "reward"], ["state2"]]
)
def test_a_partial_trial_counts_as_absent(cohort, blank):
    frame = cf.to_frame(cohort)
    partial = frame["trial"] % 7 == 0
    found = score(frame.assign(**{name: frame[name].mask(partial) for name in blank}))
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found, score(frame[~partial]))


def test_a_trial_without_its_reward_is_scored_but_teaches_nothing(cohort):
    frame = cf.to_frame(cohort).query("trial <= 10")
    frame = frame.assign(reward=frame["reward"].where(frame["trial"] == 10))
    np.testing.assert_allclose(score(frame), 20 * np.log(0.5))


def test_states_numbered_the_other_way_are_refused(cohort):
    frame = cf.to_frame(cohort).drop(columns="common_probability")
    frame["state2"] = 3 - frame["state2"]
    with pytest.raises(cf.Error, match="Swap that subject's state numbers"):
        cf.read(frame, task="twostep")
    swapped = score(frame.assign(common_probability=0.2))
    np.testing.assert_allclose(swapped, score(cf.to_frame(cohort)))


def test_the_world_follows_its_settings():
    frame = cf.to_frame(cf.simulate("twostep.hybrid", HYBRID, subjects=200))
    assert (frame["choice1"] == frame["state2"]).mean() == pytest.approx(0.7, abs=0.01)
    for (state, choice), own in frame.groupby(["state2", "choice2"]):
        line = np.polyfit(own[f"chance_{state}{choice}"], own["reward"], 1)
        np.testing.assert_allclose(line, [1, 0], atol=0.12)


def test_only_planners_stay_by_reward_and_transition_together(summary):
    def effects(**weights):
        cohort = cf.simulate("twostep.hybrid", HYBRID | weights, subjects=200)
        stay = summary(cohort, "stay_probability").unstack()
        return stay[1] - stay[0]

    cached, planned = effects(model_based=0, model_free=5), effects(model_based=8, model_free=0)
    assert cached["rare"] == pytest.approx(cached["common"], abs=0.06) and cached["rare"] > 0.2
    assert planned["common"] > 0.1 and planned["rare"] < -0.1


def test_a_replay_keeps_missed_trials_and_states_its_assumption(cohort):
    frame = cf.to_frame(cohort)[["subject", "trial", "choice1", "state2", "choice2", "reward"]]
    frame = frame.assign(choice2=frame["choice2"].mask(frame["trial"] == 3))
    replayed = cf.simulate("twostep.hybrid", HYBRID, like=cf.read(frame, task="twostep"))
    assert "Gaussian walks" in replayed.attrs["assumption"]
    np.testing.assert_array_equal(replayed["choice1"].isnull(), frame["trial"] == 3)


def test_a_trace_holds_both_stages_and_their_errors(cohort):
    likelihood = Likelihood(cohort, "twostep.hybrid", threads=1)
    traced = likelihood.trace(np.tile([HYBRID[name] for name in likelihood.parameters], (3, 1)))
    rows = cf.to_frame(cohort).query("subject == 's001'")
    scores = np.column_stack([traced[f"choice{stage}.log_likelihood"] for stage in (1, 2)])
    np.testing.assert_allclose(np.exp(scores[:80].ravel()), [*hybrid(rows.itertuples(), **HYBRID)])
    expected = traced["q2"][rows.index, rows["state2"] - 1, rows["choice2"] - 1]
    np.testing.assert_allclose(traced["stage2_error"][:80], rows["reward"] - expected)


def test_hbayesdm_files_read_with_no_map(cohort):
    frame = cf.to_frame(cohort)
    level2 = 2 * frame["state2"] + frame["choice2"] - 2
    theirs = {
        "subjID": frame["subject"],
        "level1_choice": frame["choice1"],
        "level2_choice": level2,
    }
    read = cf.read(pd.DataFrame(theirs).assign(reward=frame["reward"]), task="twostep")
    for name in ("choice1", "state2", "choice2"):
        np.testing.assert_array_equal(read[name], cohort[name])
