"""A calibrated threshold, beside the thresholds of convention."""

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.presentation import Section, cell
from cohortfit.selection.kinds import KINDS

CONVENTIONS = (1, 3.2, 10, 100)


def sections(result: xr.Dataset) -> list[Section]:
    null, alternative = result.attrs["null"], result.attrs["alternative"]
    threshold, observed = result["threshold"].item(), result["observed"].item()
    verdict = (
        f"The data {'reject' if observed > threshold else 'do not reject'} {null} for "
        f"{alternative} at {100 * result.attrs['false_positive_rate']:g}%: their log Bayes "
        f"factor is {observed:.2f} and the threshold {threshold:.2f} "
        f"(p = {cell(result['p_value'].item())})."
    )
    notes = [
        f"The threshold's 95% interval is {result['threshold_lower'].item():.2f} to "
        f"{result['threshold_upper'].item():.2f}. More replicates narrow it.",
        f"From {result.sizes['replicate']} cohorts simulated under each model, and scored by "
        f"{KINDS[result.attrs['evidence']].label}.",
    ]
    return [Section("Calibrated threshold", _rates(result), [verdict], _failures(result), notes)]


def _rates(result: xr.Dataset) -> pd.DataFrame:
    thresholds = np.r_[result["threshold"].item(), np.log(CONVENTIONS)]
    null, alternative = result["log_bayes_factor"].values[..., None]
    return pd.DataFrame(
        {
            "rule": ["calibrated", *(f"Bayes factor over {each}" for each in CONVENTIONS)],
            "log Bayes factor": thresholds,
            "false positives": 1 - (null <= thresholds).mean(0),
            "power": (alternative > thresholds).mean(0),
        }
    )


def _failures(result: xr.Dataset) -> list[str]:
    failed = [status for status in result["status"].values.flat if status != "ok"]
    if not failed:
        return []
    return [f"{len(failed)} replicates count as false positives or misses. The first {failed[0]}"]
