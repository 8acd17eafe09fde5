"""A study from raw files to a report, with exclusions and their sensitivity. Simulated data."""

import numpy as np
import pandas as pd
import pytest

import cohortfit as cf

STUDY = """
task = "bandit"
models = ["bandit.rw", "bandit.wsls"]
predictors = "~ group"

[data]
files = "log.csv"
where = { phase = "main" }
derive = { reward = "diff(total, 0)" }

[exclusions]
covariates = "age < 18"
max_missed = 0.5
unscored = "rt < 0.2"

[sensitivity.rules]
[reports.page]
checks = false
"""
MODELS = ["bandit.rw", "bandit.wsls"]
RULES = {"covariates": "age < 18", "max_missed": 0.5, "unscored": "rt < 0.2"}
READING = {"where": {"phase": "main"}, "derive": {"reward": "diff(total, 0)"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Twelve minors, all patients, are all that sets the groups apart."""
    folder, k = tmp_path_factory.mktemp("study"), np.arange(32)
    truth = {"learning_rate": 0.4, "inverse_temperature": np.where(k < 12, 0.5, 6)}
    trials = cf.to_frame(cf.simulate("bandit.rw", truth, subjects=32, trials=60, seed=1))
    k = trials.groupby("subject").ngroup()
    log = trials[["subject", "trial", "choice"]].assign(
        phase="main",
        total=trials.groupby("subject")["reward"].cumsum(),
        rt=np.where(trials["trial"] % 10 == 3, 0.1, 0.7),
        age=np.where(k < 12, 15, 30),
        group=np.where(k < 20, "patient", "control"),
    )
    pd.concat([log.head(5).assign(phase="practice"), log]).to_csv(folder / "log.csv", index=False)
    (folder / "study.toml").write_text(STUDY, "utf-8")
    cf.run_study(folder / "study.toml", folder / "out")
    return folder


def test_each_sample_gives_what_a_fit_of_it_alone_gives(folder):
    result = cf.load(folder / "out" / "rules.nc")
    assert result["subject_count"].values.tolist() == [20, 32, 20, 20, 32]
    assert result["trial_count"].values.tolist() == [20 * 54, 32 * 54, 20 * 54, 20 * 60, 32 * 60]
    cohort = cf.screen(cf.read(folder / "log.csv", "bandit", **READING), unscored="rt < 0.2")
    group = cf.fit(cohort, "bandit.rw", predictors="~ group")["group"]
    own = result.sel(sample="without the rule age < 18", fit="bandit.rw")
    own = own.sel(parameter=group["parameter"].values)
    np.testing.assert_allclose(
        own["estimate"].sel(term="group[T.patient]"), group["coefficient"][1]
    )
    np.testing.assert_allclose(own["estimate"].sel(term="mean"), group["mean"])
    assert own["score"] == pytest.approx(float(group["ibic"]))


def test_the_report_shows_the_flow_and_the_conclusion_that_rests_on_a_rule(folder):
    page = (folder / "out" / "page.html").read_text("utf-8")
    for words in (
        "From the files to the sample",
        "Rows with phase=main",
        "Subjects with age &lt; 18: s001, s002",
        "Of 32 subjects, these were excluded: subjects with age &lt; 18 (12)",
        "Trials with rt &lt; 0.2 (120) were learnt from but not scored",
        "on inverse_temperature is not clear with all rules",
        cf.record_of(cf.load(folder / "out" / "bandit.rw.nc")).files["log.csv"],
    ):
        assert words in page
    assert folder.name not in page


def test_the_command_takes_the_raw_files_and_the_fits(folder, cli):
    flags = [
        "--task",
        "bandit",
        "--where",
        "phase=main",
        "--fits",
        folder / "out" / "bandit.wsls.nc",
    ]
    done = cli("sensitivity", folder / "log.csv", *flags, "--derive", "reward=diff(total, 0)")
    assert done.code == 0 and "scored trials" in done.out
    wrong = cli("sensitivity", folder / "log.csv", *flags, "--derive", "reward=total > 9")
    assert wrong.code == 2 and "not the cohort" in wrong.err


def test_regressors_go_onto_the_raw_rows_of_a_screened_fit(folder):
    store = folder / "out" / "bandit.rw.nc"
    onto_rows, own = cf.regressors(store, folder / "log.csv", **READING), cf.regressors(store)
    columns = own.attrs["regressors"]
    kept = onto_rows.query("age > 18")
    np.testing.assert_array_equal(kept[columns], own[columns])
    assert len(onto_rows) == 32 * 60 + 5


def test_a_study_is_out_of_date_when_a_rule_changes_though_the_sample_does_not(folder):
    (folder / "other.toml").write_text(STUDY.replace("0.5", "0.4"), "utf-8")
    with pytest.raises(cf.Error, match="its data changed"):
        cf.run_study(folder / "other.toml", folder / "out")
