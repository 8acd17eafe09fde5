"""Error rates of model selection on simulated null cohorts.

python benchmarks/selection_null.py [frequencies] [threshold]
"""

import sys

import numpy as np
import pandas as pd

import cohortfit as cf

COHORTS = 1_000


def null_evidence(rng, subjects, models, signal):
    """Each subject's model is equally likely to be any. These are its true log evidences."""
    truth = np.eye(models)[rng.integers(models, size=subjects)]
    return signal * rng.normal(signal * truth)


def claims(evidence):
    exact, variational = (cf.compare(evidence, method=m) for m in ("exact", "variational"))
    largest = {
        "protected": exact["protected_exceedance"],
        "exceedance": exact["exceedance"],
        "variational protected": variational["protected_exceedance"],
        "variational exceedance": variational["exceedance"],
        "fixed effects": cf.compare(evidence, "ffx")["probability"],
    }
    return {name: values.max().item() > 0.95 for name, values in largest.items()}


def frequencies():
    """How often some model passes 0.95 when all are equally frequent."""
    rng, rates = np.random.default_rng(0), {}
    for models, signal in ((2, 1.0), (2, 3.0), (3, 2.0)):
        cohorts = [claims(null_evidence(rng, 30, models, signal)) for _ in range(COHORTS)]
        rates[f"30 subjects, {models} models, d' {signal:g}"] = pd.DataFrame(cohorts).mean()
    print(pd.DataFrame(rates).T.to_string())


def threshold():
    """How often fresh null cohorts pass a threshold calibrated to 5%."""
    rng = np.random.default_rng(0)
    values = {"learning_rate": rng.uniform(0.1, 0.4, 12), "sensitivity": rng.uniform(2, 5, 12)}
    cohort = cf.simulate("gonogo.rw", values, trials=80)
    models = "gonogo.rw", cf.get("model", "gonogo.bias").variant(fix={"lapse": 0})
    fits = [cf.fit(cohort, model, engine="em-laplace") for model in models]
    result, fresh = (cf.calibrate(*fits, replicates=COHORTS, seed=seed) for seed in (0, 1))
    null = fresh["log_bayes_factor"].sel(truth="null")
    print(f"threshold {result['threshold'].item():.2f}")
    print(f"fresh null cohorts rejected: {(null > result['threshold']).mean().item():.3f}")
    print(f"failed replicates: {(result['status'] != 'ok').sum().item()}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("frequencies", "threshold"):
        {"frequencies": frequencies, "threshold": threshold}[name]()
