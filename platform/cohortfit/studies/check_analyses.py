"""A study's checks, recovery analyses and report."""

from collections.abc import Iterable
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, PositiveInt

import cohortfit
from cohortfit._base.errors import Error
from cohortfit._base.results import Result
from cohortfit.stores.spreadsheets import write_csv
from cohortfit.studies.analyses import Analysis, Inputs

Replicates = Annotated[int, Field(ge=1, le=10_000)]
Subjects = Annotated[int, Field(ge=2)]


class Simulation(Analysis):
    """An analysis whose keys are the options of one function."""

    function: ClassVar[str]

    def run(self, inputs: Inputs) -> Result:
        shared = {"seed": inputs.seed, "executor": inputs.executor, "threads": inputs.threads}
        options = self.model_dump(exclude={"fits"})
        return getattr(cohortfit, self.function)(inputs.fits, **shared, **options)


class GenerativeCheck(Simulation):
    """The data's summaries beside free-running simulations of the fits."""

    function = "check_generative"

    replicates: Annotated[Replicates, Field(ge=20)] = 200
    parameters: Literal["posterior", "estimates", "group"] = "posterior"
    """Where the simulated subjects' parameters come from."""
    by: str | None = None
    """A covariate, to check group by group."""

    def columns(self) -> Iterable[str]:
        return [self.by] if self.by else []


class LinkCheck(Analysis):
    """Observed against predicted probability."""

    bins: int = Field(10, ge=2, le=100)

    def run(self, inputs: Inputs) -> Result:
        return cohortfit.check_link(inputs.fits, bins=self.bins, seed=inputs.seed)


class OverfittingCheck(Simulation):
    """The fits repeated without each subject's last trials, which they then predict."""

    function = "check_overfitting"

    hold_out: Annotated[float, Field(gt=0, lt=1)] | str = 0.25
    """A share of the trials, or a column such as "session"."""

    def columns(self) -> Iterable[str]:
        return [self.hold_out] if isinstance(self.hold_out, str) else []


class Refitting(Simulation):
    design: dict[str, Any] = Field(default_factory=dict)
    """Options of the task's default design."""
    engine: str | None = None
    """By default, that of the fits."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The engine's options."""

    def check(self) -> None:
        if self.engine:
            cohortfit.get("engine", self.engine).options(**self.options)


class Recovery(Refitting):
    subjects: Subjects | None = None
    """By default, as many as the cohort has."""
    trials: PositiveInt | None = None
    """The length of the task's default design. By default, the cohort's own design is used."""
    replicates: Replicates = 20


class ParameterRecovery(Recovery):
    """How well cohorts simulated from one fit give back their parameters."""

    function = "recover_parameters"

    def check(self) -> None:
        super().check()
        if len(self.fits) != 1:
            raise Error("Parameter recovery takes one fit. Name it in `fits`.")


class ModelRecovery(Recovery):
    """Which model wins the cohorts that each fit simulates."""

    function = "recover_models"

    def check(self) -> None:
        super().check()
        if len(set(self.fits)) < 2:
            raise Error("Model recovery needs at least two fits.")


class Power(Refitting):
    """Power for a group effect, from one fit, or for selecting among several."""

    function = "power"

    subjects: list[Subjects] = Field(default=[20, 40, 80], min_length=1)
    trials: Annotated[list[PositiveInt], Field(min_length=1)] | None = None
    """Lengths of the task's default design. By default, the cohort's own design is used."""
    effect: dict[str, float] | None = None
    """By parameter, a group difference on the unconstrained scale. By default, the fit's own."""
    selector: Literal["rfx", "ffx"] = "rfx"
    alpha: float = Field(0.05, gt=0, lt=0.5)
    replicates: Replicates = 100

    def check(self) -> None:
        super().check()
        if self.effect and len(self.fits) != 1:
            raise Error("The power of an effect takes one fit. Name it in `fits`.")


class Regressors(Analysis):
    """Each fit's trial-wise regressors, as NAME/FIT.csv."""

    stored = False

    def run(self, inputs: Inputs) -> None:
        for name, fit in inputs.fits.items():
            frame = cohortfit.regressors(fit, seed=inputs.seed)
            write_csv(frame, inputs.folder / inputs.name / f"{name}.csv")


class Report(Analysis):
    """A page on every store in the study's folder, as NAME.html."""

    stored = False

    title: str | None = None
    checks: bool = True
    """Whether to check the best fit, if the study has not."""

    def run(self, inputs: Inputs) -> None:
        shared: dict[str, Any] = {"seed": inputs.seed, "threads": inputs.threads}
        page = inputs.folder / f"{inputs.name}.html"
        cohortfit.report(inputs.folder, page, title=self.title, checks=self.checks, **shared)
