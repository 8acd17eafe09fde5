"""Whether default `mcmc` converges on each real cohort's standard models, and at what cost.

Usage: python benchmarks/mcmc_cohorts.py [COHORT[=MODEL,...] ...]
"""

import argparse
import time

import numpy as np
import pandas as pd
from common import SHARED, standard_fits

import cohortfit as cf


def distance_from_reference(fit):
    """The largest gap in a group mean or sd, in posterior sds."""
    reference = pd.read_csv(SHARED / "reference" / "gonogo_full_posterior.csv")
    ours = {"mean": fit["group"]["coefficient"][0], "sd": fit["group"]["sd"]}
    found = [ours[row.quantity].sel(parameter=row.parameter) for row in reference.itertuples()]
    return np.abs((np.array(found) - reference["posterior_mean"]) / reference["posterior_sd"]).max()


def timed(cohort, model, **settings):
    start = time.process_time()
    return cf.fit(cohort, model, threads=1, **settings), time.process_time() - start


def report(stem, cohort, model, **options):
    (_, em), (fit, mcmc) = timed(cohort, model), timed(cohort, model, engine="mcmc", **options)
    group, posterior = fit["group"], fit["posterior"]
    unmixed = fit["subjects"]["status"].str.contains("chains disagree").sum()
    print(
        f"{stem} {model}: {'converged' if group['converged'] else 'NOT CONVERGED'} after "
        f"{posterior.attrs['warmup_draws']} + {posterior.sizes['draw']} draws a chain, "
        f"R-hat {group['r_hat']:.4f}, effective draws {group['ess_bulk']:.0f} bulk and "
        f"{group['ess_tail']:.0f} tail, {unmixed:d} subjects flagged, "
        f"{mcmc:.1f} s or {mcmc / em:.1f} times em's {em:.2f} s",
        flush=True,
    )
    if (stem, model) == ("gonogo_guitartmasip2012", "gonogo.full"):
        diagonal = timed(cohort, model, engine="mcmc", covariance="diagonal")[0]
        print(
            f"  diagonal: {distance_from_reference(diagonal):.3f} posterior sd from the reference"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--max-draws", type=int, default=10_000)
    given = parser.parse_args()
    fits = list(standard_fits(given.cohorts))
    timed(
        fits[0][1].isel(subject=slice(4)), fits[0][2], engine="mcmc", effective_draws=1
    )  # compiles
    for each in fits:
        report(*each, seed=given.seed, max_draws=given.max_draws)
