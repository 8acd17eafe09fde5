"""Start-up beside the imports that any such tool pays, and `em` as cohorts and threads grow.

python benchmarks/start_and_scale.py
"""

import os
import tempfile

from common import SHARED, side_by_side
from everything import measure

SCALE = """
import sys, time, numpy as np, cohortfit as cf
subjects, threads = map(int, sys.argv[1:])
x = np.random.default_rng(0).normal([-1.5, 3, 2.6, 1, 0.24, -3.3], [1.8, 0.9, 0.35, 0.7, 0.3, 1.1], (subjects, 6)).T
truth = dict(learning_rate=1 / (1 + np.exp(-x[0])), reward_sensitivity=np.exp(x[1]),
    punishment_sensitivity=np.exp(x[2]), go_bias=x[3], pavlovian=x[4], lapse=1 / (1 + np.exp(-x[5])))
cohort = cf.simulate("gonogo.full", truth, trials=240)
cf.fit(cohort.isel(subject=slice(20)), "gonogo.full")
start = time.perf_counter()
cf.fit(cohort, "gonogo.full", threads=threads)
print(time.perf_counter() - start)
"""  # noqa: E501


def command(*words, **environment):
    return measure(["-m", "cohortfit", *map(str, words)], **environment)


def start_up():
    trials = SHARED / "data" / "gonogo_guitartmasip2012.csv"
    fit = "fit", trials, "--task", "gonogo", "--model", "gonogo.full"
    seconds = side_by_side(
        imports=lambda: measure(["-c", "import numba, xarray, netCDF4, pydantic, scipy.optimize"]),
        help=lambda: command("--help"),
        fit=lambda: command(*fit),
    )
    for name, took in seconds.items():
        print(f"{name}: {took:.2f} s, {took / seconds['imports']:.2f} times the imports")
    print(f"fit peaks at {command(*fit)[1]:.0f} MB")
    demo = side_by_side(
        2,
        warm=lambda: command("demo"),
        cold=lambda: command("demo", COHORTFIT_CACHE=tempfile.mkdtemp(dir=".")),
    )
    print(
        f"demo: {demo['warm']:.1f} s warm, {demo['cold'] / demo['warm']:.1f} times that when cold"
    )


def scale():
    took = {}
    for case in ((1000, 1), (1000, 2), (10_000, 2)):
        _, peak, printed = measure(["-c", SCALE, *map(str, case)])
        took[case] = float(printed)
        print(f"em on {case[0]:,} subjects, {case[1]} threads: {took[case]:.1f} s, {peak:.0f} MB")
    print(f"Two threads give {took[1000, 1] / took[1000, 2]:.2f} times one")
    print(f"Ten times the subjects take {took[10_000, 2] / took[1000, 2]:.1f} times as long")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        start_up()
        scale()
