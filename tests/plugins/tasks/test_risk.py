import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import cohortfit as cf

CAUTIOUS = {"loss_aversion": 2, "curvature": 0.8, "inverse_temperature": 1}


@pytest.fixture(scope="module")
def cohort():
    return cf.simulate("risk.prospect", CAUTIOUS, subjects=10)


def prospect(rows, inverse_temperature, loss_aversion=1, curvature=1):
    for row in rows:
        gain, loss, cert = (
            abs(x) ** curvature * (1 if x >= 0 else -loss_aversion)
            for x in (row.gain, row.loss, row.cert)
        )
        drive = inverse_temperature * ((gain + loss) / 2 - cert)
        yield expit(drive if row.gamble else -drive)


@pytest.mark.parametrize("name", ["expected_value", "no_curvature", "no_loss_aversion", "prospect"])
def test_models_match_a_rewrite(cohort, agrees, name):
    with_sure_losses = cohort.assign(cert=cohort["cert"] - cohort["trial"] % 2)
    agrees(with_sure_losses.isel(subject=[0, 1]), f"risk.{name}", prospect)


def test_gambles_are_even_and_refusals_pay_the_sure_amount(cohort):
    trials = cf.to_frame(cohort)
    taken, refused = trials.query("gamble == 1"), trials.query("gamble == 0")
    assert (refused["outcome"] == refused["cert"]).all()
    won, lost = taken["outcome"] == taken["gain"], taken["outcome"] == taken["loss"]
    assert (won ^ lost).all() and won.mean() == pytest.approx(0.5, abs=0.08)
    assert (trials["loss"] == 0).mean() == 20 / 140


def test_acceptance_rises_with_expected_value(cohort, summary):
    curve = summary(cohort, "acceptance")["with a loss"]
    assert len(curve) == 8 and curve.iloc[0] < 0.05 and curve.iloc[-1] > 0.5


def test_a_blank_sure_amount_is_refused(cohort):
    with pytest.raises(cf.Error, match="cert"):
        cf.read(cf.to_frame(cohort).replace({"cert": {0: np.nan}}), "risk")


def test_trials_restart_in_each_condition(shared):
    trials = cf.to_frame(cf.read(shared / "data" / "risk_sokolhessner2009.csv", "risk"))
    assert len(trials) == 8380 and set(trials["condition"]) == {"attend", "regulate"}


def test_bids_gambles_need_their_losses_signed_and_no_sure_amount(shared):
    files = sorted((shared / "data" / "raw").glob("sub-01_*_events.tsv"))
    with pytest.raises(cf.Error, match="Multiply the column by -1"):
        cf.read(files, "risk", missing=[-1])
    cohort = cf.read(files, "risk", missing=[-1], scale={"loss": -1})
    events = pd.concat(pd.read_csv(file, sep="\t") for file in files).query("respcat >= 0")
    events = events.assign(loss=-events["loss"], cert=0, gamble=events["respcat"])
    wanted = np.log(list(prospect(events.itertuples(), **CAUTIOUS))).sum()
    assert cf.log_likelihood(cohort, "risk.prospect", CAUTIOUS).item() == pytest.approx(wanted)
