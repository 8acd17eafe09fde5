"""The findings in docs/predictors.md, from the real cohorts.

Usage: python benchmarks/findings_predictors.py [COHORT...]
"""

import sys

from common import plain_fit, real_cohort

from cohortfit.cli.output import print_result

DIAGNOSIS = "~ C(group, 'control')"
ANALYSES = {
    "twostep_nussenbaum2020": ("~ scale(age)", ["twostep.hybrid"]),
    "gonogo_albrecht2016": (DIAGNOSIS, ["gonogo.full"]),
    "igt_ahn2014": (DIAGNOSIS, ["igt.pvl_decay", "igt.pvl_delta"]),
}

if __name__ == "__main__":
    for stem in sys.argv[1:] or ANALYSES:
        cohort, (formula, models) = real_cohort(stem), ANALYSES[stem]
        for model in models:
            print_result(plain_fit(cohort, model, predictors=formula))
