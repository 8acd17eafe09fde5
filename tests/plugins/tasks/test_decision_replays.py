"""Real cohorts have missed trials, and do not record the environment's settings."""

import numpy as np
import pytest

import cohortfit as cf
from cohortfit.kernel.blueprint import Blueprint


@pytest.mark.parametrize(
    "model",
    ["prt.belief", "igt.pvl_decay", "risk.prospect", "discounting.hyperbolic", "rlddm.linear"],
)
def test_missed_trials_stay_missed_and_count_in_no_summary(model):
    blueprint = Blueprint.of(model)
    task, typical = blueprint.task, {n: p.natural(p.prior.mean) for n, p in blueprint.free.items()}
    trials = cf.to_frame(cf.simulate(model, typical, subjects=3)).drop(columns=list(task.settings))
    missed, unseen = trials.index % 7 == 0, [*task.responses, *task.outcomes]
    trials = trials.assign(**{name: trials[name].mask(missed) for name in unseen if name in trials})
    replayed = cf.to_frame(cf.simulate(model, typical, like=cf.read(trials, task)))
    for name in task.responses:
        assert (replayed[name].isna() == missed).all()
    for summary in task.summaries:
        measured = summary.measure(replayed).dropna()
        assert len(measured) and np.isfinite(measured["value"]).all()
        assert not missed[measured.index].any()
