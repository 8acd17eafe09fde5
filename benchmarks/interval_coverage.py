"""The coverage of group means and the false positives of effects, for docs/predictors.md.

Each simulated cohort has two equal groups that come from one population.

Usage: python benchmarks/interval_coverage.py [--model M] [--subjects N] [--cohorts N] ...
"""

import argparse

import numpy as np
import pandas as pd
from common import plain_fit
from scipy import stats

import cohortfit as cf
from cohortfit.kernel.blueprint import Blueprint

# Mean and sd on the unconstrained scale. Those of go/no-go are near the fit to the cohort of
# Guitart-Masip et al. 2012.
POPULATIONS = {
    "gonogo.full": {
        "learning_rate": (-1.5, 1.8),
        "reward_sensitivity": (3.0, 0.9),
        "punishment_sensitivity": (2.6, 0.33),
        "lapse": (-3.25, 1.1),
        "go_bias": (1.0, 0.75),
        "pavlovian": (0.25, 0.33),
    },
    "bandit.perseveration": {
        "learning_rate": (-1.0, 1.0),
        "inverse_temperature": (1.3, 0.5),
        "perseveration": (0.5, 0.6),
    },
}


def simulated(model, subjects, trials, seed):
    rng, parameters = np.random.default_rng(seed), Blueprint.of(model).free
    values = {
        name: parameters[name].natural(rng.normal(mean, sd, subjects))
        for name, (mean, sd) in POPULATIONS[model].items()
    }
    cohort = cf.simulate(model, values, trials=trials, seed=seed)
    return cohort.assign(group=("subject", np.resize(np.array(["a", "b"], object), subjects)))


def verdicts(group, model):
    """For each parameter: whether intervals hold the truth, and whether tests find an effect."""
    names, parameters = group["parameter"].values, Blueprint.of(model).free
    mean, sd = np.array([POPULATIONS[model][name] for name in names]).T
    natural = np.array([parameters[n].natural(m) for n, m in zip(names, mean, strict=True)])

    def holds(name, truth):
        return (group[f"{name}_lower"].values <= truth) & (truth <= group[f"{name}_upper"].values)

    found = {
        "mean covered": holds("level_mean", natural).mean(axis=0),
        "false positive": group["coefficient_p_value"].values[1] < 0.05,
        "any after adjustment": (group["coefficient_p_adjusted"].values[1] < 0.05).any(),
        "unbounded": np.isinf(group["coefficient_se"].values[1]),
    }
    return pd.DataFrame(found | ({"sd covered": holds("sd", sd)} if "sd" in group else {}), names)


def t_test(fit):
    """The usual second stage, on estimates that the group prior has shrunk."""
    estimates = fit["subjects"]["unconstrained"].to_pandas()
    first = fit["cohort"]["group"].values == "a"
    p_values = stats.ttest_ind(estimates[first], estimates[~first]).pvalue
    return pd.DataFrame({"false positive": p_values < 0.05}, estimates.columns)


def analyses(cohort, model, engine, **settings):
    if engine in ("map", "ml"):
        fit = cf.fit(cohort, model, engine=engine, **settings)
        for method in ("weighted", "summary"):
            result = cf.second_level(fit, "~ group", method=method)
            yield f"{engine}, {method}", verdicts(result, model)
    else:
        fit = plain_fit(cohort, model, engine=engine, predictors="~ group", **settings)
        yield engine, verdicts(fit["group"], model)
        yield f"t-test on {engine}", t_test(fit)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="gonogo.full", choices=POPULATIONS)
    parser.add_argument("--engines", nargs="+", default=["em", "em-laplace", "map"])
    for name, default in {"subjects": 40, "trials": 240, "cohorts": 400, "threads": None}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    given, found = parser.parse_args(), {}
    for seed in range(given.cohorts):
        cohort = simulated(given.model, given.subjects, given.trials, seed)
        for engine in given.engines:
            for name, table in analyses(cohort, given.model, engine, threads=given.threads):
                found.setdefault(name, []).append(100.0 * table)
    print(f"{given.cohorts} simulated cohorts of {given.subjects} by {given.trials}, in percent")
    for name, tables in found.items():
        shares = pd.concat(tables).groupby(level=0, sort=False).mean()
        shares.loc["pooled"] = shares.mean()
        shares.loc["its standard error"] = pd.DataFrame([each.mean() for each in tables]).sem()
        print(f"\n{name}\n{shares.round(1).to_string()}")


if __name__ == "__main__":
    main()
