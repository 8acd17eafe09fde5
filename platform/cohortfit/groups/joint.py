"""Fit and compare models in one step."""

import json
from collections.abc import Iterable
from typing import Any

import xarray as xr

from cohortfit._base.errors import Error
from cohortfit._base.results import provenance
from cohortfit.data.cohort import as_node, from_node, only_covariates
from cohortfit.fitting.workflow import COMPARISON, fit_models
from cohortfit.registry import get
from cohortfit.specs.model import Model
from cohortfit.specs.procedures import Engine


def fit_jointly(
    cohort: xr.Dataset,
    models: Iterable[str | Model] | None = None,
    *,
    engine: str | Engine = "hbi",
    **settings: Any,
) -> xr.DataTree:
    """Fit several models at once, each one's group prior to the subjects who use that model.

    Parameters
    ----------
    cohort
        From `read` or `simulate`.
    models
        At least two. By default, the task's standard set.
    engine
        One that fits jointly.
    **settings
        As for `fit_models`.

    Returns
    -------
    xarray.DataTree
        Each model's fit under its name, and their `comparison`, with `frequency`,
        `protected_exceedance` and `attribution`.
    """
    method = get("engine", engine)
    if method.run_jointly is None:
        raise Error(
            f"Engine {method.name!r} fits one model at a time. Use `fit_models` to fit each "
            "separately, or engine 'hbi' to fit them jointly."
        )
    if models is not None:
        models = [models] if isinstance(models, str | Model) else list(models)
        if len(models) < 2:
            raise Error(f"A joint fit needs at least two models, not {len(models)}.")
    fits, comparison = fit_models(cohort, models, engine=method, **settings)
    if comparison is None:
        raise Error("This task has only one standard model. Name at least two to fit jointly.")
    nodes = {fit.attrs["model"]: _without_spare_covariates(fit) for fit in fits}
    shared = {key: fits[0].attrs[key] for key in ("task", "engine", "seed", "options")}
    root = xr.Dataset(attrs=provenance("joint_fit", models=list(nodes), **shared))
    return xr.DataTree(root, {COMPARISON: xr.DataTree(comparison), **nodes})


def _without_spare_covariates(fit: xr.DataTree) -> xr.DataTree:
    cohort, used = from_node(fit["cohort"]), json.loads(fit.attrs["used_covariates"])
    return fit.assign(cohort=as_node(only_covariates(cohort, used)))
