"""The analyses of groups and sessions on the real cohorts, as in docs/sessions.md.

Usage: python benchmarks/findings_groups.py [COHORT...]
"""

import sys

from common import plain_fit, real_cohort

import cohortfit as cf
from cohortfit.cli.output import print_result


def diagnosis(cohort):
    fit = cf.fit(cohort, "gonogo.full")
    for analysis in (cf.differing_parameters, cf.classify, cf.find_classes):
        print_result(analysis(fit))


def instruction(cohort):
    split = dict.fromkeys(["loss_aversion", "curvature", "inverse_temperature"], "condition")
    fit = plain_fit(cohort, cf.get("model", "risk.prospect").variant(split=split))
    print_result(cf.compare_sessions(fit, by="condition"))


def retest(cohort):
    model = cf.get("model", "gonogo.pavlovian")
    names = ["learning_rate", "sensitivity", "go_bias", "pavlovian", "lapse"]
    fit = plain_fit(cohort, model.variant(split=dict.fromkeys(names, "session")))
    for analysis in (cf.reliability, cf.compare_sessions):
        print_result(analysis(fit))


FINDINGS = {
    "gonogo_albrecht2016": diagnosis,
    "risk_sokolhessner2009": instruction,
    "gonogo_moutoussis2018": retest,
}

if __name__ == "__main__":
    for stem in sys.argv[1:] or FINDINGS:
        print(f"\n{stem}")
        FINDINGS[stem](real_cohort(stem))
