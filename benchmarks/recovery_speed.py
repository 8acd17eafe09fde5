"""Model recovery against `baseline_em`, and simulation against `yardstick.scalar_loop`.

    python benchmarks/recovery_speed.py [COHORTS_A_MODEL]

Recovery fits the six go/no-go models to each cohort, on two cores. Its budget is a quarter of a
baseline run for each fit. The budget of a simulated trial is 3 times that of the scalar loop.
"""

import multiprocessing
import sys
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import real_cohort, side_by_side

import cohortfit as cf
from cohortfit.kernel.simulation import Simulator

PLAYS = 200


def simulation(cohort, fit):
    import yardstick

    rng = np.random.default_rng(0)
    simulator = Simulator(cohort, "gonogo.full", rng)
    subjects, draws = yardstick.real_subjects(), yardstick.plausible_draws(PLAYS)
    estimates = fit["subjects"]["estimate"].values
    best = side_by_side(
        scalar=lambda: [yardstick.scalar_loop(draws, *subject) for subject in subjects],
        play=lambda: [simulator.play(estimates, rng) for _ in range(PLAYS)],
    )
    scale = 1e9 / (PLAYS * cohort.sizes["obs"])
    print(
        f"A trial: simulated {best['play'] * scale:.1f} ns, scalar loop "
        f"{best['scalar'] * scale:.1f} ns, ratio {best['play'] / best['scalar']:.2f} (limit 3)"
    )


def recovery(fits, replicates):
    import baseline_em
    import yardstick

    subjects, count = yardstick.real_subjects(), replicates * len(fits) ** 2
    baseline = side_by_side(2, run=lambda: baseline_em.fit(subjects))["run"]
    print(f"{count} fits. A baseline run takes {baseline:.2f} s, and the limit is {count / 4:g}.")
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for name, workers in (("threads", {"threads": 2}), ("processes", {"executor": pool})):
            for engine in ("em", "em-laplace"):
                start = time.perf_counter()
                result = cf.recover_models(fits, engine=engine, replicates=replicates, **workers)
                seconds = time.perf_counter() - start
                print(
                    f"{engine} on two {name}: {seconds:.1f} s, or {seconds / baseline:.0f} "
                    f"baselines. By iBIC the true model wins {result['accuracy'][0].item():.0%}."
                )


def main(replicates=20):
    cohort = real_cohort("gonogo_guitartmasip2012")
    fits = {fit.attrs["model"]: fit for fit in cf.fit_models(cohort)[0]}
    simulation(cohort, fits["gonogo.full"])
    recovery(fits, replicates)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
