"""Leave-one-out prediction from a sampler's draws (Vehtari, Gelman and Gabry 2017)."""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

from cohortfit._base.errors import DataError
from cohortfit._base.names import listed
from cohortfit._base.progress import track
from cohortfit._base.results import described
from cohortfit.display.sections import Section
from cohortfit.fitting.view import Fit, Fits

QUESTIONS = {
    "trial": "This asks which model best predicts another trial of these subjects.",
    "subject": "This asks which model best predicts a whole new subject. It is what hBayesDM "
    "reports, but draws that were fitted to a subject seldom stand in for those without.",
}
LEAST_DRAWS = 100


class Points(NamedTuple):
    """One entry for each thing that is left out in turn."""

    subject: np.ndarray
    elpd: np.ndarray  # its log predictive density when left out
    lppd: np.ndarray  # and when not
    pareto_k: np.ndarray


_found: WeakKeyDictionary[Fit, dict[str, Points]] = WeakKeyDictionary()


def left_out(fit: Fit, unit: str) -> Points:
    """Only one subject's pointwise log-likelihoods are held at a time."""
    known = _found.setdefault(fit, {})
    if unit not in known:
        known[unit] = Points(*map(np.array, zip(*_points(fit, unit), strict=True)))
    return known[unit]


def _points(fit: Fit, unit: str) -> Iterator[tuple[str, float, float, float]]:
    from cohortfit.fitting.pointwise import by_subject  # it imports the compiler

    if _draw_count(fit) < LEAST_DRAWS:
        raise DataError(f"The fit of {fit.name!r} keeps fewer than {LEAST_DRAWS} draws.")
    for subject, values in track(by_subject(fit), "Leaving out", fit.subjects.sizes["subject"]):
        values = values.reshape(-1, values.shape[-1])
        for each in (values.sum(axis=1, keepdims=True) if unit == "subject" else values).T:
            log_weights, k = _smoothed(each)
            whole = np.logaddexp.reduce(each) - np.log(len(each))
            yield subject, np.logaddexp.reduce(each + log_weights), whole, k


def _smoothed(log_likelihoods: np.ndarray) -> tuple[np.ndarray, float]:
    """Normalised log importance weights, and the shape of their tail."""
    from arviz_stats.base import array_stats  # slow to import

    ordered = np.sort(log_likelihoods)
    if ordered[min(len(ordered) // 5, int(3 * len(ordered) ** 0.5)) // 4] - ordered[0] < 1e-9:
        return special.log_softmax(-log_likelihoods), 0.0  # no tail, as where no parameter counts
    log_weights, k = array_stats.psislw(log_likelihoods)
    return log_weights, float(k)


def _draw_count(fit: Fit) -> int:
    sizes = fit.result["subject_posterior"].sizes
    return sizes["chain"] * sizes["draw"]


def by_subjects(fit: Fit, unit: str, ids: np.ndarray) -> np.ndarray:
    """Each subject's elpd. NaN if the subject could not be fitted."""
    points = left_out(fit, unit)
    totals = pd.Series(points.elpd).groupby(points.subject).sum().reindex(ids, fill_value=0.0)
    return np.where(np.isin(ids, fit.failed), np.nan, totals)


def variables(
    conditions: list[Fits], unit: str, ids: np.ndarray, models: np.ndarray
) -> dict[str, xr.Variable]:
    """Over these subjects, with standard errors from the spread over what was left out."""

    def column(model: str, field: str) -> np.ndarray:
        own = [left_out(fits[model], unit) for fits in conditions]
        return np.concatenate([getattr(each, field)[np.isin(each.subject, ids)] for each in own])

    elpd, lppd, k = (np.array([column(m, field) for m in models]) for field in Points._fields[1:])
    gaps, root = elpd - elpd[elpd.sum(axis=1).argmax()], np.sqrt(elpd.shape[1])
    limit = [min(0.7, 1 - 1 / np.log10(_draw_count(conditions[0][each]))) for each in models]
    numbers = {
        "elpd": (elpd.sum(axis=1), f"expected log predictive density of a {unit} left out, summed"),
        "elpd_se": (root * elpd.std(axis=1), "its standard error"),
        "elpd_difference": (gaps.sum(axis=1), "elpd less that of the best model"),
        "elpd_difference_se": (root * gaps.std(axis=1), "its standard error"),
        "p_loo": ((lppd - elpd).sum(axis=1), "effective number of parameters"),
        "pareto_k_max": (k.max(axis=1), "the largest Pareto k"),
        "pareto_k_high": ((k > np.c_[limit]).sum(axis=1), "points whose k is too high to trust"),
    }
    found = {name: described("model", *each) for name, each in numbers.items()}
    return found | {
        "left_out_count": described((), elpd.shape[1], "points left out", unit_name=unit)
    }


def section(result: xr.Dataset) -> Section:
    headers = {"elpd": "elpd", "elpd_difference": "difference", "elpd_difference_se": "its se"}
    headers |= {
        "p_loo": "effective parameters",
        "pareto_k_max": "largest k",
        "pareto_k_high": "high k",
    }
    table = result[list(headers)].to_dataframe().rename(columns=headers)
    table = table.sort_values("elpd", ascending=False, kind="stable")
    unit, count = result["left_out_count"].attrs["unit_name"], int(result["left_out_count"])
    (best, rival), close = (
        table.index[:2],
        table.index[1:][(-table["difference"] <= 2 * table["its se"])[1:]],
    )
    verdict = (
        f"{best} predicts a {unit} that is left out best: it leads {rival} by "
        f"{-table.at[rival, 'difference']:.1f} ± {table.at[rival, 'its se']:.1f}."
    )
    if len(close):
        verdict += f" Within two standard errors of it: {listed(close)}."
    warnings = [
        f"For {name}, Pareto k is too high for {high:,} of {count:,} {unit}s, whose elpd is "
        "likely too good."
        for name, high in table["high k"][table["high k"] > 0].items()
    ]
    notes = [QUESTIONS[unit], "iBIC asks which model made the whole cohort, and can disagree."]
    return Section("Held-out prediction", table.reset_index(), [verdict], warnings, notes)
