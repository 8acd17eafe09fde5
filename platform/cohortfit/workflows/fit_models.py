"""The main job: fit several models to a cohort, compare them, and archive it all."""

import logging
from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

import xarray as xr

from cohortfit._base.errors import DataError, Error
from cohortfit.analyses.selection.compare import compare
from cohortfit.data.cohort import task_of, tidy
from cohortfit.fitting.assembly import DEFAULT_ENGINE, run_engine
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.likelihood import matching
from cohortfit.registry import get
from cohortfit.specs.model import Model
from cohortfit.specs.procedures import Engine
from cohortfit.stores.archive import save
from cohortfit.stores.files import check_folder
from cohortfit.stores.ownership import check_ours

COMPARISON = "comparison"

logger = logging.getLogger("cohortfit")


def fit_models(
    cohort: xr.Dataset,
    models: Iterable[str | Model] | None = None,
    *,
    engine: str | Engine = DEFAULT_ENGINE,
    out: str | PathLike[str] | None = None,
    replace: bool = False,
    **settings: Any,
) -> tuple[list[xr.DataTree], xr.Dataset | None]:
    """Fit each model and, if there are several, compare them.

    Parameters
    ----------
    cohort
        From `read` or `simulate`.
    models
        By default, the task's standard set.
    engine
        As for `fit`. Engine ``"hbi"`` fits the models jointly.
    out
        A folder for `<model>.nc` and `comparison.nc`. Nothing is written until every fit is done.
    replace
        Displace even files that cohortfit did not write.
    **settings
        As for `fit`.

    Returns
    -------
    The fits, and their comparison or None.
    """
    chosen = _checked(cohort, list(models or task_of(tidy(cohort)).standard_models))
    if out is not None:
        check_folder(out)
        for name in (COMPARISON, *(model.name for model in chosen)):
            check_ours(Path(out) / f"{name}.nc", replace)
    fits = run_engine(cohort, chosen, get("engine", engine), **settings)
    if out is not None:
        for each in fits:
            save(each, Path(out) / f"{each.attrs['model']}.nc", replace=replace)
    if len(fits) == 1:
        if out is not None and (earlier := Path(out) / f"{COMPARISON}.nc").exists():
            logger.warning("%s is from an earlier run, and does not hold this fit.", earlier)
        return fits, None

    try:
        comparison = compare(fits)
    except DataError as error:
        raise DataError(f"{error} The fits are in {out}." if out else str(error)) from None
    if out is not None:
        save(comparison, Path(out) / f"{COMPARISON}.nc", replace=replace)
    return fits, comparison


def _checked(cohort: xr.Dataset, models: list[str | Model]) -> list[Model]:
    """So that a slip in the last model's name does not wait for the first model's fit."""
    if not models:
        raise Error("This task has no standard set. Name the models to fit.")
    blueprints = [Blueprint.of(model) for model in models]
    names = [COMPARISON, *(each.model.name.lower() for each in blueprints)]
    for blueprint in blueprints:
        matching(cohort, blueprint)
        if names.count(blueprint.model.name.lower()) > 1:
            raise blueprint.error("would share its file name with another result.")
    return [each.model for each in blueprints]
