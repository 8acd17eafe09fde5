"""What predictors add to the time of a fit, on real cohorts.

Usage: python benchmarks/predictor_cost.py
"""

from functools import partial

from common import real_cohort, side_by_side

import cohortfit as cf

CASES = [
    ("gonogo_albrecht2016", "gonogo.full", "~ group"),
    ("igt_ahn2014", "igt.pvl_delta", "~ group"),
    ("twostep_nussenbaum2020", "twostep.hybrid", "~ age"),
]


def fits(cohort, model, predictors=None):
    """Several seeds, since the number of rounds that a fit takes depends on its draws."""
    return [cf.fit(cohort, model, predictors=predictors, seed=seed) for seed in range(3)]


if __name__ == "__main__":
    for stem, model, formula in CASES:
        work = partial(fits, real_cohort(stem), model)
        best = side_by_side(2, without=work, within=partial(work, formula))
        print(
            f"{model} {formula} on {stem}: {best['within'] / 3:.2f} s against "
            f"{best['without'] / 3:.2f} s, a ratio of {best['within'] / best['without']:.2f}"
        )
