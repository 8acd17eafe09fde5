"""Several tasks as one, in which each column, dimension and summary takes its task's name first."""

import re
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from cohortfit._base.errors import ModelError
from cohortfit.specs.base import Function, Spec
from cohortfit.specs.columns import Column
from cohortfit.specs.stage import Stage
from cohortfit.specs.task import Task

WHICH = "task"  # the trial column that names each row's task
S = TypeVar("S", bound=Spec)


def prefix_of(task: str) -> str:
    return re.sub("[^A-Za-z0-9]", "_", task if task[0].isalpha() else f"task_{task}") + "_"


def combined_task(tasks: Iterable[Task]) -> Task:
    """It describes the trials. Each of its `parts` is still scored and played by its own rules."""
    parts = sorted(tasks, key=lambda task: task.name)
    prefixed = {prefix_of(task.name): task for task in parts}
    if len(prefixed) < max(len(parts), 2) or any(task.parts for task in parts):
        raise ModelError(
            f"Combine two or more different tasks, all at once, not {[t.name for t in parts]}. "
            "Two runs of one task are sessions of one cohort."
        )
    pairs = prefixed.items()
    return Task(
        name="+".join(task.name for task in parts),
        description="; ".join(task.description or task.name for task in parts),
        citation="; ".join(task.citation for task in parts if task.citation),
        inputs={n: c for p, task in pairs for n, c in _columns(p, task.inputs).items()},
        stages=tuple(_stage(p, stage) for p, task in pairs for stage in task.stages),
        settings={n: c for p, task in pairs for n, c in _columns(p, task.settings).items()},
        order=(WHICH, *dict.fromkeys(name for task in parts for name in task.order)),
        resets=(WHICH, *dict.fromkeys(name for task in parts for name in task.resets)),
        assumption=" ".join(filter(None, (task.assumption for task in parts))),
        summaries=tuple(
            each.model_copy(
                update={
                    "name": p + each.name,
                    "measure": partial(_measure, task.name, each.measure),
                }
            )
            for p, task in pairs
            for each in task.summaries
        ),
        parts=tuple(parts),
    )


def _renamed(prefix: str, spec: S, *fields: str) -> S:
    """With the prefix on whichever of these fields holds a name."""
    names = {field: getattr(spec, field, None) for field in fields}
    return spec.model_copy(update={f: prefix + n for f, n in names.items() if isinstance(n, str)})


def _columns(prefix: str, columns: Mapping[str, Column]) -> dict[str, Column]:
    return {prefix + n: _renamed(prefix, c, "per", "dimension") for n, c in columns.items()}


def _stage(prefix: str, stage: Stage) -> Stage:
    parts = {
        "response": _columns(prefix, stage.response),
        "outcomes": _columns(prefix, stage.outcomes),
        "repeats": stage.repeats and _renamed(prefix, stage.repeats, "limit", "ended"),
    }
    return _renamed(prefix, stage, "offered", "asked", "deadline").model_copy(update=parts)


def _measure(task: str, measure: Function, trials: Any) -> Any:
    own, prefix = trials[trials[WHICH] == task], prefix_of(task)
    own = own.loc[:, (own.notna() & (own != "")).any()]
    return measure(
        own.assign(**{n.removeprefix(prefix): own[n] for n in own if n.startswith(prefix)})
    )
