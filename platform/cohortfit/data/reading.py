"""Reads a table of trials into a cohort."""

from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.data.cohort import assemble, natural_order
from cohortfit.registry import get
from cohortfit.specs.columns import Index


def read(source: Any, task: Any, **options: Any) -> xr.Dataset:
    """A cohort from a clean CSV file or a DataFrame."""
    task = get("task", task)
    source = source[0] if isinstance(source, list) else source
    frame = (
        source if isinstance(source, pd.DataFrame) else pd.read_csv(source, dtype={"subject": str})
    )
    codes, ids = pd.factorize(frame["subject"].astype(str))
    order = natural_order(ids)
    keys = [name for name in task.order if name in frame]
    frame = frame.assign(subject=np.argsort(order)[codes]).sort_values(["subject", *keys])
    groups = frame.groupby("subject")
    trials, covariates, sizes = {}, {}, dict(frame.attrs.get("sizes", {}))
    for name in frame.columns.drop("subject"):
        column = task.columns.get(name)
        if column or name in keys or groups[name].nunique(dropna=False).max() > 1:
            trials[name] = frame[name].to_numpy()
        else:
            covariates[name] = groups[name].first().to_numpy()
        if isinstance(column, Index):
            sizes[column.dimension] = max(sizes.get(column.dimension, 2), int(frame[name].max()))
    return assemble(task, ids[order], groups.size().to_numpy(), trials, covariates, sizes)
