"""Model recovery: which models a design can tell apart."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.presentation import Section
from cohortfit.presentation._checks import basis, failures
from cohortfit.selection.kinds import KINDS

RELIABLE = 0.8


def measure_label(name: str) -> str:
    return KINDS[name].label if name in KINDS else "random effects"


def sections(result: xr.Dataset) -> list[Section]:
    first, names = result.isel(measure=0), result["true_model"].values
    label, confusion = measure_label(first["measure"].item()), first["confusion"].values
    verdict = f"By {label}, the true model wins {first['accuracy'].item():.0%} of the cohorts."
    rivals = np.where(np.eye(len(names)), -1, confusion).argmax(axis=1)
    warnings = [
        f"{names[k]} wins only {confusion[k, k]:.0%} of its own cohorts, and {names[rival]} "
        f"{confusion[k, rival]:.0%} of them."
        for k, rival in enumerate(rivals)
        if confusion[k, k] < RELIABLE
    ]
    cohorts = (
        f"{result.sizes['replicate']} cohorts a model, of {result.attrs['subject_count']} subjects "
        f"by {result.attrs['trial_count']} trials"
    )
    table = {
        "model": names,
        "wins when true": np.diag(confusion),
        "true when it wins": np.diag(first["inversion"].values),
    }
    measures = {
        "measure": [measure_label(name) for name in result["measure"].values],
        "true model wins": result["accuracy"].values,
        "cohorts scored": result["decided"].values.sum(axis=1),
    }
    warnings += failures(result["status"].values.flat)
    return [
        Section(
            "Model recovery", pd.DataFrame(table), [verdict], warnings, [basis(result, cohorts)]
        ),
        Section("Under each measure", pd.DataFrame(measures)),
    ]
