"""Exclusions, unscored trials, and the record of both."""

import hashlib
import itertools
import json

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import cohortfit as cf


def random_trials(seed):
    rng, parts = np.random.default_rng(seed), []
    for k in range(12):
        count = rng.integers(8, 40)
        own = {
            "choice": np.where(
                rng.random(count) < rng.random() / 2, np.nan, 1 + (rng.random(count) < rng.random())
            ),
            "rt": np.where(rng.random(count) < 0.1, 0, rng.uniform(0.05, 0.6, count).round(2)),
            "kind": rng.choice(["catch", "main"], count),
        }
        own |= {"subject": f"s{k:02}", "trial": range(count), "reward": 1, "age": 14 + k}
        parts.append(pd.DataFrame(own))
    return pd.concat(parts, ignore_index=True)


def by_hand(own):
    choices, times = own["choice"].dropna().tolist(), [t for t in own["rt"] if t > 0]
    catches = own.query("kind == 'catch'")["choice"].dropna()
    return {
        "missed": 1 - len(choices) / len(own),
        "fast": sum(t < 0.2 for t in times) / len(times),
        "same_response": max(map(choices.count, (1, 2))) / len(choices),
        "longest_run": max(len([*run]) for _, run in itertools.groupby(choices)),
        "accuracy": (catches == 1).mean(),
    }


ACCURACY = {"correct": "choice == 1", "accuracy_on": "kind == 'catch'"}
RULES = {
    "missed": "max_missed",
    "fast": "max_fast",
    "same_response": "max_same_response",
    "longest_run": "max_run",
    "accuracy": "min_accuracy",
}


@pytest.mark.parametrize("seed", range(4))
def test_each_rule_excludes_those_past_a_measure_counted_by_hand(seed):
    trials = random_trials(seed)
    expected = pd.DataFrame({name: by_hand(own) for name, own in trials.groupby("subject")}).T
    found, cohort = cf.validate(trials, "bandit", exclusions=ACCURACY), cf.read(trials, "bandit")
    for measure, rule in RULES.items():
        np.testing.assert_allclose(found[measure], expected[measure], atol=1e-12)
        bound = (
            round(expected[measure].median())
            if rule == "max_run"
            else expected[measure].median() + 1e-9
        )
        fails = expected[measure] < bound if rule == "min_accuracy" else expected[measure] > bound
        kept = cf.screen(cohort, **{rule: bound}, **ACCURACY)
        assert cf.flow(kept)["excluded"].iloc[-1] == expected.index[fails].tolist()
        xr.testing.assert_equal(kept, cf.read(trials[~trials["subject"].map(fails)], "bandit"))


@pytest.fixture(scope="module")
def cohort():
    return cf.read(random_trials(0), "bandit")


def test_nobody_is_excluded_by_default(cohort):
    assert cf.screen(cohort).identical(cohort)


def test_the_flow_counts_each_subject_once_and_adds_up(cohort):
    rules = {"subjects": {"S00": "withdrew", "s11": "fell asleep"}, "covariates": "age < 16"}
    kept = cf.screen(cohort, min_trials=12, unscored=["count() <= 2", "0 < rt < 0.1"], **rules)
    steps = cf.flow(cf.select(kept, kept["trial"].values > 0))
    assert steps["excluded"][1:4].tolist() == [["s00"], ["s11"], ["s01"]]
    assert steps["step"].iloc[-1] == "Chosen or changed in Python"
    assert steps["rows"].iloc[-2] == cohort.sizes["obs"] - steps["rows_removed"][:-1].sum()
    frame = cf.to_frame(kept)
    unscored = (frame["trial"] < 2) | frame["rt"].between(0, 0.1, inclusive="neither")
    assert (frame["scored"] == ~unscored).all() and steps["unscored"].iloc[-2] == unscored.sum()
    assert cf.read(frame, "bandit").drop_vars("scored").identical(kept.drop_vars("scored"))
    assert cf.read(frame, "bandit")["scored"].equals(kept["scored"])


def test_an_unscored_trial_teaches_the_model_and_adds_nothing_to_the_likelihood(cohort):
    kept, expected = cf.screen(cohort, unscored="rt < 0.2"), []
    for _, own in cf.to_frame(cohort).dropna(subset="choice").groupby("subject"):
        # Every reward is 1, so the weights of the arms follow from how often each was chosen.
        pulls = np.cumsum(np.eye(2)[own["choice"].astype(int) - 1], axis=0)
        chosen = np.diff(pulls, axis=0, prepend=0)
        weights = np.exp(3 * (1 - 0.7 ** (pulls - chosen)))
        terms = np.log((weights * chosen).sum(axis=1) / weights.sum(axis=1))
        expected.append(terms[own["rt"] >= 0.2].sum())
    found = cf.log_likelihood(kept, "bandit.rw", {"learning_rate": 0.3, "inverse_temperature": 3})
    np.testing.assert_allclose(found, expected)


def test_the_record_follows_a_cohort_into_one_of_several_tasks_and_not_into_a_simulation(cohort):
    gambles = pd.DataFrame({"subject": ["s00", "s05"], "gain": 1, "loss": -1, "gamble": 1})
    other = cf.screen(cf.read(gambles, "risk"), subjects="s00")
    steps = cf.flow(cf.combine_cohorts(cf.screen(cohort, covariates="age < 16"), other))
    assert steps["excluded"].tolist() == [[], ["s00", "s01"], [], ["s00"], []]
    assert steps["subjects_removed"].tolist() == [0, 2, 0, 1, 0]
    truth = {"learning_rate": 0.3, "inverse_temperature": 3}
    assert cf.flow(cf.simulate("bandit.rw", truth, like=cohort))["step"].tolist() == ["Simulated"]


