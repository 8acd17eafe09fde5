"""A cohort's columns as steps see them: floats, with -1 for a blank position and NaN otherwise."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError
from cohortfit.data.cohort import is_blank, levels, subject_of_row, trial_values
from cohortfit.specs.columns import Code, Column, Index, Label, Number
from cohortfit.specs.variation import Slope


def labels_of(
    cohort: xr.Dataset, name: str, column: Column, sizes: Mapping[str, int]
) -> np.ndarray:
    """What a discrete column's 0, 1, ... stand for."""
    if isinstance(column, Code):
        return np.array(column.codes, object if isinstance(column.codes[0], str) else int)
    if isinstance(column, Index):
        return np.arange(1, sizes[column.dimension] + 1)
    return levels(trial_values(cohort, name)) if name in cohort.variables else np.zeros(1, int)


def encode(
    cohort: xr.Dataset, name: str, column: Column, labels: np.ndarray | None
) -> tuple[Any, Any]:
    """A column's cells, and where they are blank. An absent column is one value for all rows."""
    if name not in cohort.variables:
        if isinstance(column, Number):
            return math.nan if column.default is None else column.default, column.default is None
        return (0, False) if isinstance(column, Label) else (-1, True)
    if labels is None:
        values = _numbers(cohort, name)
        return values, is_blank(values)
    values = trial_values(cohort, name)
    encoded = positions_among(values, labels)
    blank = encoded < 0
    if len(wrong := values[blank][~is_blank(values[blank])]):
        raise DataError(f"Column {name!r} holds {wrong[0]}, not one of {labels.tolist()}.")
    return encoded, blank


def positions_among(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each value's position among the labels, or a negative number."""
    if values.dtype.kind == labels.dtype.kind == "i" and (np.diff(labels) == 1).all():
        return np.where(values <= labels[-1], values - labels[0], -1)
    codes, found = pd.factorize(values)
    position = {label: k for k, label in enumerate(labels.tolist())}
    return np.array([*(position.get(each, -1) for each in found.tolist()), -1])[codes]


def term_values(cohort: xr.Dataset, slope: Slope) -> np.ndarray:
    """What a slope multiplies on each row. A blank cell counts as that subject's mean."""
    product, subject = np.ones(cohort.sizes["obs"]), subject_of_row(cohort)
    for name, scaled in slope.factors:
        values = pd.Series(_numbers(cohort, name), dtype=float)
        if np.isinf(values).any() or values.isna().all():
            raise DataError(f"Cannot regress on {name!r}: it is wholly blank, or is infinite.")
        own = values.groupby(subject)
        mean = own.transform("mean")
        if scaled:
            sd = own.transform("std")
            values = (values - mean) / sd.where(sd > 1e-12 * mean.abs())
        product *= (values if scaled else values.fillna(mean)).fillna(0).to_numpy()
    return product


def _numbers(cohort: xr.Dataset, name: str) -> np.ndarray:
    values = trial_values(cohort, name)
    if values.dtype.kind in "OUT":
        try:
            return np.where(values == "", math.nan, values).astype(float)
        except ValueError:
            raise DataError(
                f"Column {name!r} holds text where the model needs numbers. To give a parameter "
                "one value for each label, use `split`."
            ) from None
    return values
