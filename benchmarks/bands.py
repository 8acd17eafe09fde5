"""How often the checks pass the true model, and catch a wrong one.

    python benchmarks/bands.py [COHORTS]

Cohorts of 30 by 240 are simulated from the group that `gonogo.pavlovian` finds in the Guitart-Masip
cohort. Each is fitted by that model and by two that lack its Pavlovian bias, and then checked.
"""

import sys

import pandas as pd
from common import plain_fit, real_cohort

import cohortfit as cf
from cohortfit._base.randomness import generator
from cohortfit.authoring import Fit

MODELS = ["gonogo.pavlovian", "gonogo.bias", "gonogo.rw"]


def trial(source, seed):
    truth = Fit.of(source).draw_parameters(generator(seed, "bands"))
    cohort = cf.simulate(MODELS[0], truth, like=source["cohort"].to_dataset(), seed=seed)
    fits = [plain_fit(cohort, model, seed=seed) for model in MODELS]
    generative, link = cf.check_generative(fits, seed=seed), cf.check_link(fits)
    columns = {
        "points in band": generative["coverage"].values,
        "generative alarms": generative["p_value"].values <= 0.05,
        "link alarms": link["p_value"].values[:, 0] <= 0.05,
    }
    return pd.DataFrame(columns, MODELS)


def main(cohorts=40):
    source = plain_fit(real_cohort("gonogo_guitartmasip2012"), MODELS[0])
    found = pd.concat([trial(source, seed) for seed in range(cohorts)])
    print(f"Means over {cohorts} cohorts. The first model is the true one.")
    print(found.groupby(level=0, sort=False).mean().round(3))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
