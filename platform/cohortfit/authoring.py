"""Everything needed to write a plugin."""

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
from cohortfit._base.results import described
from cohortfit.analyses.declaration import analysis
from cohortfit.analyses.signature import Usage
from cohortfit.display.sections import Section
from cohortfit.display.style import panels
from cohortfit.fitting.view import Fit, Fits
from cohortfit.kernel.views import Numbers, Parameters, Real, States, Trial
from cohortfit.registry import hookimpl
from cohortfit.specs.base import Options
from cohortfit.specs.columns import Code, Index, Label, Number
from cohortfit.specs.link import Link
from cohortfit.specs.model import Model
from cohortfit.specs.parameter import Hyperprior, Normal, Parameter, bounded, positive, real, unit
from cohortfit.specs.procedures import Engine, Reader, Selector
from cohortfit.specs.state import Latent, Memory, State
from cohortfit.specs.task import Fault, Stage, Substitute, Summary, Task

__all__ = [
    "Code", "DataError", "Engine", "Error", "Fault", "Fit", "Fits", "Hyperprior", "Index", "Label",
    "Latent", "Link", "Memory", "Model", "ModelError", "Normal", "Number", "Numbers", "Options",
    "Parameter", "Parameters", "Reader", "Real", "Section", "Selector", "Stage", "State", "States",
    "Substitute",
    "Summary", "Task", "Trial", "Usage", "analysis", "anywhere", "bounded", "described", "exp",
    "expm1", "hookimpl", "log", "log1p", "maximum", "minimum", "panels", "positive", "real",
    "sigmoid", "sqrt", "tanh", "unit", "where",
]  # fmt: skip
