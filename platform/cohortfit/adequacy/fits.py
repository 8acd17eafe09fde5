"""Fits with their models, ready to be replayed or repeated."""

import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, Error
from cohortfit._base.results import provenance
from cohortfit.data.cohort import only_covariates, tidy
from cohortfit.fitting.identity import model_of
from cohortfit.kernel.fingerprints import digest
from cohortfit.selection.sources import named_fits
from cohortfit.specs.model import Model

MAX_REPLICATES = 10_000


@dataclass(frozen=True)
class Fitted:
    name: str
    fit: Any  # a DataTree
    model: Model

    @property
    def cohort(self) -> xr.Dataset:
        """With the covariates that its store holds, so that a fit and its store agree."""
        return only_covariates(tidy(self.fit), json.loads(self.fit.attrs["used_covariates"]))

    @property
    def settings(self) -> dict[str, Any]:
        """What makes `fit` repeat this fit on other trials."""
        attrs = self.fit.attrs
        chosen = {"engine": attrs["engine"], "predictors": json.loads(attrs["predictors"])}
        return chosen | json.loads(attrs["options"])

    @property
    def failed(self) -> set[str]:
        estimates = self.fit["subjects"]["estimate"]
        return set(estimates["subject"].values[np.isnan(estimates.values).any(axis=1)])

    def estimates(self, bound: Any) -> np.ndarray:
        """(subject, parameter), for a `Likelihood` or `Simulator` of some of its subjects."""
        labels = {"subject": bound.cohort["subject"].values, "parameter": list(bound.parameters)}
        return self.fit["subjects"]["estimate"].sel(labels).values


def opened(fits: Any) -> list[Fitted]:
    """From a fit, a store, a folder, or a list or mapping of them."""
    named = named_fits(fits)
    if not named:
        raise Error("Give at least one fit.")
    for name, fit in named.items():
        if "cohort" not in fit.children:
            raise Error(f"The fit of {name!r} lacks its trials. Load it with `trials=True`.")
    return [Fitted(name, fit, model_of(fit)) for name, fit in named.items()]


def only(fits: list[Fitted], purpose: str) -> Fitted:
    if len(fits) > 1:
        raise Error(f"{purpose} takes one fit, not {len(fits)}.")
    return fits[0]


def trials_digest(fit: Any) -> str:
    return digest(fit["subjects"]["fingerprint"].values)


@dataclass(frozen=True)
class Candidates:
    """Fits of the same trials, and the subjects who failed in any of them."""

    fits: list[Fitted]
    failed: list[str]

    @classmethod
    def of(cls, given: Any) -> "Candidates":
        first, *others = fits = opened(given)
        for other in others:
            if trials_digest(other.fit) != trials_digest(first.fit):
                raise DataError(
                    f"{first.name!r} and {other.name!r} were fitted to different trials. "
                    "Check them one at a time."
                )
        failed = sorted(set().union(*(each.failed for each in fits)))
        if len(failed) == first.fit["subjects"].sizes["subject"]:
            raise DataError("No subject has estimates in every fit.")
        return cls(fits, failed)

    @property
    def names(self) -> np.ndarray:
        return np.array([each.name for each in self.fits], object)

    def usable(self, cohort: xr.Dataset) -> xr.Dataset:
        return tidy(cohort.drop_sel(subject=self.failed))

    def provenance(self, kind: str, **settings: Any) -> dict[str, Any]:
        fit = self.fits[0].fit
        about = {"task": fit.attrs["task"], "trials": trials_digest(fit), "failed": self.failed}
        if "simulated" in fit["cohort"].attrs:
            about["simulated"] = fit["cohort"].attrs["simulated"]
        return provenance(kind, **about, **settings)


def whole(name: str, value: Any, least: int, most: int = MAX_REPLICATES) -> int:
    if not isinstance(value, int | np.integer) or not least <= value <= most:
        raise Error(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
    return int(value)