def test_careless_probability_comes_from_a_fit_and_is_not_judged_anew(cohort):
    fit = cf.fit(cohort, "bandit.rw", engine="map")
    with pytest.raises(cf.Error, match="holds no `careless_probability`"):
        cf.screen(cohort, fit=fit, max_careless_probability=0.5)
    fit["subjects/careless_probability"] = xr.DataArray(np.linspace(1, 0, 12), dims="subject")
    kept = cf.screen(cohort, fit=fit, max_careless_probability=0.8, subjects="s00")
    assert cf.flow(kept)["excluded"].tolist() == [[], ["s00"], ["s01", "s02"]]
    result = cf.sensitivity(cohort, cf.fit(kept, "bandit.rw", engine="map"))
    assert result["subject_count"].values.tolist() == [9, 9, 11, 12]


def test_a_condition_that_takes_a_large_share_of_the_trials_gets_a_warning(cohort, caplog):
    cf.screen(cohort, unscored="rt < 0.1")
    assert not caplog.text
    cf.screen(cohort, unscored="rt < 0.3")
    assert f"rt < 0.3 holds on {np.mean(cohort['rt'].values < 0.3):.0%} of" in caplog.text


def test_times_in_milliseconds_give_the_same_verdicts(cohort):
    slow = cohort.assign(rt=cohort["rt"] * 1000)
    kept = cf.screen(slow, max_fast=0.25)
    assert kept["subject"].equals(cf.screen(cohort, max_fast=0.25)["subject"])
    assert "rt below 200" in cf.flow(kept)["step"].iloc[-1]
    with pytest.raises(cf.Error, match="own unit"):
        cf.screen(slow, max_fast=0.25, fast_below=0.15)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ({"max_mised": 0.1}, "Did you mean 'max_missed'"),
        ({"max_missed": 20}, "less than or equal to 1"),
        ({"subjects": ["s1x"]}, "Unknown subject 's1x'"),
        ({"covariates": "agee < 1"}, "Did you mean 'age'"),
        ({"covariates": "age"}, "must be true or false"),
        ({"covariates": "rt < 0.2"}, "varies between.*`unscored`"),
        ({"covariates": "age > 0"}, "No subject is left"),
        ({"min_accuracy": 0.5}, "Give `correct`"),
        ({"unscored": "rt < 200"}, "no scored trial"),
        ({"max_careless_probability": 0.5}, "needs `careless_model`"),
    ],
)
def test_a_bad_rule_names_its_cause(cohort, rules, message):
    with pytest.raises(cf.Error, match=message):
        cf.screen(cohort, **rules)


def test_a_lab_s_own_column_named_scored_changes_no_likelihood_unasked(caplog):
    trials = pd.DataFrame({"subject": "a", "choice": 1, "reward": 1, "scored": [True, False]})
    assert "scored" not in cf.read(trials, "bandit") and "scored_original" in caplog.text
    asked = cf.read(trials, "bandit", columns={"scored": "scored"})["scored"]
    assert asked.dtype == bool and asked.values.tolist() == [True, False]


def test_a_fit_s_store_records_its_files_and_no_path_or_unused_column(saved, tmp_path):
    trials = random_trials(1).assign(prolific_secret="x")
    paths = [
        saved(own.to_csv(index=False), f"{n}/data.csv") for n, own in trials.groupby("subject")
    ]
    people = saved("subject,bdi,home_address\ns00,3,here\n", "people.csv")
    options = {
        "subjects": people,
        "where": "kind=main",
        "pattern": f"{tmp_path.as_posix()}/{{who}}/*",
    }
    cohort = cf.screen(cf.read(paths, "bandit", **options), subjects="s03")
    cf.save(cf.fit(cohort, "bandit.rw", engine="map"), tmp_path / "fit.nc")
    record = cf.record_of(cf.load(tmp_path / "fit.nc"))
    assert record.files == {
        each.relative_to(tmp_path).as_posix(): hashlib.sha256(each.read_bytes()).hexdigest()
        for each in (*paths, people)
    }
    assert record.reading["where"] == {"kind": {"=": ["main"]}}
    assert [each.rows for each in record.steps[:2]] == [
        len(trials),
        (trials["kind"] == "main").sum(),
    ]
    for secret in (tmp_path.name, "prolific_secret", "home_address"):
        assert secret not in record.model_dump_json()
        assert secret.encode() not in (tmp_path / "fit.nc").read_bytes()


def test_the_command_line_reshapes_derives_and_screens(cli, cases, saved):
    path = saved(random_trials(0).drop(columns="reward").to_csv(index=False))
    flags = [
        "--derive",
        "reward=choice==1",
        "--screen",
        "covariates=age<16",
        "--screen",
        "subjects=s05,s06",
    ]
    done = cli("validate", path, "--task", "bandit", *flags)
    assert "would exclude 4 of 12" in done.out and "longest run" in done.out
    names = ["--names", "subject,trial,choice,reward"]
    assert cli("validate", cases / "no_header.csv", "--task", "bandit", *names).code == 0


@pytest.mark.parametrize("key", [" ", ",", ".", "="])
def test_the_command_line_takes_any_key_as_a_code(cli, cases, saved, key):
    text = (cases / "spacebar.json").read_text("utf-8").replace('": " "', f'": "{key}"')
    for codes in (f"go:{key}=1,=0", f"go:=0,{key}=1"):
        flags = ["--column", "go=response", "--code", codes, "--json"]
        done = cli("validate", saved(text, "a.json"), "--task", "gonogo", *flags)
        assert "0 (112), 1 (128)" in json.dumps(json.loads(done.out))
