"""Which fits or tables of evidence belong to which condition."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import DataError
from cohortfit.data.formats import suffix_of, suffixes
from cohortfit.fitting.view import Fit, Fits, open_fits

Source: TypeAlias = Fits | xr.DataArray | pd.DataFrame | Path


def by_condition(given: Any, *, folders: bool = False) -> dict[str | None, Source]:
    """Each condition's source, or the only source under None.

    With `folders`, each folder or table in a plain list of paths is a condition.
    """
    if folders and isinstance(given, list | tuple) and all(map(_is_path, given)):
        given = _by_folder([Path(each) for each in given])
    if _is_mapping(given) and given and not any(map(_is_fit, given.values())):
        return {str(condition): _source(each) for condition, each in given.items()}
    return {None: _source(given)}


def _source(given: Any) -> Source:
    if isinstance(given, list | tuple) and len(given) == 1 and _is_table(given[0]):
        given = given[0]
    if _is_table(given):
        return Path(given)
    if isinstance(given, xr.DataArray | pd.DataFrame):
        return given
    if isinstance(given, np.ndarray) and given.ndim in (2, 3):
        return xr.DataArray(given, dims=("subject", "model", "condition")[: given.ndim])
    for table in filter(_is_table, given if isinstance(given, list | tuple) else ()):
        raise DataError(f"{table} is a table of evidence. Give it alone, not among other files.")
    return open_fits(given)


def _by_folder(paths: list[Path]) -> Any:
    found: dict[Path, list[Path]] = {}
    for path in paths:
        found.setdefault(path.parent if _is_fit(path) else path, []).append(path)
    if len(found) < 2:
        return paths
    distinct = len({place.name for place in found}) == len(found)
    return {place.name if distinct else str(place): each for place, each in found.items()}


def _is_mapping(given: Any) -> bool:
    return isinstance(given, Mapping) and not isinstance(given, xr.DataTree | xr.Dataset)


def _is_path(given: Any) -> bool:
    return isinstance(given, str | PathLike)


def _is_table(given: Any) -> bool:
    return _is_path(given) and suffix_of(Path(given)) in suffixes()


def _is_fit(given: Any) -> bool:
    if _is_path(given):
        return not (_is_table(given) or Path(given).is_dir())
    return isinstance(given, xr.DataTree | Fit)
