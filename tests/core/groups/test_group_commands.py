import json

import numpy as np
import pandas as pd
import pytest

import cohortfit as cf


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Simulated: two sessions, and a table of groups that the store does not hold."""
    folder, rates = tmp_path_factory.mktemp("groups"), np.linspace(0.1, 0.6, 12)
    truth = {"learning_rate": rates, "sensitivity": 3}
    visits = [cf.simulate("gonogo.rw", truth, trials=60, seed=seed) for seed in (1, 2)]
    trials = pd.concat(cf.to_frame(each).assign(session=k + 1) for k, each in enumerate(visits))
    trials.to_csv(folder / "trials.csv", index=False)
    groups = {"subject": visits[0]["subject"], "group": np.where(rates > 0.35, "fast", "slow")}
    pd.DataFrame(groups).to_csv(folder / "groups.csv", index=False)
    cf.save(cf.fit(cf.read(trials, "gonogo"), "gonogo.rw", threads=1), folder / "fit.nc")
    return folder


@pytest.mark.parametrize(
    ("command", "variable"),
    [
        ("differing-parameters --subjects groups.csv", "inclusion_probability"),
        ("classify --subjects groups.csv --permutations 4", "auc"),
        ("find-classes --max-classes 2", "membership"),
        ("compare-sessions --parameter learning_rate", "difference"),
        ("reliability", "correlation"),
    ],
)
def test_each_command_prints_saves_and_exports(cli, folder, monkeypatch, command, variable):
    monkeypatch.chdir(folder)
    run = cli(*command.split(), "fit.nc", "--threads", 1, "--out", "result.nc")
    assert run.code == 0
    assert cli("show", "result.nc").out == run.out
    assert variable in json.loads(cli("show", "result.nc", "--json").out)
    assert cf.export("result.nc", variable)


def test_a_covariate_that_was_not_archived(cli, folder):
    run = cli("classify", folder / "fit.nc")
    assert run.code == 2
    assert "Give a table of others as `subjects`" in run.err


def test_fit_by_hbi_is_joint(cli, folder, tmp_path):
    models = ["--model", "gonogo.rw", "--model", "gonogo.noise", "--engine", "hbi"]
    run = cli("fit", folder / "trials.csv", "--task", "gonogo", *models, "--out", tmp_path)
    assert "protected exceedance" in run.out
    weights = [cf.load(each)["subjects"]["responsibility"] for each in tmp_path.glob("gonogo*.nc")]
    assert sum(weights).values == pytest.approx(1, abs=1e-4)


STUDY = """
task = "gonogo"
models = ["gonogo.rw", "gonogo.noise"]
data = { files = "trials.csv", subjects = "groups.csv" }
joint_fits.joint = {}
differing_parameters.subsets = { fits = "gonogo.rw", variances = true }
classifications.held_out = { fits = "gonogo.rw", permutations = 4 }
classes.subtypes = { fits = "gonogo.rw", max_classes = 2 }
session_comparisons.change = { fits = "gonogo.rw", parameters = "learning_rate" }
reliability.retest = { fits = "gonogo.rw" }
exports.tables = {}
"""


def test_a_study_equals_the_calls_that_it_stands_for(folder, tmp_path):
    (folder / "study.toml").write_text(STUDY)
    cf.run_study(folder / "study.toml", tmp_path, threads=1)
    fit = tmp_path / "gonogo.rw.nc"
    cohort = cf.read(folder / "trials.csv", "gonogo")
    for name, direct in {
        "subsets": cf.differing_parameters(fit, variances=True),
        "held_out": cf.classify(fit, permutations=4),
        "subtypes": cf.find_classes(fit, max_classes=2),
        "change": cf.compare_sessions(fit, parameters=["learning_rate"]),
        "retest": cf.reliability(fit),
    }.items():
        assert cf.load(tmp_path / f"{name}.nc").equals(direct), name
    joint = cf.fit_jointly(cohort, ["gonogo.rw", "gonogo.noise"])
    assert cf.load(tmp_path / "joint.nc")["comparison"].equals(joint["comparison"])
    assert set(cf.run_study(folder / "study.toml", tmp_path)["action"].values) == {"kept"}


def test_a_study_must_say_which_fit(folder, tmp_path):
    (folder / "vague.toml").write_text(STUDY.replace('{ fits = "gonogo.rw" }', "{}"))
    with pytest.raises(cf.Error, match="reliability takes one fit"):
        cf.run_study(folder / "vague.toml", tmp_path)


def test_hbi_says_when_it_has_nothing_to_fit_jointly(folder, caplog):
    cf.fit(cf.read(folder / "trials.csv", "gonogo"), "gonogo.rw", engine="hbi", threads=1)
    assert "nothing is fitted jointly" in caplog.text
