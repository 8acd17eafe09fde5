"""Ways to fit a model to a cohort. One file an engine."""

from cohortfit.authoring import Engine, hookimpl
from cohortfit_builtin.engines import em, em_laplace, hbi, ibic, map_, mcmc, ml, pooled


@hookimpl
def cohortfit_engines() -> list[Engine]:
    return [module.ENGINE for module in (em, em_laplace, hbi, ibic, map_, mcmc, ml, pooled)]
