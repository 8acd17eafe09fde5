"""The simulation figures in docs/{groups,sessions,joint-fits}.md.

Usage: python benchmarks/groups_calibration.py [CHECK...] [--cohorts N]
"""

import argparse

import numpy as np
import pandas as pd
from common import PLAIN_PRIOR, plain_fit

import cohortfit as cf
from cohortfit._base.parallel import run_jobs
from cohortfit.kernel.blueprint import Blueprint

# Each parameter's mean and sd between subjects, on the unconstrained scale.
POPULATION = {
    "learning_rate": (-1.0, 0.5),
    "sensitivity": (1.5, 0.4),
    "reward_sensitivity": (1.5, 0.4),
    "punishment_sensitivity": (1.5, 0.4),
    "go_bias": (0.5, 0.5),
    "pavlovian": (0.5, 0.3),
    "lapse": (-2.5, 0.5),
}
BIAS = cf.get("model", "gonogo.bias").variant(fix={"lapse": 0})


def people(model, rng, count, **shifts):
    """Subjects' true parameters, on the unconstrained scale."""
    names = [n for n in POPULATION if n in Blueprint.of(model).free]
    return {n: rng.normal(*POPULATION[n], count) + shifts.get(n, 0) for n in names}


def play(model, truth, rng):
    scales = Blueprint.of(model).free
    natural = {name: scales[name].natural(values) for name, values in truth.items()}
    return cf.simulate(model, natural, trials=240, seed=int(rng.integers(2**31)))


def two_groups(model, rng, **effects):
    """30 subjects in each."""
    group = np.arange(60) % 2
    truth = people(model, rng, 60, **{name: size * group for name, size in effects.items()})
    return play(model, truth, rng).assign(group=("subject", group))


def subsets(rng):
    def included(**effects):
        cohort = two_groups("gonogo.full", rng, **effects)
        return cf.differing_parameters(cohort, "gonogo.full", threads=1)

    planted, null = included(go_bias=0.75)["inclusion_probability"], included()
    return {
        "planted go_bias is top": planted.idxmax().item() == "go_bias",
        "its inclusion probability": planted.sel(parameter="go_bias").item(),
        "no effect: share of parameters over 0.9": (null["inclusion_probability"] > 0.9).mean(),
        "no effect: probability_same": null["probability_same"],
    }


def sessions(rng):
    """60 subjects, of whom 10 miss the second session. In it, go_bias is higher by 0.3."""
    first, noise = (people(BIAS, rng, 60) for _ in range(2))
    second = {
        name: mean + 0.8 * (first[name] - mean) + 0.6 * (noise[name] - mean)
        for name, (mean, _) in POPULATION.items()
        if name in first
    }
    second["go_bias"] += 0.3
    visits = [first, {name: values[:50] for name, values in second.items()}]
    frames = [cf.to_frame(play(BIAS, v, rng)).assign(session=k + 1) for k, v in enumerate(visits)]
    split = BIAS.variant(split=dict.fromkeys(first, "session"))
    fit = plain_fit(cf.read(pd.concat(frames), "gonogo"), split, threads=1)
    change = cf.compare_sessions(fit, threads=1).squeeze(drop=True)
    retest = cf.reliability(fit, threads=1).squeeze(drop=True)
    true_change = 0.3 * (change["parameter"] == "go_bias")
    found = {
        "correlation": retest["correlation"],
        "icc": retest["icc"],
        "correlation covered": _covers(retest, "correlation", 0.8),
        "difference covered": _covers(change, "difference", true_change),
    }
    return {f"{k}: {n}": v for k, each in found.items() for n, v in each.to_series().items()}


def _covers(result, name, truth):
    return (result[f"{name}_lower"] <= truth) & (truth <= result[f"{name}_upper"])


def classes(rng):
    """60 subjects. Of three classes, one is apart in go_bias and one in learning_rate."""
    member = np.arange(60) % 3

    def found(sds):
        half = sds * 0.5 / 2
        shifts = {
            "go_bias": np.where(member == 1, half, -half),
            "learning_rate": np.where(member == 2, -half, half),
        }
        return cf.find_classes(play(BIAS, people(BIAS, rng, 60, **shifts), rng), BIAS, threads=1)

    one, near, far = map(found, (0, 5, 7))
    return {
        "one class chosen": one["best_count"] == 1,
        "three chosen, 5 sds apart": near["best_count"] == 3,
        "three chosen, 7 sds apart": far["best_count"] == 3,
        "placed with their class": pd.crosstab(far["assignment"], member).max(axis=1).sum() / 60,
    }


