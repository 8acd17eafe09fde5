"""Effective draws per CPU second of `mcmc` and of NumPyro's NUTS, on one model, cohort and prior.

Both sides count warm-up, take the worst group mean or sd by the same bulk estimate, and leave out
compilation. Ours also counts its evidence. Needs the `benchmark` extra.

Usage: python benchmarks/mcmc_peer.py [--warmup N] [--draws N] [--chains N] [--seeds N]
"""

import argparse
import os
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from common import plain_fit, real_cohort
from numpyro import distributions
from numpyro.infer import NUTS, init_to_median

import cohortfit as cf
from cohortfit.inference import Diagnostics

MODEL = "gonogo.full"
NAMES = "learning_rate reward_sensitivity punishment_sensitivity go_bias pavlovian lapse".split()  # noqa: SIM905


def by_cue(cohort):
    """Arrays (showing, cue, subject). Cues are learnt apart, so one step can serve all four."""
    trials = cf.to_frame(cohort).dropna(subset=["go", "outcome"])
    subject = cohort.indexes["subject"].get_indexer(trials["subject"])
    showing = trials.groupby(["subject", "stimulus"]).cumcount().to_numpy()
    arrays = np.zeros((3, showing.max() + 1, 4, cohort.sizes["subject"]))
    values = trials["go"], trials["outcome"], np.ones(len(trials))
    arrays[:, showing, trials["stimulus"].to_numpy(int) - 1, subject] = values
    return tuple(jnp.asarray(each) for each in arrays)


def natural(points):
    rate, reward, punishment, bias, pavlovian, lapse = points
    sigmoid = jax.nn.sigmoid
    return sigmoid(rate), jnp.exp(reward), jnp.exp(punishment), bias, pavlovian, sigmoid(lapse)


def log_likelihood(points, go, outcome, shown):
    """Only the learning is sequential. The link is taken over all trials at once."""
    rate, reward, punishment, bias, pavlovian, lapse = natural(points)

    def step(state, trial):
        (q_go, q_stop, v), (went, felt) = state, trial
        learnt = (
            q_go + went * rate * (felt - q_go),
            q_stop + (1 - went) * rate * (felt - q_stop),
            v + rate * (felt - v),
        )
        return learnt, q_go - q_stop + pavlovian * v

    felt = outcome * jnp.where(outcome > 0, reward, punishment)
    _, drive = jax.lax.scan(step, (jnp.zeros(go.shape[1:]),) * 3, (go, felt))
    chosen = jax.nn.sigmoid((2 * go - 1) * (drive + bias))
    return (shown * jnp.log((1 - lapse) * chosen + lapse / 2)).sum()


def peer_model(*trials):
    """Non-centred, with the hyperpriors that `gonogo.full` declares."""
    size, subjects = len(NAMES), trials[0].shape[2]
    mean = numpyro.sample("mean", distributions.Normal(0, 3).expand([size, 1]))
    sd = numpyro.sample("sd", distributions.HalfNormal(1.5).expand([size, 1]))
    z = numpyro.sample("z", distributions.Normal().expand([size, subjects]))
    numpyro.factor("choices", log_likelihood(mean + sd * z, *trials))


def check_same_likelihood(cohort, trials):
    points = np.random.default_rng(0).normal(size=(len(NAMES), cohort.sizes["subject"]))
    values = dict(zip(NAMES, np.array(natural(points), float), strict=True))
    ours = cf.log_likelihood(cohort, MODEL, values).sum()
    np.testing.assert_allclose(log_likelihood(points, *trials), ours, rtol=1e-4)


def run_peer(trials, warmup, draws, chains):
    """Draws (chain, draw, quantity) and CPU seconds. A whole chain is one compiled loop."""
    kernel = NUTS(peer_model, init_strategy=init_to_median)
    starts = [kernel.init(jax.random.key(c), warmup, None, trials, {}) for c in range(chains)]

    def step(state, _):
        state = kernel.sample(state, trials, {})
        return state, (jnp.append(state.z["mean"], jnp.exp(state.z["sd"])), state.diverging)

    chain = jax.jit(lambda state: jax.lax.scan(step, state, length=warmup + draws)[1])
    chain = chain.lower(starts[0]).compile()
    before = time.process_time()
    found, diverged = map(np.array, zip(*map(chain, starts), strict=True))
    seconds = time.process_time() - before
    print(f"NUTS had {diverged[:, warmup:].sum()} divergent draws.")
    return found[:, warmup:].astype(float), seconds


def run_ours(cohort, seed):
    before = time.process_time()
    posterior = plain_fit(cohort, MODEL, engine="mcmc", seed=seed, threads=1)["posterior"]
    seconds = time.process_time() - before
    parts = posterior["coefficient"][:, :, 0], posterior["sd"]
    return np.dstack([part.sel(parameter=NAMES) for part in parts]), seconds


def rate(name, draws, seconds):
    found = Diagnostics.of(draws)
    effective = found.ess_bulk.min()
    print(
        f"{name}: {effective:.0f} effective draws in {seconds:.1f} s, or {effective / seconds:.2f} "
        f"a second; R-hat {found.r_hat.max():.3f}"
    )
    return effective / seconds


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for option, default in {"warmup": 1000, "draws": 1000, "chains": 4, "seeds": 5}.items():
        parser.add_argument(f"--{option}", type=int, default=default)
    arguments = parser.parse_args()
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # idle threads would count against JAX
    cohort = real_cohort("gonogo_guitartmasip2012")
    trials = by_cue(cohort)
    check_same_likelihood(cohort, trials)
    run_ours(cohort, 0)  # compiles
    runs = [run_ours(cohort, seed) for seed in range(arguments.seeds)]
    ours = np.median([rate(f"cohortfit, seed {seed}", *run) for seed, run in enumerate(runs)])
    draws, seconds = run_peer(trials, arguments.warmup, arguments.draws, arguments.chains)
    print(f"Ratio of our median to NumPyro: {ours / rate('NumPyro', draws, seconds):.0f}")
    gap = (draws.mean(axis=(0, 1)) - runs[0][0].mean(axis=(0, 1))) / draws.std(axis=(0, 1))
    print(f"Posterior means differ by at most {np.abs(gap).max():.2f} posterior sd.")
