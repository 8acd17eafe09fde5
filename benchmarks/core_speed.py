"""The kernels and the two EM engines beside the hand-written baselines, on one thread.

python benchmarks/core_speed.py [--avx2]
"""

import numpy as np
import xarray as xr
from common import real_cohort, side_by_side
from timing import KEY, figures

import cohortfit as cf
from cohortfit.kernel.likelihood import Likelihood

import baseline_em
import yardstick
import yardstick_single

cohort, subjects = real_cohort("gonogo_guitartmasip2012"), yardstick.real_subjects()
draws = yardstick.plausible_draws(2048)
parameters = {n: xr.DataArray(draws[:, k], dims="draw") for k, n in enumerate(yardstick.PARAMETERS)}
likelihood = Likelihood(cohort, "gonogo.full", threads=1)
points = [each.unconstrained(parameters[n].values) for n, each in likelihood.parameters.items()]
points = np.tile(np.float32(points), (len(subjects), 1, 1)).mT  # as draws are held

kernel = side_by_side(
    20,
    double=lambda: likelihood(points),
    whole=lambda: cf.log_likelihood(cohort, "gonogo.full", parameters, threads=1),
    double_loop=lambda: [yardstick.vector_loop(draws, *subject) for subject in subjects],
    single=lambda: likelihood(points, precision="audited"),
    single_loop=lambda: [yardstick_single.vector_loop(draws, *subject) for subject in subjects],
)
fits = side_by_side(
    7,
    baseline=lambda: baseline_em.fit(subjects),
    **{
        engine: lambda engine=engine: cf.fit(cohort, "gonogo.full", engine=engine, threads=1)
        for engine in ("em-laplace", "em")
    },
)
scale = 1e9 / len(draws) / cohort.sizes["obs"]
rows = [
    (
        what,
        f"{kernel[own] * scale:.2f} ns",
        f"{kernel[own] / kernel[f'{loop}_loop']:.2f} times the hand-written loop's time",
    )
    for own, loop, what in (
        ("single", "single", "The kernel in single precision, audited"),
        ("double", "double", "The kernel in double precision"),
        ("whole", "double", "`log_likelihood`, which also checks and binds its arguments"),
    )
]
rows += [
    (
        f"`{own}`",
        f"{fits[own]:.3f} s",
        f"{fits['baseline'] / fits[own]:.1f} times the baseline's speed",
    )
    for own in ("em-laplace", "em")
]
figures(f"core-{KEY}", rows, ["time", "ratio"])
