"""The kernel and the two EM engines beside the hand-written baselines, on one thread.

python benchmarks/core_speed.py
"""

import xarray as xr
from common import real_cohort, side_by_side

import cohortfit as cf

import baseline_em
import yardstick

cohort, subjects = real_cohort("gonogo_guitartmasip2012"), yardstick.real_subjects()
draws = yardstick.plausible_draws(2048)
parameters = {n: xr.DataArray(draws[:, k], dims="draw") for k, n in enumerate(yardstick.PARAMETERS)}

kernel = side_by_side(
    20,
    ours=lambda: cf.log_likelihood(cohort, "gonogo.full", parameters, threads=1),
    yardstick=lambda: [yardstick.vector_loop(draws, *subject) for subject in subjects],
)
print(
    f"log_likelihood: {kernel['ours'] / len(draws) / 7200 * 1e9:.2f} ns a trial and vector, "
    f"{kernel['ours'] / kernel['yardstick']:.2f} times the hand-written SIMD loop's time"
)

fits = side_by_side(
    7,
    baseline=lambda: baseline_em.fit(subjects),
    **{
        engine: lambda engine=engine: cf.fit(cohort, "gonogo.full", engine=engine, threads=1)
        for engine in ("em-laplace", "em")
    },
)
for name, seconds in fits.items():
    print(f"{name}: {seconds:.3f} s, {fits['baseline'] / seconds:.1f} times the baseline's speed")
