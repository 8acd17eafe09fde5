"""The probabilistic reversal learning task and its models."""

from cohortfit.authoring import Model, Task, hookimpl
from cohortfit_builtin.tasks.reversal.models import MODELS
from cohortfit_builtin.tasks.reversal.task import TASK


@hookimpl
def cohortfit_tasks() -> list[Task]:
    return [TASK]


@hookimpl
def cohortfit_models() -> list[Model]:
    return MODELS
