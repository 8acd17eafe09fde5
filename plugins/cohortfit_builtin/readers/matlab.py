"""MATLAB files."""

import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cohortfit.authoring import DataError, Reader
from cohortfit.data import (
    BYTES,
    LIMITS,
    File,
    Grid,
    Hints,
    choose,
    from_frame,
    key,
    matches,
    within,
)


def from_matlab(file: File) -> Grid:
    """A struct array with an element a subject or a trial, a struct of vectors, or bare vectors."""
    from pymatreader import read_mat

    path, data, hints = file.path, file.data, file.hints
    within(BYTES, _matlab_bytes(path, data))
    content = {name: each for name, each in read_mat(path).items() if not name.startswith("__")}
    structs = {name: fields for name, each in content.items() if (fields := _fields(each))}
    structs["(top level)"] = content
    scores = {
        name: 2 * matches(fields, hints.wanted) + (fields is not content or len(structs) == 1)
        for name, fields in structs.items()
    }
    fields = structs[choose("variable", scores, hints.sheet)]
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


MATLAB = Reader(
    name="matlab",
    description="Structs and vectors in a MAT-file",
    run=from_matlab,
    suffixes=(".mat",),
)
