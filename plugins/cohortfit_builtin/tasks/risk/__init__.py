"""Choices between a gamble and a sure amount, and their models."""

from cohortfit.authoring import Model, Task, hookimpl
from cohortfit_builtin.tasks.risk.models import MODELS
from cohortfit_builtin.tasks.risk.task import TASK


@hookimpl
def cohortfit_tasks() -> list[Task]:
    return [TASK]


@hookimpl
def cohortfit_models() -> list[Model]:
    return MODELS
