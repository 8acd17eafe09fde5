"""Everything needed to write a task, a model or a link."""

from cohortfit._base.errors import DataError, Error, ModelError
from cohortfit._base.maths import (
    anywhere,
    exp,
    expm1,
    log,
    log1p,
    maximum,
    minimum,
    sigmoid,
    sqrt,
    tanh,
    where,
)
from cohortfit.kernel.views import Numbers, Parameters, Real, States, Trial
from cohortfit.registry import hookimpl
from cohortfit.specs.base import Options
from cohortfit.specs.columns import Code, Index, Label, Number
from cohortfit.specs.link import Link
from cohortfit.specs.model import Model
from cohortfit.specs.parameter import Hyperprior, Normal, Parameter, bounded, positive, real, unit
from cohortfit.specs.procedures import Engine, Reader, Selector
from cohortfit.specs.state import Latent, Memory, State
from cohortfit.specs.task import Fault, Stage, Summary, Task

__all__ = [
    "Code", "DataError", "Engine", "Error", "Fault", "Hyperprior", "Index", "Label", "Latent",
    "Link", "Memory", "Model", "ModelError", "Normal", "Number", "Numbers", "Options", "Parameter",
    "Parameters", "Reader", "Real", "Selector", "Stage", "State", "States", "Summary", "Task",
    "Trial", "anywhere", "bounded", "exp", "expm1", "hookimpl", "log", "log1p", "maximum", "minimum",
    "positive", "real", "sigmoid", "sqrt", "tanh", "unit", "where",
]  # fmt: skip
