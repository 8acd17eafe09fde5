"""The kinds of evidence that a fit holds, and their checked extraction."""

from typing import NamedTuple

import numpy as np
import xarray as xr

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit.analyses.selection import held_out
from cohortfit.data.cohort import covariate_names
from cohortfit.fitting.view import Fit, Fits


class Kind(NamedTuple):
    label: str
    variable: str
    """The variable of `fit["subjects"]` that holds it."""
    factor: float = 1.0
    """What turns that variable into a log evidence."""
    sampled: bool = False
    group_score: str | None = None
    """The variable of `fit["group"]` that adds a penalty for the group's own parameters."""
    unit: str | None = None
    """What is left out in turn, if it comes from a sampler's draws."""


KINDS = {
    "integrated": Kind("integrated evidence", "log_evidence", sampled=True),
    "loo": Kind("leave-one-subject-out evidence", "log_evidence_loo", sampled=True),
    "laplace": Kind("Laplace evidence", "log_evidence_laplace"),
    "free-energy": Kind("variational free energy", "free_energy"),
    "bic": Kind("BIC", "bic", -0.5),
    "aic": Kind("AIC", "aic", -0.5),
    "ibic": Kind("iBIC", "log_evidence", sampled=True, group_score="ibic"),
    "ilap": Kind("iLap", "log_evidence", sampled=True, group_score="ilap"),
    "psis-trials": Kind("leave-one-trial-out prediction (PSIS-LOO)", "", unit="trial"),
    "psis-subjects": Kind("leave-one-subject-out prediction (PSIS-LOO)", "", unit="subject"),
}
ALIASES = {"leave-one-subject-out": "loo", "leave-one-out": "loo", "variational": "free-energy"}


def kind_named(name: str) -> str:
    key = str(name).lower().replace("_", "-").replace(" ", "-")
    if (key := ALIASES.get(key, key)) not in KINDS:
        raise Error(unknown("kind of evidence", name, KINDS))
    return key


def default_kind(fits: Fits, pooled: bool) -> str:
    """The kind that all the fits offer first. `pooled` asks for one to sum over subjects."""
    kinds = {name: _own_kind(fit, pooled) for name, fit in fits.items()}
    if len(set(kinds.values())) > 1:
        listed = ", ".join(f"{name!r} has {kind}" for name, kind in kinds.items())
        raise DataError(
            f"These fits hold different kinds of evidence: {listed}. "
            "Fit every model with one engine."
        )
    return next(iter(kinds.values()))


def _own_kind(fit: Fit, pooled: bool) -> str:
    if "log_evidence_loo" in fit.subjects:
        return "ibic" if pooled and holds(fit, "ibic") else "loo"
    return _method(fit)


def _method(fit: Fit) -> str:
    return fit.subjects["log_evidence"].attrs.get("method", "integrated")


def holds(fit: Fit, kind: str) -> bool:
    if score := KINDS[kind].group_score:
        return score in fit.group
    if KINDS[kind].unit:
        return "subject_posterior" in fit.result.children
    if kind == "integrated":
        return _method(fit) == kind
    return _method(fit) == kind or KINDS[kind].variable in fit.subjects


def from_fits(fits: Fits, kind: str) -> xr.DataArray:
    """Log evidence (subject, model), with errors, penalties and covariates as coordinates."""
    for name, fit in fits.items():
        if not holds(fit, kind):
            raise DataError(
                f"The fit of {name!r} by the engine {fit.engine!r} holds no "
                f"{KINDS[kind].label}. It holds: {', '.join(k for k in KINDS if holds(fit, k))}."
                + " For PSIS-LOO, fit with a sampler such as mcmc."
                * bool(KINDS[kind].unit)
            )
    _check_alike(fits, kind)
    tables = _aligned(fits)
    columns = [_column(fits[name], table, kind) for name, table in tables.items()]
    values, errors, penalties = (np.stack(part, -1) for part in zip(*columns, strict=True))
    subjects = next(iter(tables.values()))["subject"].values
    coords = {"subject": subjects, "model": list(fits), "penalty": ("model", penalties)}
    coords["standard_error"] = ("subject", "model"), errors
    statuses = [table["status"].values for table in tables.values()]
    coords["status"] = ("subject", "model"), np.stack(statuses, -1)
    return xr.DataArray(values, coords, ("subject", "model"), attrs={"evidence": kind})


def _check_alike(fits: Fits, kind: str) -> None:
    """Engines approximate, and choose their priors, in ways that differ by more than models do.

    A group score also puts a fair price on a pooled fit or a given prior, which search for none.
    """
    made = {
        fit.procedure: name
        for name, fit in fits.items()
        if not KINDS[kind].group_score or (fit.is_hierarchical and not fit.prior_was_given)
    }
    if len(made) > 1:
        ways = " and ".join(f"{name!r} by {procedure}" for procedure, name in made.items())
        raise DataError(
            f"These fits were made in different ways: {ways}. A gap between them would be partly "
            "that of the engines. Fit every model with one engine."
        )


def covariates(fits: Fits) -> dict[str, xr.DataArray]:
    cohorts = [fit.cohort for fit in fits.values() if fit.has_trials]
    return {name: cohort[name] for cohort in cohorts for name in covariate_names(cohort)}


def _column(fit: Fit, table: xr.Dataset, name: str) -> tuple[np.ndarray, ...]:
    """One model's evidences and errors. A group's penalty is shared out, so that sums hold it."""
    kind = KINDS[name]
    if kind.unit:
        elpd = held_out.by_subjects(fit, kind.unit, table["subject"].values)
        return elpd, np.zeros(len(elpd)), np.array(0.0)
    own = _method(fit) == name
    values = table["log_evidence"].values if own else kind.factor * table[kind.variable].values
    errors = np.zeros(len(values))
    if kind.sampled and "log_evidence_se" in table:
        errors = np.nan_to_num(table["log_evidence_se"].values)
        if "ibic_se" in fit.group:  # the error of finding the prior is shared out too
            rest = np.nan_to_num(float(fit.group["ibic_se"]) ** 2 / 4) - errors @ errors
            errors = np.sqrt(errors**2 + max(rest, 0) / len(errors))
    penalty = 0.0
    if kind.group_score:
        penalty = np.nansum(values) + float(fit.group[kind.group_score]) / 2
    return values - penalty / len(values), errors, np.array(penalty / len(values))


def _aligned(fits: Fits) -> dict[str, xr.Dataset]:
    """Each fit's subjects in one order, once they are known to have the same scored trials."""
    tables = {name: fit.subjects for name, fit in fits.items()}
    first, reference = next(iter(tables.items()))
    ids = reference.indexes["subject"]
    for name, table in tables.items():
        clash = f"{first!r} and {name!r} were fitted to different trials"
        if not ids.equals(table.indexes["subject"]):
            if len(odd := ids.symmetric_difference(table.indexes["subject"])):
                raise DataError(f"{clash}: subject {odd[0]!r} is in only one of them.")
            tables[name] = table = table.sel(subject=ids)
        differs = table["fingerprint"].values != reference["fingerprint"].values
        if differs.any():
            raise DataError(f"{clash}: those of subject {ids[differs.argmax()]!r} differ.")
    return tables
