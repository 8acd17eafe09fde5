"""Learning with response times, and its diffusion models."""

from cohortfit.authoring import Model, Task, hookimpl
from cohortfit_builtin.tasks.rlddm.models import MODELS
from cohortfit_builtin.tasks.rlddm.task import TASK


@hookimpl
def cohortfit_tasks() -> list[Task]:
    return [TASK]


@hookimpl
def cohortfit_models() -> list[Model]:
    return MODELS
