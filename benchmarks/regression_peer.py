"""The stay regression of Nussenbaum et al. 2020 beside lme4's `glmer`. It needs R with lme4."""

import io
import subprocess
import tempfile
import time

import numpy as np
import pandas as pd
from common import real_cohort

import cohortfit as cf

GLMER = """
trials <- read.csv(commandArgs(TRUE)[1])
took <- system.time(fit <- lme4::glmer(
    stay ~ rewarded * common * age + (rewarded * common | subject), trials, binomial,
    control = lme4::glmerControl(optimizer = "bobyqa")))[["elapsed"]]
write.csv(cbind(coef(summary(fit))[, 1:2], took))
"""


def design(cohort):
    """Made with pandas alone, so that our lags are checked too."""
    trials = cf.to_frame(cohort)
    before = trials.groupby("subject").shift()
    ages = cohort["age"].values
    made = {
        "subject": trials["subject"],
        "stay": (trials["choice1"] == before["choice1"]) * 1,
        "rewarded": 2 * before["reward"] - 1,
        "common": 2 * (before["choice1"] == before["state2"]) - 1,
        "age": (trials["age"] - ages.mean()) / ages.std(ddof=1),
    }
    return pd.DataFrame(made)[trials["choice1"].notna() & before["reward"].notna()]


def main():
    cohort = real_cohort("twostep_nussenbaum2020")
    cf.regression(cohort.isel(subject=slice(8)), threads=1)  # compiles
    start = time.perf_counter()
    ours = cf.regression(cohort, predictors="~ scale(age)", threads=1)
    seconds = time.perf_counter() - start
    with tempfile.NamedTemporaryFile("w", suffix=".csv") as file:
        design(cohort).to_csv(file.name, index=False)
        printed = subprocess.check_output(["Rscript", "-e", GLMER, file.name], text=True)
    theirs = pd.read_csv(io.StringIO(printed), index_col=0)
    names = list(ours["parameter"].values)
    order = ["(Intercept)", *names[1:], "age", *(f"{name}:age" for name in names[1:])]
    estimate, se, took = theirs.loc[order].to_numpy().T
    table = {"ours": ours["coefficient"].values.ravel(), "glmer": estimate}
    table |= {"our se": ours["coefficient_se"].values.ravel(), "glmer's": se}
    print(pd.DataFrame(table, order).round(4))
    print(f"Largest gap: {np.abs((table['ours'] - estimate) / se).max():.3f} standard errors.")
    print(f"{seconds:.1f} s against {took[0]:.0f} s: {took[0] / seconds:.0f} times faster.")


if __name__ == "__main__":
    main()
