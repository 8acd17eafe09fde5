"""The Iowa gambling task and its models."""

from cohortfit.authoring import Model, Task, hookimpl
from cohortfit_builtin.tasks.igt.models import MODELS
from cohortfit_builtin.tasks.igt.task import TASK


@hookimpl
def cohortfit_tasks() -> list[Task]:
    return [TASK]


@hookimpl
def cohortfit_models() -> list[Model]:
    return MODELS
