"""The x axes of summaries. Each takes a frame of trials in order."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from cohortfit_builtin.tasks.histories import episodes


def stretches(trials: pd.DataFrame, resets: Iterable[str], length: int) -> pd.Series:
    """Each trial's stretch of `length` trials, counted from 1 since learning began."""
    return trials.groupby(episodes(trials, resets)).cumcount() // length + 1


def quantile_bins(values: pd.Series, count: int) -> pd.Series:
    """The median of each value's bin, among bins of about equal size. Ties stay together."""
    return values.groupby(np.ceil(values.rank(pct=True) * count)).transform("median")
