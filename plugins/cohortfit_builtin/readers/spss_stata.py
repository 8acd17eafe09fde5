"""SPSS and Stata files. Codes that a file declares missing are blank."""

import io
import re
from functools import partial

import pandas as pd

from cohortfit.authoring import DataError, Reader
from cohortfit.data import File, Grid, from_frame, labelled, within_shape


def _from_file(function: str, file: File) -> Grid:
    import pyreadstat

    read = partial(getattr(pyreadstat, function), encoding=file.hints.encoding)
    about = read(io.BytesIO(file.data), metadataonly=True)[1]
    within_shape(about.number_rows or 0, about.number_columns)
    frame, about = read(io.BytesIO(file.data))
    columns = {}
    for name, values in frame.items():
        if about.readstat_variable_types[name] == "float":  # Stata's default has 32 bits
            values = values.astype("float32")
        columns[name] = labelled(name, values, about.variable_value_labels.get(name), file.hints)
    return from_frame(pd.DataFrame(columns))


def _from_stata(file: File) -> Grid:
    """Value labels come last, so a file that was cut short could read without them."""
    if file.data.startswith(b"<stata_dta>") and not file.data.endswith(b"</stata_dta>"):
        raise DataError("The file cannot be read: it is cut short. Copy it again.")
    return _from_file("read_dta", file)


SPSS = Reader(
    name="spss",
    description="An SPSS data file",
    run=partial(_from_file, "read_sav"),
    suffixes=(".sav", ".zsav"),
    recognises=lambda head: head.startswith((b"$FL2", b"$FL3")),
)
STATA = Reader(
    name="stata",
    description="A Stata data file",
    run=_from_stata,
    suffixes=(".dta",),
    recognises=lambda head: bool(re.match(rb"<stata_dta>|[h-s][\x01\x02]\x01", head)),
)
