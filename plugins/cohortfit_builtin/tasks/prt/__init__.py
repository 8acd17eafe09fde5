"""The probabilistic reward task and its models."""

from cohortfit.authoring import Model, Task, hookimpl
from cohortfit_builtin.tasks.prt.models import MODELS
from cohortfit_builtin.tasks.prt.task import TASK


@hookimpl
def cohortfit_tasks() -> list[Task]:
    return [TASK]


@hookimpl
def cohortfit_models() -> list[Model]:
    return MODELS
