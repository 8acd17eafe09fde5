"""The findings in docs/tasks/{igt,risk,discounting,rlddm}.md, from the real cohorts.

Usage: python benchmarks/findings_decision.py [COHORT...]
"""

import sys

import numpy as np
from common import plain_fit, real_cohort
from findings_learning import effects, standard_set
from scipy import stats

import cohortfit as cf


def estimates(cohort, model, **options):
    return plain_fit(cohort, model, **options)["subjects"]["estimate"].to_pandas()


def drug_users(cohort):
    predictors = {"loss_aversion": "~ C(group, Treatment('control'))"}
    for name in ("igt.pvl_delta", "igt.pvl_decay"):
        effects(plain_fit(cohort, name, predictors=predictors))


def regulation(cohort):
    """Both conditions have the same fixed prior, so an ordinary paired test holds."""
    model = cf.get("model", "risk.prospect")
    model = model.variant(split=dict.fromkeys(model.parameters, "condition"))
    found = estimates(cohort, model, engine="map")
    attend, regulate = found["loss_aversion[attend]"], found["loss_aversion[regulate]"]
    test = stats.ttest_rel(np.log(regulate), np.log(attend))
    print(
        f"Mean loss aversion {attend.mean():.2f} under attend and {regulate.mean():.2f} under "
        f"regulate; lower in {(regulate < attend).sum()} of {len(found)} "
        f"(paired t of logarithms {test.statistic:.1f}, p = {test.pvalue:.2g})"
    )


def retest(cohort):
    visits = (cf.select(cohort, cohort["session"].values == session) for session in (1, 2))
    first, second = (np.log(estimates(each, "discounting.hyperbolic")) for each in visits)
    print(f"Correlation of logarithms between sessions, in {first.index.isin(second.index).sum()}")
    print(first.corrwith(second).round(2).to_string())


def non_decision_times(cohort):
    fastest = cf.to_frame(cohort).groupby("subject")["rt"].min()
    found = estimates(cohort, "rlddm.saturating")
    found["below_fastest_response"] = fastest - found["non_decision_time"]
    print(found.describe().loc[["min", "50%", "max"]].round(3).T.to_string())


FINDINGS = {
    "igt_ahn2014": drug_users,
    "risk_sokolhessner2009": regulation,
    "discounting_ahn2020": retest,
    "rlddm_fontanesi2019": non_decision_times,
}

if __name__ == "__main__":
    for stem in sys.argv[1:] or FINDINGS:
        print(f"\n{stem}")
        standard_set(real_cohort(stem), plain_fit)
        FINDINGS[stem](real_cohort(stem))
