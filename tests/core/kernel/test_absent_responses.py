"""Each stage is scored by itself, and what is absent is scored as what it means."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, special, stats

import cohortfit as cf
from cohortfit.authoring import Code, Model, Number, Repeats, Stage, State, Task, real, unit
from cohortfit.kernel.fingerprints import fingerprints
from cohortfit.kernel.likelihood import Likelihood

NAN = math.nan
MOOD = Task(
    name="mood",
    inputs={"eeg": Number(required=False)},
    stages=(
        Stage(
            response={"bet": Code(codes=(0, 1))}, outcomes={"won": Number()}, fixed_outcomes=True
        ),
        Stage(response={"rating": Number()}),
    ),
)
VALUES = {"rate": 0.3, "noise_sd": 0.8}


def learn(p, state, trial):
    state.q += p.rate * (trial.won - state.q)


FEELING = Model(
    name="mood.q",
    task=MOOD,
    parameters={"rate": unit()},
    state={"q": State()},
    value=(lambda p, state, trial, bet: bet * state.q, lambda p, state, trial: state.q + trial.won),
    learn=learn,
    link=("softmax", "gaussian"),
)


@pytest.fixture(scope="module")
def columns():
    rng = np.random.default_rng(0)

    def some(values, share):
        return np.where(rng.random(300) < share, NAN, values)

    return {
        "bet": some(rng.integers(2, size=300), 0.1),
        "won": some(rng.normal(size=300), 0.1),
        "rating": some(rng.normal(size=300), 0.6),
        "eeg": some(rng.normal(size=300), 0.1),
    }


def by_hand(columns, counted=None, learns_from_misses=False):
    q, total, count = 0.0, 0.0, 0
    for t, (bet, won, rating, _) in enumerate(zip(*columns.values(), strict=True)):
        scores = [special.log_expit(q if bet else -q)] * bool(bet == bet)
        scores += [stats.norm.logpdf(rating, q + won, 0.8)] * bool(rating == rating and won == won)
        if counted is None or counted[t]:
            total, count = total + sum(scores), count + len(scores)
        if won == won and (bet == bet or learns_from_misses):
            q += 0.3 * (won - q)
    return total, count


def test_a_blank_rating_costs_neither_the_choice_nor_its_learning(columns, one_subject, scored):
    cohort, (total, count) = one_subject(MOOD, **columns), by_hand(columns)
    assert scored(cohort, FEELING, VALUES) == pytest.approx(total, rel=1e-12)
    assert Likelihood(cohort, FEELING).response_counts == count


def test_a_response_that_cannot_be_scored_is_named(columns, one_subject, caplog):
    cohort = one_subject(MOOD, **columns)
    fit = cf.fit(cohort, FEELING, engine="map")
    lost = (np.isnan(columns["won"]) & ~np.isnan(columns["rating"])).sum()
    assert f"{lost} responses in 'rating' are not scored" in caplog.text
    table = cf.regressors(fit)
    assert table["bet.log_likelihood"].isna().equals(table["bet"].isna())
    assert table["rating.value_1"].notna().sum() == table["rating"].notna().sum() - lost


def test_a_model_can_learn_from_a_missed_trial(columns, one_subject, scored):
    def watch(p, state, trial):
        if trial.has.won:
            learn(p, state, trial)

    cohort, watching = one_subject(MOOD, **columns), FEELING.model_copy(update={"missed": watch})
    expected = by_hand(columns, learns_from_misses=True)[0]
    assert scored(cohort, watching, VALUES) == pytest.approx(expected, rel=1e-12)
    assert fingerprints(Likelihood(cohort, watching)) == fingerprints(Likelihood(cohort, FEELING))


@pytest.mark.parametrize("name", ["rating", "eeg"])
def test_to_read_a_blank_is_an_error_at_that_line(columns, one_subject, name):
    reads = {
        "rating": lambda p, state, trial: trial.rating,
        "eeg": lambda p, state, trial: trial.eeg,
    }[name]
    with pytest.raises(cf.Error, match=rf"(?s)if trial.has.{name}.*line .*trial\.{name},"):
        cf.log_likelihood(
            one_subject(MOOD, **columns), FEELING.model_copy(update={"learn": reads}), VALUES
        )


def test_unscored_trials_teach_but_do_not_count(columns, one_subject, scored, tmp_path):
    plain, counted = one_subject(MOOD, **columns), np.arange(300) % 3 > 0
    cohort, (total, count) = plain.assign(scored=("obs", counted)), by_hand(columns, counted)
    assert scored(cohort, FEELING, VALUES) == pytest.approx(total, rel=1e-12)
    fit = cf.load(store := cf.save(cf.fit(cohort, FEELING, engine="map"), tmp_path / "fit.nc"))
    assert fit["subjects/response_count"] == count
    assert cf.verify(store)["largest_difference"] < 1e-9
    np.testing.assert_array_equal(cf.simulate(FEELING, VALUES, like=fit)["scored"], counted)
    whole, trivial, points, own = (
        fingerprints(Likelihood(each, FEELING))
        for each in (
            plain,
            *(plain.assign(scored=("obs", v)) for v in (counted | True, 1 * counted)),
            cohort,
        )
    )
    assert whole == trivial == points != own


def test_a_cohort_of_the_first_release_keeps_its_rule(columns, one_subject, scored):
    cohort = one_subject(MOOD, **columns)
    spec = {k: v for k, v in json.loads(cohort.attrs["task_spec"]).items() if k != "whole_trials"}
    whole = ~np.isnan(columns["bet"] + columns["won"] + columns["rating"])
    expected = by_hand({name: values[whole] for name, values in columns.items()})[0]
    old = cohort.assign_attrs(task_spec=json.dumps(spec))
    assert scored(old, FEELING, VALUES) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", ["twostep", "rlddm"])
def test_released_fits_of_partly_missed_trials_still_verify(name):
    """Release 0.1.0 made these from simulated trials, with cells blanked at random."""
    store = Path(__file__).parent / "released" / f"{name}.nc"
    verified, fit = cf.verify(store), cf.load(store)
    assert verified["not_recomputed"] == "" and verified["largest_difference"] < 1e-9
    again = Likelihood(cf.read(cf.to_frame(fit), name), fit.attrs["model"])
    assert list(fingerprints(again)) == list(fit["subjects/fingerprint"].values)


def timed(**rules):
    task = Task(
        name="timed",
        stages=(Stage(response={"go": Code(codes=(0, 1)), "rt": Number()}, **rules),),
        design=lambda rng, subjects, trials: {},
    )
    return Model(
        name="timed.ddm", task=task, parameters={"drift": real()}, value=drift, link="wiener"
    )


def drift(p, state, trial, go):
    return go * p.drift


DIFFUSION = {"drift": -1, "threshold": 1.5, "non_decision_time": 0.3, "starting_point": 0.6}


def test_a_choice_without_its_time_scores_the_chance_of_that_choice(one_subject):
    cohort = one_subject(timed().task, go=[0] * 10 + [1], rt=[NAN] * 10 + [0.8])
    down = 1 - math.expm1(2 * 0.9) / math.expm1(2 * 1.5)
    traced = Likelihood(cohort, timed()).trace(np.array([[*DIFFUSION.values()]]))
    np.testing.assert_allclose(traced["go.log_likelihood"][:10], math.log(down))
    with pytest.raises(cf.Error, match="no_go=0"):
        cf.simulate(timed(), DIFFUSION, like=cohort)
    with pytest.raises(cf.Error, match="10 choices whose 'rt' is blank: link 'lba' has no"):
        Likelihood(cohort, timed().variant(link="lba"))


@pytest.mark.parametrize("rules", [{"no_go": 0}, {"no_go": 0, "deadline": 0.7}, {"deadline": 0.7}])
def test_silence_is_simulated_as_often_as_it_is_scored(rules):
    model, silent = timed(**rules), rules.get("no_go", NAN)
    made = cf.to_frame(cf.simulate(model, DIFFUSION, subjects=40_000, trials=1))
    unheard = made["rt"].isna()
    assert made["rt"].max() <= rules.get("deadline", math.inf)
    np.testing.assert_array_equal(made["go"][unheard], silent)
    cohort = cf.read(made, model.task)
    chance = np.exp(cf.log_likelihood(cohort, model, DIFFUSION).values[unheard])
    np.testing.assert_allclose(chance, unheard.mean(), atol=0.008)
    again = cf.simulate(model, DIFFUSION, like=cohort, seed=1)["rt"].isnull().values
    assert again[unheard].mean() == pytest.approx(unheard.mean(), abs=0.012)


def test_a_trial_on_which_nothing_was_asked_is_learnt_from(scored):
    def design(rng, subjects, trials):
        return {"probe": np.arange(trials) % 3 == 0, "won": rng.normal(size=(subjects, trials))}

    stage = Stage(response={"rating": Number()}, outcomes={"won": Number()}, asked="probe")
    task = Task(name="watch", stages=(stage,), settings={"probe": Number()}, design=design)
    changes = {"task": task, "value": lambda p, state, trial: state.q, "link": "gaussian"}
    model = FEELING.model_copy(update=changes)
    made = cf.simulate(model, VALUES | {"noise_sd": 0}, subjects=1, trials=30)
    expected = signal.lfilter([0, 0.3], [1, -0.7], made["won"])
    np.testing.assert_allclose(made["rating"], np.where(made["probe"], expected, NAN))
    assert scored(made.drop_vars("probe"), model, VALUES) == pytest.approx(
        10 * stats.norm.logpdf(0, 0, 0.8)
    )


def test_a_stage_can_depend_on_an_earlier_response(scored):
    stages = (
        Stage(response={"look": Code(codes=(0, 1))}),
        Stage(response={"rating": Number()}, asked="look"),
    )
    model = Model(
        name="peek.m",
        task=Task(name="peek", stages=stages, design=lambda rng, subjects, trials: {}),
        parameters={"bias": real()},
        value=(lambda p, state, trial, look: look * p.bias, lambda p, state, trial: 0.0),
        link=("softmax", "gaussian"),
    )
    shy = cf.simulate(model, {"bias": -2, "noise_sd": 1}, subjects=1, trials=2000)
    keen = cf.simulate(model, {"bias": 2, "noise_sd": 1}, like=shy)
    for cohort, share in ((shy, special.expit(-2)), (keen, special.expit(2))):
        np.testing.assert_array_equal(cohort["rating"].notnull(), cohort["look"] == 1)
        assert cohort["look"].mean() == pytest.approx(share, abs=0.025)


def balloon(**repeats):
    outcomes = {"burst": Code(codes=(0, 1))} if "ended" in repeats else {}
    task = Task(
        name="balloon",
        stages=(
            Stage(
                response={"pumps": Number(lower=0)}, outcomes=outcomes, repeats=Repeats(**repeats)
            ),
        ),
        settings={"size": Number()},
        design=lambda rng, subjects, trials: {"size": rng.integers(1, 9, (subjects, trials))},
    )
    return Model(name="balloon.aim", task=task, parameters={"aim": real()}, value=pump)


def pump(p, state, trial, go_on):
    return go_on * (p.aim - trial.pumps)


def test_repeats_score_each_decision_and_no_stop_after_a_burst(one_subject, scored):
    model, go_on = balloon(limit="size", ended="burst"), special.expit(3.0 - np.arange(9))
    cohort = one_subject(model.task, pumps=[0, 4, 4, NAN], burst=[0, 0, 1, NAN])
    expected = (1 - go_on[0]) * go_on[:4].prod() ** 2 * (1 - go_on[4])
    assert scored(cohort, model, {"aim": 3}) == pytest.approx(math.log(expected))
    with pytest.raises(cf.Error, match="needs the setting 'size'"):
        cf.simulate(model, {"aim": 3}, like=cohort)
    made = cf.simulate(model, {"aim": 3}, subjects=1, trials=20_000)
    np.testing.assert_array_equal(made["burst"], made["pumps"] == made["size"])
    assert made["burst"].mean() == pytest.approx(np.cumprod(go_on)[:8].mean(), abs=0.012)
    quantiles = Likelihood(made, model).trace(np.array([[3.0]]), draws=1)["pumps.quantile"]
    assert stats.kstest(quantiles, "uniform").pvalue > 0.01


def test_repeats_end_at_a_known_limit_or_must_stop(one_subject, scored):
    cohort = one_subject(balloon(limit=2).task, pumps=[2])
    assert scored(cohort, balloon(limit=2), {"aim": 1}) == pytest.approx(
        math.log(special.expit(1) / 2)
    )
    with pytest.raises(cf.Error, match="has not stopped after"):
        cf.simulate(balloon(), {"aim": 1e9}, subjects=1, trials=1)


@pytest.mark.parametrize(
    ("model", "columns", "message"),
    [
        (balloon(limit=5), {"pumps": [1.5]}, "must be a whole number"),
        (balloon(limit=5), {"pumps": [6]}, "is beyond its limit"),
        (timed(deadline=1), {"go": [1], "rt": [1.2]}, "is beyond its limit"),
        (timed(deadline=1), {"go": [1, NAN], "rt": [0.5, 0.5]}, "has a time"),
    ],
)
def test_trials_that_the_task_cannot_produce_are_refused(model, columns, message, one_subject):
    with pytest.raises(cf.Error, match=message):
        one_subject(model.task, **columns)
