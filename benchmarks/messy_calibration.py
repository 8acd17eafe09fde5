"""Tests of effects on simulated cohorts that are not tidy, for docs/predictors.md.

Usage: python benchmarks/messy_calibration.py CHECK [--cohorts N] [--engine E] [--option K=V ...]
"""

import argparse
import time

import messy_cohorts
import numpy as np
import pandas as pd
from common import PLAIN_PRIOR
from interval_coverage import POPULATIONS

import cohortfit as cf
from cohortfit.kernel.blueprint import Blueprint


def effects(cohort, model, settings):
    return cf.fit(cohort, model, predictors="~ z", **settings)


def rejections(fit, name="coefficient_p_value"):
    return fit["group"][name][1].to_series() < 0.05


def unequal_spread(seed, settings):
    cohort = cf.read(messy_cohorts.unequal_spread(seed), task="gonogo")
    return {"false positives": rejections(effects(cohort, "gonogo.full", settings))}


def unequal_bandit(seed, settings, model="bandit.perseveration"):
    """15 patients who vary twice as much as 45 controls, as in `unequal_spread`."""
    rng, patient = np.random.default_rng(seed), np.arange(60) < 15
    values = {
        name: Blueprint.of(model)
        .free[name]
        .natural(rng.normal(m, sd * np.where(patient, 1.6, 0.8)))
        for name, (m, sd) in POPULATIONS[model].items()
    }
    cohort = cf.simulate(model, values, trials=200, seed=seed)
    cohort["z"] = "subject", np.where(patient, "patient", "control")
    return {"false positives": rejections(effects(cohort, model, settings))}


def careless(seed, settings, stay=None):
    """With `stay`, the careless repeat their last response at that rate instead."""
    trials = messy_cohorts.careless(seed)
    absent = trials["subject"] < "s0010"
    if stay is not None:
        rng, cue = np.random.default_rng([seed, 1]), trials["stimulus"][absent].to_numpy() - 1
        go = np.cumsum(rng.random(len(cue)) > stay) % 2
        good = rng.random(len(cue)) < np.where(go == (cue < 2), 0.8, 0.2)
        trials.loc[absent, ["go", "outcome"]] = np.column_stack([go, good - cue % 2])
    fit = effects(cf.read(trials, task="gonogo"), "gonogo.full", settings)
    flagged = fit["subjects/careless_probability"].values > 0.5
    return {
        "false positives, everybody": rejections(fit),
        "false positives, attentive": rejections(fit, "attentive_p_value"),
        "careless flagged": flagged[:10].mean(),
        "others flagged": flagged[10:].mean(),
        "carelessness found to follow z": float(fit["group/careless_p_value"][1] < 0.05),
    }


def tidy(seed, settings):
    """Two groups of 20 with one spread. Patients' go bias and learning rate are higher by 1 sd."""
    rng, patient = np.random.default_rng(seed), np.arange(40) % 2
    effect = messy_cohorts.SD * [1, 0, 0, 0, 1, 0]
    points = rng.normal(messy_cohorts.MEAN + np.outer(patient, effect), messy_cohorts.SD)
    cohort = cf.read(messy_cohorts.play(points, np.where(patient, "b", "a"), rng), task="gonogo")
    names = list(POPULATIONS["gonogo.full"])
    truth = pd.DataFrame([messy_cohorts.MEAN, effect], columns=names)
    found = {}
    for label, more in {"": {}, ", under the plain prior": PLAIN_PRIOR}.items():
        group = effects(cohort, "gonogo.full", settings | more)["group"].to_dataset()
        group = group.sel(parameter=names)
        covered = (group["coefficient_lower"] <= truth.values) & (
            truth.values <= group["coefficient_upper"]
        )
        found[f"means covered{label}"] = covered[0].to_series()
        found[f"effects covered{label}"] = covered[1].to_series()
        found[f"power{label}"] = group["coefficient_p_value"][1].to_series()[effect > 0] < 0.05
    return found


def correlated(seed, settings):
    """One likelihood, spelt in two ways."""
    cohort = cf.read(messy_cohorts.correlated(seed), task="gonogo")
    named, split = (
        cf.fit(cohort, model, **settings)["group/ibic"].item()
        for model in ("gonogo.full", "gonogo.pavlovian split:sensitivity=valence")
    )
    print(f"  cohort {seed}: iBIC {named:.2f} and {split:.2f}", flush=True)
    return {"within 2": float(abs(named - split) <= 2)}


CHECKS = {
    "unequal_spread": unequal_spread,
    "unequal_bandit": unequal_bandit,
    "careless": careless,
    "repeaters": lambda seed, settings: careless(seed, settings, stay=0.9),
    "alternators": lambda seed, settings: careless(seed, settings, stay=0.1),
    "tidy": tidy,
    "correlated": correlated,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=CHECKS)
    parser.add_argument("--cohorts", type=int, default=300)
    parser.add_argument("--first", type=int, default=0, help="the first cohort's seed")
    parser.add_argument("--engine", default="em")
    parser.add_argument("--option", action="append", default=[])
    given, start = parser.parse_args(), time.process_time()
    settings = dict(each.split("=") for each in given.option) | {"engine": given.engine}
    seeds = range(given.first, given.first + given.cohorts)
    found = [CHECKS[given.check](seed, settings | {"threads": 1}) for seed in seeds]
    print(f"{given.check}: {given.cohorts} simulated cohorts, {time.process_time() - start:.0f} s")
    for name in found[0]:
        table = 100.0 * pd.DataFrame([each[name] for each in found])
        pooled = table.mean(axis=1)
        each = f"; by parameter {table.mean().round(1).to_dict()}" if table.shape[1] > 1 else ""
        print(f"  {name}: {pooled.mean():.1f}% (standard error {pooled.sem():.1f}){each}")


if __name__ == "__main__":
    main()
