"""Engines and selectors: a function with its options."""

from cohortfit.specs.base import Function, Named, Options


class Engine(Named):
    """A way to fit a model to a cohort."""

    run: Function
    """`run(problem, options)`: the fit's datasets by name, `subjects` among them."""
    run_jointly: Function | None = None
    """`run_jointly(problems, options)`: those datasets for each of several models, if the engine
    fits them together."""
    options: type[Options] = Options
    hierarchical: bool = False
    """Whether it fits a group prior, and so takes predictors."""


class Selector(Named):
    """A way to compare models, given their evidence."""

    run: Function
    """`run(evidence, options)`: the comparison, as a Dataset."""
    options: type[Options] = Options
