import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cohortfit as cf
from cohortfit.analyses.checks.link import binomial_quantile
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.workflows.summaries import summarise


def by_hand(rows, learning_rate, sensitivity):
    """`gonogo.rw`: each row's P(go) and prediction error."""
    q, found = np.zeros((5, 2)), {}
    for row in rows.dropna(subset="go").sort_values("trial").itertuples():
        own, go = q[row.stimulus], int(row.go)
        error = sensitivity * row.outcome - own[go]
        found[row.Index] = 1 / (1 + np.exp(own[0] - own[1])), error, own[go]
        own[go] += learning_rate * error
    return pd.DataFrame(found, ["go.probability_2", "prediction_error", "q.current"]).T


def expected(fit, frame):
    estimates = fit["subjects"]["estimate"].to_pandas()
    parts = [by_hand(rows, **estimates.loc[name]) for name, rows in frame.groupby("subject")]
    return pd.concat(parts).reindex(frame.index)


def test_regressors_follow_the_model_and_keep_onsets(wrong_and_right, biased):
    found, truth = cf.regressors(wrong_and_right[0]), expected(wrong_and_right[0], biased)
    pd.testing.assert_frame_equal(found[truth.columns], truth)
    assert found["onset"].tolist() == biased["onset"].tolist()
    assert found["prediction_error"].isna().equals(biased["go"].isna())


def test_regressors_align_with_shuffled_filtered_recoded_rows(
    wrong_and_right, biased, tmp_path, cli
):
    practice = biased[:5].assign(phase="practice").set_axis(range(-5, 0))
    rows = pd.concat([practice, biased.assign(phase="main")]).sample(frac=1, random_state=0)
    own = rows.assign(go=rows["go"] + 1).rename(columns={"go": "key"})
    reading = {"columns": {"go": "key"}, "codes": {"go": {2: 1, 1: 0}}, "where": {"phase": "main"}}
    truth = expected(wrong_and_right[0], biased).reindex(rows.index)
    found = cf.regressors(wrong_and_right[0], own, **reading)
    pd.testing.assert_frame_equal(found[own.columns], own)
    pd.testing.assert_frame_equal(found[truth.columns], truth)

    own.to_csv(tmp_path / "own.csv", index=False)
    flags = "--task gonogo --column go=key --code go:2=1,1=0 --where phase=main".split()  # noqa: SIM905
    store, out = cf.save(wrong_and_right[0], tmp_path / "fit.nc"), tmp_path / "out.csv"
    assert cli("regressors", tmp_path / "own.csv", *flags, "--fit", store, "--out", out).code == 0
    written = pd.read_csv(out)
    np.testing.assert_allclose(written[truth.columns], truth)
    np.testing.assert_allclose(written["onset"], own["onset"])


def test_rows_that_were_not_fitted_are_refused(wrong_and_right, biased):
    with pytest.raises(cf.Error, match="subject 's001' are not the trials"):
        cf.regressors(wrong_and_right[0], biased[10:])


def test_a_failed_subject_is_left_out_by_name(wrong_and_right):
    fit = wrong_and_right[0].copy(deep=True)
    for name in ("estimate", "unconstrained"):
        fit["subjects"][name].values[0] = np.nan
    frame = cf.regressors(fit)
    assert frame.groupby("subject")["prediction_error"].count().gt(0).tolist() == [0] + [1] * 11
    for check in (cf.check_generative, cf.check_link, cf.check_overfitting):
        assert "failed: s001" in summarise(check(fit))[0].warnings[-1]


def test_the_link_check_counts_as_by_hand(wrong_and_right, biased):
    result = cf.check_link(wrong_and_right, bins=5)
    chance = expected(wrong_and_right[0], biased)["go.probability_2"]
    bins = pd.DataFrame({"predicted": chance, "observed": biased["go"]}).groupby(chance * 5 // 1)
    own = result.isel(model=0, response=0)[["predicted", "observed"]].to_dataframe().dropna()
    np.testing.assert_allclose(own[["predicted", "observed"]], bins.mean())
    assert result["p_value"][0] < 0.001 and result["p_value"][1] > 0.05
    assert "gonogo.rw are off" in summarise(result)[0].warnings[0]


@pytest.mark.parametrize("level", [0.025, 0.975])
def test_binomial_bands_are_those_of_scipy(level):
    rng = np.random.default_rng(0)
    count, chance = rng.integers(1, 5000, 200), rng.beta(0.5, 0.5, 200)
    assert (binomial_quantile(level, count, chance) == stats.binom.ppf(level, count, chance)).all()


def test_choices_and_times_are_calibrated_under_their_own_model():
    model = cf.get("model", cf.get("task", "rlddm").standard_models[0])
    free = Blueprint.of(model).free
    truth = {name: each.natural(each.prior.mean) for name, each in free.items()}
    fit = cf.fit(
        cf.simulate(model, truth, subjects=6, trials=160, seed=1), model, engine="pooled", threads=1
    )
    result = cf.check_link(fit)
    assert list(result["response"].values) == ["correct", "rt"]
    assert (result["p_value"] > 0.05).all() and (result["error"] < 0.05).all()
    frame = cf.regressors(fit)
    assert stats.kstest(frame["rt.quantile"], "uniform").pvalue > 0.01
    assert frame["rt.quantile"].corr(frame["rt"], "spearman") > 0.8


@pytest.mark.parametrize("hold_out", [0.25, "block"])
def test_held_out_trials_are_scored_under_a_fit_that_never_saw_them(biased, hold_out):
    frame = biased.dropna(subset="go")
    position = frame.groupby("subject").cumcount()
    early = position < (0.75 * frame.groupby("subject")["go"].transform("size")).round()
    frame = frame.assign(block=2 - early)
    fit, short = (
        cf.fit(cf.read(rows, "gonogo"), "gonogo.rw", engine="map", threads=1)
        for rows in (frame, frame[early])
    )
    result = cf.check_overfitting(fit, hold_out=hold_out, threads=1)
    for name, source in (("held_out", short), ("seen", fit)):
        chance = expected(source, frame)["go.probability_2"]
        scores = np.log(chance.where(frame["go"] == 1, 1 - chance))[~early]
        assert result[name].values[0] == pytest.approx(
            scores.groupby(frame["subject"]).sum().values
        )
    assert result["chance"].sum() == pytest.approx(-np.log(2) * (~early).sum())


def test_the_true_model_predicts_best(wrong_and_right, tmp_path, cli):
    for fit in wrong_and_right:
        cf.save(fit, tmp_path / f"{fit.attrs['model']}.nc")
    run = cli("check-overfitting", tmp_path, "--threads", 1)
    assert "gonogo.pavlovian predicts held-out responses best" in run.out
    assert "gonogo.rw misses" in cli("check-generative", tmp_path, "--replicates", 40).out
    assert "gonogo.rw are off" in cli("check-link", tmp_path).out
    for value, cause in (
        ("1.5", "hold_out: Input should be less than 1"),
        ("session", "Unknown trial column"),
    ):
        run = cli("check-overfitting", tmp_path, "--hold-out", value)
        assert run.code == 2 and cause in run.err
