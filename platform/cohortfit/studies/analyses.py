"""What a study does with its fits. Each kind is a class here and a section of `Study`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import xarray as xr
from pydantic import BeforeValidator, Field

import cohortfit
from cohortfit._base.errors import Error
from cohortfit._base.results import Result
from cohortfit.specs.base import Spec
from cohortfit.specs.procedures import Selector


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Names = Annotated[list[str], BeforeValidator(_listed, json_schema_input_type=list[str] | str)]


@dataclass(frozen=True)
class Inputs:
    """What an analysis is given."""

    name: str
    folder: Path
    fits: Mapping[str, xr.DataTree]  # those that it names, as archived
    stores: list[Path]  # those fits, and the results of earlier analyses
    seed: int
    threads: int | None
    executor: Any


class Analysis(Spec):
    """One entry of a section, such as `[comparisons.NAME]`."""

    stored: ClassVar[bool] = True
    """Whether `run` returns a result, to be kept as NAME.nc. Otherwise it writes views of the
    stores, afresh on every run."""

    fits: Names = Field(default_factory=list)
    """The fits to use, by name. By default, those that `models` lists."""

    def columns(self) -> Iterable[str]:
        """Covariates and trial columns that its fits must archive."""
        return ()

    def check(self) -> None:
        """Refuse a mistake before any fit starts."""

    def run(self, inputs: Inputs) -> Result | None:
        raise NotImplementedError


class Comparison(Analysis):
    """A comparison of fits."""

    selector: str | None = None
    """See `cohortfit list selectors`. By default rfx, or between-groups given `by`."""
    by: str | None = None
    """The covariate that holds each subject's group."""
    evidence: str | None = None
    """The kind of evidence to compare. By default, the one that suits the selector."""
    exclude: Names = Field(default_factory=list)
    """Subjects to leave out."""
    options: dict[str, Any] = Field(default_factory=dict)
    """The selector's options, such as `method` and `families`."""

    def columns(self) -> Iterable[str]:
        return [self.by] if self.by else []

    def check(self) -> None:
        self._selector().options(**self.options)
        if len(set(self.fits)) < 2:
            raise Error(f"A comparison needs at least two fits, but has only {self.fits[0]!r}.")

    def run(self, inputs: Inputs) -> Result:
        selector = self._selector()
        seed: dict[str, Any] = (
            {"seed": inputs.seed} if "seed" in selector.options.model_fields else {}
        )
        choices = self.model_dump(include={"by", "evidence", "exclude"})
        return cohortfit.compare(inputs.fits, selector, **choices | seed | self.options)

    def _selector(self) -> Selector:
        return cohortfit.get("selector", self.selector or ("between-groups" if self.by else "rfx"))


class Export(Analysis):
    """Tables of the fits and of the other analyses, as NAME.xlsx or as CSV files in NAME/."""

    stored = False

    format: Literal["csv", "xlsx"] = "csv"
    tables: Names = Field(default_factory=list)
    """The tables to write, such as `estimates`. By default, all."""

    def run(self, inputs: Inputs) -> None:
        path = inputs.folder / (f"{inputs.name}.xlsx" if self.format == "xlsx" else inputs.name)
        cohortfit.export(inputs.stores, path, tables=self.tables)
