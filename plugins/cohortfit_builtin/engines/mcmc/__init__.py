"""The joint posterior of group and subject parameters."""

import xarray as xr

from cohortfit.authoring import Engine
from cohortfit.inference import Problem
from cohortfit_builtin.engines.mcmc.options import McmcOptions


def run(problem: Problem, options: McmcOptions) -> dict[str, xr.Dataset]:
    from cohortfit_builtin.engines.mcmc.fitting import fit  # listing engines needs none of it

    return fit(problem, options)


ENGINE = Engine(
    name="mcmc",
    description="The full posterior of group and subject parameters, by Markov chain Monte Carlo",
    run=run,
    options=McmcOptions,
    hierarchical=True,
    takes_noise=True,
)