def classification(rng):
    cohort = two_groups(BIAS, rng, go_bias=0.75)
    fit, shuffled = plain_fit(cohort, BIAS, threads=1), rng.permutation(cohort["group"].values)
    real = cf.classify(fit, permutations=0, threads=1)
    null = cf.classify(fit, by=shuffled, permutations=19, threads=1)
    return {
        "true labels: balanced accuracy": real["balanced_accuracy"],
        "shuffled: balanced accuracy": null["balanced_accuracy"],
        "shuffled: AUC": null["auc"],
        "shuffled: p of balanced accuracy <= 0.05": null["balanced_accuracy_p_value"] <= 0.05,
        "shuffled: p of AUC <= 0.05": null["auc_p_value"] <= 0.05,
    }


def joint(rng):
    """42 subjects use gonogo.pavlovian, and 18 gonogo.valence with losses weighing a third."""
    truths = {
        "gonogo.pavlovian": people("gonogo.pavlovian", rng, 42),
        "gonogo.valence": people("gonogo.valence", rng, 18, punishment_sensitivity=-1.1),
    }
    return _mixed(truths, rng)


def joint_nested(rng):
    """42 subjects use gonogo.pavlovian, and 18 gonogo.noise, which it contains."""
    sizes = {"gonogo.pavlovian": 42, "gonogo.noise": 18}
    return _mixed({model: people(model, rng, size) for model, size in sizes.items()}, rng)


def joint_apart(rng):
    """As joint_nested, but the 18 also learn more slowly, by 2 sds."""
    truths = {
        "gonogo.pavlovian": people("gonogo.pavlovian", rng, 42),
        "gonogo.noise": people("gonogo.noise", rng, 18, learning_rate=-1.0),
    }
    return _mixed(truths, rng)


def _mixed(truths, rng):
    frames = {m: cf.to_frame(play(m, truth, rng)) for m, truth in truths.items()}
    frames = {m: frame.assign(subject=f"{m} " + frame["subject"]) for m, frame in frames.items()}
    cohort = cf.read(pd.concat(frames.values()), "gonogo")
    together = plain_fit(cohort, list(truths), engine="hbi", threads=1)
    separate, comparison = cf.fit_models(cohort, list(truths), threads=1, **PLAIN_PRIOR)

    def error(fits):
        """Root mean square, in sds between subjects, of each subject's own model's parameters."""
        gaps = []
        for fit, (model, truth) in zip(fits, truths.items(), strict=True):
            own = fit["subjects"]["unconstrained"].sel(subject=frames[model]["subject"].unique())
            gaps += [(own.sel(parameter=n) - v) / POPULATION[n][1] for n, v in truth.items()]
        return np.sqrt(np.mean(np.concatenate(gaps) ** 2))

    errors = error([together[model] for model in truths]), error(separate)
    majority = {"model": "gonogo.pavlovian"}
    return {
        "frequency of the majority, hbi": together["comparison"]["frequency"].sel(majority),
        "frequency of the majority, separate": comparison["frequency"].sel(majority),
        "parameter error, hbi": errors[0],
        "parameter error, separate": errors[1],
        "hbi's less separate": errors[0] - errors[1],
        "hbi's is lower": errors[0] < errors[1],
    }


CHECKS = {
    check.__name__: check
    for check in (subsets, sessions, classes, classification, joint, joint_nested, joint_apart)
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--cohorts", type=int, default=100)
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    for name in arguments.checks or CHECKS:
        streams = [np.random.default_rng(seed) for seed in range(arguments.cohorts)]
        rows = run_jobs(CHECKS[name], streams, name, threads=arguments.threads)
        table = pd.DataFrame([{key: float(value) for key, value in row.items()} for row in rows])
        print(f"\n{name}, over {len(table)} simulated cohorts")
        print(table.agg(["mean", "sem", "std"]).T.round(3).to_string())
