"""Each registered model's cost on lanes and as float64, and its compile time from a cold cache.

    python benchmarks/models.py [PREFIX]...

Costs are nanoseconds per trial per parameter vector, on one thread, over 40 simulated subjects.
"""

import os
import sys
import tempfile
import time
from functools import partial

import numpy as np
from common import side_by_side
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

import cohortfit as cf
from cohortfit.kernel import compiler
from cohortfit.kernel.likelihood import Likelihood
from cohortfit.workflows.plugin_check.bench import SPREAD, Bench

VECTORS = 256


def cold_compile(cohort, name):
    """Seconds to compile the likelihood, even where a variant has already done so."""
    with tempfile.TemporaryDirectory() as os.environ["COHORTFIT_CACHE"]:
        compiler._dispatchers.clear()
        likelihood, start = Likelihood(cohort, name, 1), time.perf_counter()
        if reason := likelihood.why_not_lanes:
            print(f"{name} is not on lanes. {reason}")
        return likelihood, time.perf_counter() - start


def measure(name, cache):
    os.environ["COHORTFIT_CACHE"] = cache
    bench = Bench(cf.get("model", name), None, seed=0, threads=1)
    cohort, sd = bench.played.cohort, bench.prior[1]
    noise = np.random.default_rng(0).standard_normal((len(bench.truth), VECTORS, len(sd)))
    points = bench.truth[:, None] + SPREAD * sd * noise
    floats = Likelihood(cohort, name, 1, vectorise=False)
    expected = floats(points)
    lanes, seconds = cold_compile(cohort, name)
    np.testing.assert_allclose(lanes(points), expected, rtol=1e-7)
    best = side_by_side(lanes=partial(lanes, points), floats=partial(floats, points))
    scale = 1e9 / (lanes.trial_counts.sum() * VECTORS)
    return best["lanes"] * scale, best["floats"] * scale, seconds


def main(prefixes):
    features, cache = get_host_cpu_features(), str(compiler.cache_folder())
    print(get_host_cpu_name(), *(name for name in ("avx2", "avx512f") if features.get(name)))
    print(f"{'model':36}{'lanes ns':>10}{'float64 ns':>12}{'gain':>7}{'compile s':>11}")
    gains = {}
    for name in (each["name"] for each in cf.catalogue("models")):
        if name.startswith(prefixes):
            lanes, floats, seconds = measure(name, cache)
            gains[name] = floats / lanes
            print(f"{name:36}{lanes:10.2f}{floats:12.2f}{gains[name]:7.1f}{seconds:11.2f}")
    least = min(gains, key=gains.get)
    print(f"Median gain {np.median(list(gains.values())):.1f}; least {gains[least]:.1f} ({least}).")


if __name__ == "__main__":
    main(tuple(sys.argv[1:]) or "")
