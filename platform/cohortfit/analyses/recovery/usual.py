"""The options that recovery and power share."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import Field

from cohortfit.analyses.arguments import EngineName
from cohortfit.analyses.recovery.truths import Values
from cohortfit.analyses.signature import Usage
from cohortfit.kernel.simulation import MAX_TRIALS
from cohortfit.registry import get
from cohortfit.specs.procedures import Engine

SubjectCount = Annotated[int, Field(ge=2, le=100_000)]
TrialCount = Annotated[int, Field(ge=1, le=MAX_TRIALS)]
Sources = Annotated[
    Any,
    Usage(
        "Fits, their stores or a folder. Or models, with `mean`.", list[str], form="STORE|MODEL..."
    ),
]
Subjects = Annotated[SubjectCount | None, Usage("By default, as many as the fit has, or 30.")]
Trials = Annotated[
    TrialCount | None,
    Usage("Use the task's default design, at this length, and not the fit's own."),
]
Mean = Annotated[
    Values | None,
    Usage("A stated group's median subject, on the natural scale.", Values, in_study=False),
]
Sd = Annotated[
    float | Values | None,
    Usage("Its sd on the unconstrained scale, by default 0.5.", Values, in_study=False),
]
DesignOptions = Annotated[Mapping[str, Any] | None, Usage("Options of the task's default design.")]
RefitEngine = Annotated[
    str | Engine | None, Usage("By default that of the fits, or em.", EngineName | None)
]
EngineOptions = Annotated[Mapping[str, Any] | None, Usage("The engine's options.", flag="option")]


def check_study(fits: list[str], engine: str | None, options: Any, **others: Any) -> None:
    if engine:
        get("engine", engine).options(**options or {})
