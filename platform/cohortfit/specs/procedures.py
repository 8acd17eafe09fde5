"""The plugins that are a function: readers, engines and selectors."""

from typing import Annotated

from pydantic import Field

from cohortfit.specs.base import Function, Named, Options


class Reader(Named):
    """A file format."""

    run: Function
    """`run(file)`: the file's table, as a DataFrame. `file` works as a path, and has its `text`."""
    suffixes: tuple[Annotated[str, Field(pattern=r"^\.[^.]+$")], ...] = ()
    """Such as ".log". They choose the files of a folder and, without `recognises`, the reader."""
    recognises: Function | None = None
    """`recognises(head)`: whether a file that starts with these bytes is of this format."""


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
