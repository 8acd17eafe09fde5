"""R's .rds and .RData files. They are parsed as data, and no R code in them runs."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from cohortfit.authoring import Reader
from cohortfit.data import ROW_NAMES, File, Grid, Hints, choose, from_frame, labelled, matches

DAYS = {"Date": "D", "POSIXct": "s"}


def from_r(file: File) -> Grid:
    from rdata.conversion import DEFAULT_CLASS_MAP, convert
    from rdata.parser import parse_data

    def data_frame(columns: Any, attributes: Mapping[str, Any]) -> pd.DataFrame:
        plain = {name: _column(name, each, file.hints) for name, each in columns.items()}
        return DEFAULT_CLASS_MAP["data.frame"](plain, attributes)

    classes: dict[Any, Any] = {**DEFAULT_CLASS_MAP, "data.frame": data_frame}
    classes["haven_labelled"] = lambda values, attributes: (values, attributes)
    for name, unit in DAYS.items():
        classes[name] = lambda values, _, unit=unit: pd.to_datetime(values, unit=unit).astype(str)
    tables: dict[str, pd.DataFrame] = {}
    with warnings.catch_warnings(action="ignore"):  # of each class that is read as its parent
        parsed = parse_data(file.data)
        for name, each in _objects(parsed.object):
            # A workspace also holds functions and models, which the library cannot convert.
            with suppress(*[AssertionError, NotImplementedError] * bool(name)):
                own = replace(parsed, object=each)
                tables |= _tables(convert(own, classes, default_encoding=file.hints.encoding), name)
    scores = {name: matches(table.columns, file.hints.wanted) for name, table in tables.items()}
    table = tables[choose("data frame", scores, file.hints.sheet)]
    if table.index.dtype.kind not in "iu" and ROW_NAMES in file.hints.ids:
        table.insert(0, ROW_NAMES, table.index)
    return from_frame(table.reset_index(drop=True))


def _objects(node: Any) -> Iterator[tuple[str, Any]]:
    """The one object of an .rds file, or each of a workspace's with its name."""
    from rdata.conversion import convert

    if node.info.type.name != "LIST":
        yield "", node
    while node.info.type.name == "LIST":
        yield str(convert(node.tag)), node.value[0]
        node = node.value[1]


def _column(name: str, values: Any, hints: Hints) -> Any:
    """As haven keeps a column of SPSS or Stata: with its labels, and its codes for missing."""
    if not isinstance(values, tuple):
        return values
    codes, attributes = pd.Series(values[0]), values[1]
    codes = codes.mask(codes.isin(attributes.get("na_values", [])))
    if "na_range" in attributes:
        codes = codes.mask(codes.between(*attributes["na_range"]))
    named = attributes.get("labels")
    labels = (
        None if named is None else dict(zip(named.values, named[named.dims[0]].values, strict=True))
    )
    return labelled(name, codes, labels, hints).to_numpy()


def _tables(content: Any, path: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each data frame and matrix, by its dotted path among lists."""
    if isinstance(content, pd.DataFrame):
        yield path, content
    elif isinstance(content, xr.DataArray | np.ndarray) and content.ndim == 2:
        table = xr.DataArray(content).to_pandas()
        yield path, table.rename(columns=lambda k: k if isinstance(k, str) else f"V{k + 1}")
    elif isinstance(content, dict):
        for name, each in content.items():
            yield from _tables(each, f"{path}.{name}".lstrip("."))


R_DATA = Reader(
    name="r",
    description="A data frame or matrix in one of R's .rds or .RData files",
    run=from_r,
    suffixes=(".rds", ".rdata", ".rda"),
    recognises=lambda head: bool(re.match(rb"RD[XA][23]\n|X\n\0\0\0[\x02\x03]|A\n[23]\n", head)),
)
