"""Whether a model suits its task and links, as far as that shows before it is compiled."""

import inspect
import math
from collections.abc import Iterator, Sequence
from typing import Any

from cohortfit._base.errors import ModelError, unknown
from cohortfit._base.location import defined_at, quote
from cohortfit.kernel.inspection import lines_drawing_at_random
from cohortfit.specs.base import Function
from cohortfit.specs.columns import bounds_of
from cohortfit.specs.link import Link
from cohortfit.specs.model import Model
from cohortfit.specs.stage import Stage
from cohortfit.specs.task import TaskSpec


def check_model(
    model: Model, task: TaskSpec, links: Sequence[Link], values: Sequence[Function]
) -> None:
    for fault in _faults(model, task, links, values):
        raise ModelError(f"Model {model.name!r} {fault}")


def function_faults(calls: Sequence[tuple[Function, str]]) -> Iterator[str]:
    """Of functions to compile, each with the arguments that it must take."""
    for function, wanted in calls:
        if not _takes(function, wanted.count(",") + 1):
            name, line = getattr(function, "__name__", function), defined_at(function)
            yield f"needs a plain function of ({wanted}) in place of {name!r}.{line}"
    if lines := lines_drawing_at_random(*(function for function, _ in calls)):
        yield (
            "draws random numbers of its own, so no result could be repeated. A model declares "
            f"`Noise` in its state; an environment or a link's `draw` uses its `rng`.{quote(lines)}"
        )


def _faults(
    model: Model, task: TaskSpec, links: Sequence[Link], values: Sequence[Function]
) -> Iterator[str]:
    if not len(values) == len(links) == len(task.stages):
        yield f"needs one value function and one link for each of {[s.name for s in task.stages]}."
    calls = model.steps
    for stage, link, value in zip(task.stages, links, values, strict=True):
        yield from _link_faults(stage, link)
        calls += [(value, "p, state, trial" + ", option" * (stage.observes != "number"))]
        calls += link.steps
    yield from function_faults(calls)
    settable = [name for link in links for name in link.parameters]
    for name, function in model.link_parameters.items():
        if name not in settable:
            reason = unknown("link parameter", name, settable)
            yield f"sets what its link does not have. {reason}{defined_at(function)}"
    added = [*model.inputs, *(model.observer.reports if model.observer else ())]
    for name in added:
        if name in task.columns or added.count(name) > 1:
            yield f"adds {name!r} to the trial, which already has a column of that name."
    for name, column in model.inputs.items():
        if column.kind == "index" or getattr(column, "per", None):
            yield f"can add only a single Number, a Code or a Label as its input {name!r}."


def _link_faults(stage: Stage, link: Link) -> Iterator[str]:
    refusal = f"cannot use link {link.name!r}, which"
    if link.observes != stage.decision:
        yield f"{refusal} observes a {link.observes}: {stage.name!r} is a {stage.decision}."
    if stage.deadline and not link.survival:
        yield f"{refusal} has no `survival`: {stage.name!r} has a deadline."
    if stage.no_go is not None and not link.cumulative:
        yield f"{refusal} has no `cumulative`: {stage.name!r} has a choice without a time."
    if link.circular:
        (lower, upper), ends = bounds_of(stage.column), [end or 0 for end in link.support]
        if not math.isclose(upper - lower, turn := ends[1] - ends[0], rel_tol=1e-3):
            yield (
                f"{refusal} is circular: the Number {stage.name!r} needs a `lower` and an `upper` "
                f"that are one turn of {turn:.6g} apart."
            )


def _takes(function: Any, count: int) -> bool:
    plain = getattr(function, "py_func", function)
    if not inspect.isfunction(plain):
        return False
    most = plain.__code__.co_argcount
    endless = bool(plain.__code__.co_flags & inspect.CO_VARARGS)
    return most - len(plain.__defaults__ or ()) <= count and (count <= most or endless)
