"""Fits of the same trials, to be checked side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError
from cohortfit._base.results import provenance
from cohortfit.data.cohort import tidy
from cohortfit.fitting.view import Fit, Fits


@dataclass(frozen=True)
class Candidates:
    fits: list[Fit]
    failed: list[str]  # the subjects who failed in any of them

    @classmethod
    def of(cls, named: Fits) -> "Candidates":
        first, *others = fits = list(named.values())
        for other in (each for each in others if each.trials_digest != first.trials_digest):
            raise DataError(
                f"{first.name!r} and {other.name!r} were fitted to different trials. "
                "Check them one at a time."
            )
        failed = sorted(set().union(*(each.failed for each in fits)))
        if len(failed) == first.subjects.sizes["subject"]:
            raise DataError("No subject has estimates in every fit.")
        return cls(fits, failed)

    @property
    def names(self) -> np.ndarray:
        return np.array([each.name for each in self.fits], object)

    def usable(self, cohort: xr.Dataset) -> xr.Dataset:
        return tidy(cohort.drop_sel(subject=self.failed))

    def provenance(self, kind: str, **settings: Any) -> dict[str, Any]:
        about = self.fits[0].about("task") | {"trials": self.fits[0].trials_digest}
        return provenance(kind, **about, failed=self.failed, **settings)
