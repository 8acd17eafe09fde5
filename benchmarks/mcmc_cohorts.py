"""Whether default `mcmc` converges on each real cohort's leading model, and in how much memory.

Usage: python benchmarks/mcmc_cohorts.py [--threads N] [COHORT[=MODEL]...]
"""

import argparse
import resource

import numpy as np
import pandas as pd
from common import SHARED, real_cohort

import cohortfit as cf

# The lowest iBIC of each task's standard set, as in docs/tasks.
LEADING = {
    "gonogo_guitartmasip2012": "gonogo.full",
    "risk_sokolhessner2009": "risk.prospect",
    "discounting_ahn2020": "discounting.constant_sensitivity",
    "reversal_gagne2020": "reversal.hmm",
    "gonogo_albrecht2016": "gonogo.full",
    "bandit_dezfouli2019": "bandit.wsls",
    "rlddm_fontanesi2019": "rlddm.saturating",
    "igt_ahn2014": "igt.orl",
    "twostep_nussenbaum2020": "twostep.daw",
    "gonogo_moutoussis2018": "gonogo.full",
}


def distance_from_reference(fit):
    """The largest gap in a group mean or sd, in posterior sds."""
    reference = pd.read_csv(SHARED / "reference" / "gonogo_full_posterior.csv")
    ours = {"mean": fit["group"]["coefficient"][0], "sd": fit["group"]["sd"]}
    found = [ours[row.quantity].sel(parameter=row.parameter) for row in reference.itertuples()]
    return np.abs((np.array(found) - reference["posterior_mean"]) / reference["posterior_sd"]).max()


def report(stem, model, **options):
    fit = cf.fit(real_cohort(stem), model, engine="mcmc", **options)
    group, posterior = fit["group"], fit["posterior"]
    unmixed = fit["subjects"]["status"].str.contains("chains disagree").sum()
    print(
        f"{stem} {model}: {'converged' if group['converged'] else 'NOT CONVERGED'} after "
        f"{posterior.attrs['warmup_draws']} + {posterior.sizes['draw']} draws a chain, "
        f"R-hat {group['r_hat']:.4f}, effective draws {group['ess_bulk']:.0f} bulk and "
        f"{group['ess_tail']:.0f} tail, {unmixed:d} subjects flagged, "
        f"peak memory so far {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB",
        flush=True,
    )
    if (stem, model) == ("gonogo_guitartmasip2012", "gonogo.full"):
        print(f"  at most {distance_from_reference(fit):.3f} posterior sd from the reference")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cohorts", nargs="*", default=LEADING, help=", ".join(LEADING))
    parser.add_argument("--threads", type=int)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for each in arguments.cohorts:
        stem, _, model = each.partition("=")
        report(stem, model or LEADING[stem], threads=arguments.threads, seed=arguments.seed)
