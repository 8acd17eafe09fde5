"""Workbooks, MATLAB files and JSON as grids. Each library is imported when its format is met."""

import io
import json
import re
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohortfit.data.cells import key, text
from cohortfit.data.layout import HEAD, Grid, Hints, find_header, matches
from cohortfit.data.limits import BYTES, LIMITS, within, within_shape
from cohortfit.errors import DataError, unknown


def from_frame(frame: pd.DataFrame) -> Grid:
    """A frame's rows are numbered from 1. A named index counts as columns."""
    within_shape(*frame.shape)
    if levels := [name for name in frame.index.names if name and name not in frame]:
        frame = frame.reset_index(levels)
    columns = [column for _, column in frame.items()]
    return Grid([*map(text, frame.columns)], columns, np.arange(1, len(frame) + 1))


def _choose(what: str, scores: Mapping[str, int], chosen: str | None) -> str:
    """The one sheet or variable that names most of the wanted columns."""
    if chosen is not None:
        if chosen not in scores:
            raise DataError(unknown(what, chosen, scores))
        return chosen
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if not best:
        raise DataError("The file holds no table.")
    if len(best) > 1:
        raise DataError(f"Each {what} of {best} could hold the table. Name one with `sheet`.")
    return best[0]


def from_workbook(data: bytes, hints: Hints) -> Grid:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(io.BytesIO(data)):
        _check_extent(zipfile.ZipFile(io.BytesIO(data)))
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = {
        name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
    }
    scores = {
        name: max(matches(row, hints.wanted) for row in sheet.to_python(nrows=HEAD))
        for name, sheet in sheets.items()
        if sheet.height
    }
    sheet = sheets[_choose("sheet", scores, hints.sheet)]
    within_shape(sheet.total_height + 1, sheet.total_width + 1)
    rows = sheet.to_python(skip_empty_area=False)
    top = find_header(rows[:HEAD], hints.wanted)
    body = np.array(rows, object)[top + 1 :]
    lines = np.arange(top + 2, len(rows) + 1)
    return Grid([*map(text, rows[top])], [*map(_typed, body.T)], lines)


def _check_extent(book: zipfile.ZipFile) -> None:
    """A sheet is loaded as a full rectangle, so one stray cell far away would exhaust memory."""
    within(BYTES, sum(each.file_size for each in book.filelist))
    for name in book.namelist():
        if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name):
            rows, columns = 0, set()
            for cell in re.finditer(rb'<c r="([A-Z]{1,3})(\d+)"[^>/]*>', book.read(name)):
                rows = max(rows, int(cell[2]))
                columns.add(cell[1])
            last = max(columns, key=lambda letters: (len(letters), letters), default=b"")
            within_shape(rows, sum((each - 64) * 26**k for k, each in enumerate(last[::-1])))


def _typed(cells: np.ndarray) -> pd.Series:
    return pd.Series(cells, dtype=object).mask(cells == "").infer_objects()


def from_json(data: bytes, hints: Hints) -> Grid:
    """An array of rows, a row a line, or an object that holds the rows or the columns."""
    try:
        content = json.loads(data)
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise
        content = [json.loads(line) for line in data.splitlines() if line.strip()]
    if isinstance(content, dict):
        content = _rows_within(content, hints)
    # Servers append each subject's array of rows to one file.
    rows = [row for each in content for row in (each if isinstance(each, list) else [each])]
    if not all(isinstance(row, dict) for row in rows):
        raise DataError("Expected JSON with one object a row.")
    within_shape(len(rows), len({name for row in rows for name in row}))
    return from_frame(pd.DataFrame(rows, dtype=object).infer_objects())


def _rows_within(content: dict[str, Any], hints: Hints) -> list[Any]:
    lists = {name: each for name, each in content.items() if isinstance(each, list) and each}
    shared = {name: each for name, each in content.items() if not isinstance(each, list | dict)}
    scores = {
        name: matches({field for row in rows for field in row}, hints.wanted)
        for name, rows in lists.items()
        if all(isinstance(row, dict) for row in rows)
    }
    if scores:
        return [shared | row for row in lists[_choose("array", scores, hints.sheet)]]
    return pd.DataFrame(lists | shared).to_dict("records") if lists else [content]


