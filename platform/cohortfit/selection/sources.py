"""Whatever a user hands over, as fits by name or tables, for each condition."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

import cohortfit
from cohortfit._base.errors import DataError
from cohortfit.stores.files import stores_in

Fits = dict[str, xr.DataTree]
Source: TypeAlias = Fits | xr.DataArray | pd.DataFrame | Path
TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xls", ".ods", ".mat", ".gz")


def by_condition(given: Any, *, folders: bool = False) -> dict[str | None, Source]:
    """Each condition's source, or the only source under None.

    With `folders`, each folder or table in a plain list of paths is a condition.
    """
    if folders and isinstance(given, list | tuple) and all(map(_is_path, given)):
        given = _by_folder([Path(each) for each in given])
    if _is_mapping(given) and given and not any(map(_is_fit, given.values())):
        return {str(condition): _source(each) for condition, each in given.items()}
    return {None: _source(given)}


def named_fits(given: Any) -> Fits:
    """Fits by name, from a list or mapping of fits and stores, or from a folder of stores."""
    if _is_mapping(given):
        return {str(name): _checked(_opened(each), each) for name, each in given.items()}
    single = _is_path(given) or isinstance(given, xr.DataTree | xr.Dataset)
    items = [given] if single or not isinstance(given, Iterable) else list(given)
    opened = [(_opened(each), each) for item in items for each in _expanded(item)]
    # Comparisons and checks lie beside the fits, where a folder or `*.nc` picks them up.
    kept = [pair for pair in opened if _kind(pair[0]) == "fit" or not _is_path(pair[1])] or opened
    fits = [_checked(*pair) for pair in kept]
    return dict(zip(_names(fits), fits, strict=True))


def _source(given: Any) -> Source:
    if isinstance(given, list | tuple) and len(given) == 1 and _is_table(given[0]):
        given = given[0]
    if _is_table(given):
        return Path(given)
    if isinstance(given, xr.DataArray | pd.DataFrame):
        return given
    if isinstance(given, np.ndarray) and given.ndim in (2, 3):
        return xr.DataArray(given, dims=("subject", "model", "condition")[: given.ndim])
    return named_fits(given)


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
    return _is_path(given) and Path(given).suffix.lower() in TABLES


def _is_fit(given: Any) -> bool:
    if _is_path(given):
        return not (_is_table(given) or Path(given).is_dir())
    return isinstance(given, xr.DataTree)


def _expanded(item: Any) -> list[Any]:
    if _is_table(item):
        raise DataError(f"{item} is a table of evidence. Give it alone, not among other files.")
    if not (_is_path(item) and Path(item).is_dir()):
        return [item]
    if stores := stores_in(Path(item)):
        return stores
    raise DataError(f"The folder {item} holds no stores (*.nc).")


def _opened(item: Any) -> Any:
    return cohortfit.load(item) if _is_path(item) else item


def _kind(result: Any) -> str:
    return getattr(result, "attrs", {}).get("kind", type(result).__name__)


def _checked(result: Any, origin: Any) -> xr.DataTree:
    if not isinstance(result, xr.DataTree) or "subjects" not in result.children:
        where = f" in {origin}" if _is_path(origin) else ""
        raise DataError(f"Expected fits or a table of evidence, not a {_kind(result)}{where}.")
    return result


def _names(fits: list[xr.DataTree]) -> list[str]:
    """Each model's name, with its predictors where it was fitted more than once."""
    names = [fit.attrs["model"] for fit in fits]
    names = [
        name + _predictors(fit) if names.count(name) > 1 else name
        for name, fit in zip(names, fits, strict=True)
    ]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise DataError(
            f"The model {repeated[0]!r} is given twice. Name the fits, as {{name: fit}} or "
            "NAME=STORE. If they are of different sessions, use the selector between-conditions."
        )
    return names


def _predictors(fit: xr.DataTree) -> str:
    text = fit.attrs.get("predictors", "null")
    predictors = json.loads(text) if text[:1] in '{"' or text == "null" else text
    if isinstance(predictors, dict):
        predictors = ", ".join(f"{name} {formula}" for name, formula in predictors.items())
    return f" [{predictors}]" if predictors else ""
