"""Whether every standard model of every real cohort gives one answer, whatever the seed.

Usage: python benchmarks/seeds.py [--seeds N] [--predictors] [--reorder] [COHORT[=MODEL,...] ...]
"""

import argparse
import time

import numpy as np
from common import standard_fits

import cohortfit as cf

PREDICTORS = ("group", "age")


def reordered(cohort, seed):
    """Under other ids, so that even the search, which no seed changes, takes other draws."""
    ids = np.random.default_rng(seed).permutation(cohort.sizes["subject"])
    return cohort.assign_coords(subject=np.array([f"s{n:04}" for n in ids], object))


def report(stem, cohort, model, given):
    named = [name for name in PREDICTORS if name in cohort and given.predictors]
    if given.predictors and not named:
        return
    settings, start = {"predictors": " ".join(named) or None, "threads": 1}, time.process_time()
    groups = [
        cf.fit(reordered(cohort, n) if given.reorder else cohort, model, seed=n, **settings)[
            "group"
        ]
        for n in range(given.seeds)
    ]
    ibic, error, effect, se = (
        np.array([group[name].values for group in groups])
        for name in ("ibic", "ibic_se", "coefficient", "coefficient_se")
    )
    sd, span = ibic.std(ddof=1), (np.ptp(effect, axis=0) / se.mean(axis=0))[1:].max(initial=0)
    holds = sd <= min(0.6, 1.5 * error.mean() + 0.05) and span <= 0.3
    print(
        f"{stem} {model}: iBIC {ibic.mean():.1f}, sd {sd:.2f}, ibic_se {error.mean():.2f}, "
        + f"effects span {span:.2f} se, " * bool(named)
        + f"{sum(int(group['converged']) for group in groups)} converged, "
        + f"{(time.process_time() - start) / given.seeds:.2f} s a fit{'' if holds else '  MISSES'}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*")
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--predictors", action="store_true", help="the cohort's group or age")
    parser.add_argument("--reorder", action="store_true", help="rename the subjects each time")
    arguments = parser.parse_args()
    for each in standard_fits(arguments.cohorts):
        report(*each, arguments)