def from_matlab(path: Path, data: bytes, hints: Hints) -> Grid:
    """A struct array with an element a subject or a trial, a struct of vectors, or bare vectors."""
    from pymatreader import read_mat

    within(BYTES, _matlab_bytes(path, data))
    content = {name: each for name, each in read_mat(path).items() if not name.startswith("__")}
    structs = {name: fields for name, each in content.items() if (fields := _fields(each))}
    structs["(top level)"] = content
    scores = {
        name: 2 * matches(fields, hints.wanted) + (fields is not content or len(structs) == 1)
        for name, fields in structs.items()
    }
    fields = structs[_choose("variable", scores, hints.sheet)]
    nested = [each for each in fields.values() if isinstance(each, list) and _holds_vectors(each)]
    if not nested:
        return from_frame(_element(fields, hints))
    lists = {n: v for n, v in fields.items() if isinstance(v, list) and len(v) == len(nested[0])}
    frames = [
        _element(dict(zip(lists, values, strict=True)), hints)
        for values in zip(*lists.values(), strict=True)
    ]
    if not matches(lists, hints.ids):
        frames = [each.assign(subject=f"s{k:03}") for k, each in enumerate(frames, 1)]
    return from_frame(pd.concat(frames, ignore_index=True))


def _matlab_bytes(path: Path, data: bytes) -> int:
    """The size of a MATLAB file's arrays, without keeping them."""
    if data[512:516] == b"\x89HDF":
        import h5py

        sizes: list[int] = []
        with h5py.File(path) as file:
            file.visititems(lambda _, node: sizes.append(getattr(node, "nbytes", 0)))
        return sum(sizes)
    total, start = 0, 128
    while data[126:128] == b"IM" and start + 8 <= len(data) and total <= LIMITS[BYTES]:
        kind, size = map(int, np.frombuffer(data, "<u4", 2, start))
        if kind == 15:  # compressed, and the tag within gives its full size
            tag = zlib.decompressobj().decompress(data[start + 8 : start + 1032], 8)
            total += int.from_bytes(tag[4:], "little")
        start += 8 + size
    return total


def _fields(value: Any) -> dict[str, Any]:
    """A struct, or a cell array of structs, by field."""
    if isinstance(value, list) and value and all(isinstance(each, dict) for each in value):
        return {name: [each.get(name) for each in value] for name in value[0]}
    return value if isinstance(value, dict) else {}


def _holds_vectors(values: list[Any]) -> bool:
    return any(isinstance(each, np.ndarray | list) and len(each) > 1 for each in values)


def _element(fields: Mapping[str, Any], hints: Hints) -> pd.DataFrame:
    """Vectors with a value a trial, and scalars. A matrix gives `name_1`, `name_2`..."""
    arrays = {n: v for n, v in fields.items() if isinstance(v, list) or np.ndim(v)}
    lengths = {n: len(v) for n, v in arrays.items() if key(n) in hints.wanted and len(v)}
    if len(set(lengths.values())) > 1:
        raise DataError(f"The fields of one subject differ in length: {lengths}.")
    count = max(lengths.values() or map(len, arrays.values()), default=0)
    columns: dict[str, Any] = {n: v for n, v in fields.items() if np.isscalar(v)}
    for name, values in arrays.items():
        if len(values) == count and isinstance(values, list):
            columns[name] = [each if np.isscalar(each) else None for each in values]
        elif len(values) == count and values.ndim == 2:
            columns |= {f"{name}_{k}": each for k, each in enumerate(values.T, 1)}
        elif len(values) == count and values.ndim == 1:
            columns[name] = values
    return pd.DataFrame(columns, index=range(count))
