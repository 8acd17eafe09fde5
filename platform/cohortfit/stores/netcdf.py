"""Datasets to and from netCDF groups, in the conventions that xarray reads.

Where netCDF cannot hold a name, type or attribute as it is, the `cohortfit_encoding` attribute
says how to restore it. xarray's own writer is not used: it starts Dask where that is installed,
and encodes text one cell at a time.

Groups are read by netCDF4 and written by h5netcdf. On Windows the netCDF library cannot create a
file under a name such as `数据`, and in memory it forgets the order of the variables.
"""

import json
import re
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np
import pandas as pd
import xarray as xr

from cohortfit._base.errors import StoreError
from cohortfit._base.names import is_storable, stand_ins

LOCK = threading.Lock()  # the netCDF and HDF5 libraries are not safe across threads
ENCODING = "cohortfit_encoding"
MAX_BYTES = 2**33
FILTERS = {"compression": "gzip", "compression_opts": 1, "shuffle": True, "fletcher32": True}
TIME_UNITS = {"s": "seconds", "ms": "milliseconds", "us": "microseconds", "ns": "nanoseconds"}


def write_group(group: Any, dataset: xr.Dataset, added: Mapping[str, Any], **notes: Any) -> None:
    """`added` are attributes for other readers, which `read_group` leaves out again."""
    names: list[Any] = [*dataset.sizes, *dataset.variables]
    for name in (each for each in names if not isinstance(each, str)):
        raise StoreError(f"Names in a store must be text, and {name!r} is not.")
    legal = {name: name for name in names}
    legal |= stand_ins(legal)
    group.dimensions = {legal[dim]: size for dim, size in dataset.sizes.items()}
    for name, variable in dataset.variables.items():
        _write_variable(group, name, variable, legal)
    if extra := [name for name in dataset.coords if name not in dataset.dims]:
        added = {**added, "coordinates": " ".join(legal[name] for name in extra)}
        notes["coordinates"] = extra
    _write_attributes(group, dataset.attrs, added, notes)


def read_group(group: Any) -> tuple[xr.Dataset, dict[str, Any]]:
    """A group as it was written, and the notes that were written with it."""
    if sum(v.size * np.dtype(v.dtype).itemsize for v in group.variables.values()) > MAX_BYTES:
        raise StoreError(f"The group {group.path} unpacks past the limit of {MAX_BYTES:,} bytes.")
    attributes, notes = read_attributes(group)
    dataset = xr.Dataset(dict(map(_read_variable, group.variables.values())), attrs=attributes)
    return dataset.set_coords([n for n in notes.get("coordinates", ()) if n in dataset]), notes


def groups(group: Any) -> Iterator[Any]:
    yield group
    for child in group.groups.values():
        yield from groups(child)


def read_attributes(holder: Any) -> tuple[dict[str, Any], dict[str, Any]]:
    found = {k: v.item() if isinstance(v, np.generic) else v for k, v in holder.__dict__.items()}
    notes = json.loads(found.pop(ENCODING, "{}"))
    for name in (*notes.get("added", ()), "_FillValue"):
        found.pop(name, None)
    return found | notes.get("attributes", {}), notes


def _write_attributes(
    holder: Any, own: Mapping[Any, Any], added: Mapping[str, Any], notes: dict[str, Any]
) -> None:
    plain = {name: value for name, value in own.items() if _is_plain(name, value)}
    added = {name: value for name, value in added.items() if name not in plain}
    notes |= {"added": list(added), "attributes": {n: own[n] for n in own if n not in plain}}
    if notes := {key: value for key, value in notes.items() if value not in ([], {})}:
        plain[ENCODING] = json.dumps(notes, default=_as_json)
    for name, value in (plain | added).items():
        # As characters where possible: older readers know no attribute of the string type.
        holder.attrs[name] = np.bytes_(value) if _is_ascii(value) else value


def _is_ascii(value: Any) -> bool:
    return isinstance(value, str) and value.isascii()


def _is_plain(name: Any, value: Any) -> bool:
    if isinstance(value, str):
        fits = not re.search("[\0\ud800-\udfff]", value)
    else:
        numbers = np.asarray(value if isinstance(value, int | float | np.generic) else None)
        fits = numbers.dtype.kind in "iuf"
    if not isinstance(name, str):
        raise StoreError(f"Names in a store must be text, and {name!r} is not.")
    return fits and is_storable(name) and not name.startswith("_")


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise StoreError(f"An attribute holds a {type(value).__name__}, which a store cannot keep.")


def _write_variable(group: Any, name: Any, variable: xr.Variable, legal: Mapping[Any, str]) -> None:
    values, dims = variable.values, [legal[dim] for dim in variable.dims]
    notes: dict[str, Any] = {} if legal[name] == name else {"name": name}
    if values.dtype == object and (absent := pd.isna(values)).any():
        values = np.where(absent, "", values)
        notes["absent"] = np.flatnonzero(absent).tolist()
    encoded, added = _encode(name, values)
    if "cf_role" in variable.attrs and dims and group.name == "/":
        # Only strings label a dimension for CF's readers, which look at the root alone.
        stored = group.create_variable(legal[name], dims, h5py.string_dtype(), values)
        _write_attributes(stored, variable.attrs, {"long_name": legal[name]}, notes)
        return
    values = encoded
    if tuple(dims) != variable.dims:
        notes["dims"] = variable.dims
    if added:
        notes["dtype"] = variable.values.dtype.str
    if values.ndim > len(dims):
        dims.append(f"characters_{values.shape[-1]}")
        if dims[-1] not in group.dimensions:
            group.dimensions[dims[-1]] = values.shape[-1]
    storage = {**FILTERS, "chunks": True} if dims else {}
    stored = group.create_variable(legal[name], dims, values.dtype, values, **storage)
    _write_attributes(stored, variable.attrs, {"long_name": legal[name], **added}, notes)


def _read_variable(stored: Any) -> tuple[str, xr.Variable]:
    stored.set_auto_maskandscale(False)
    stored.set_auto_chartostring(False)
    attributes, notes = read_attributes(stored)
    values = np.asarray(stored[...])
    if values.dtype == "S1":
        values = _decode_text(values)
    if "dtype" in notes:
        values = values.astype(notes["dtype"], copy=False)
    if "absent" in notes:
        values.flat[notes["absent"]] = np.nan
    dims = notes.get("dims", stored.dimensions[: values.ndim])
    return notes.get("name", stored.name), xr.Variable(dims, values, attributes)


def _encode(name: str, values: np.ndarray) -> tuple[np.ndarray, dict[str, str]]:
    """Values in a type that netCDF has, with the attributes from which xarray restores them."""
    kind = values.dtype.kind
    if kind in "iuf" and values.dtype != np.float16:
        return values, {}
    if kind == "b":
        return values.astype(np.int8), {"dtype": "bool"}
    if kind in "Mm":
        since = " since 1970-01-01" if kind == "M" else ""
        return values.view(np.int64), {
            "units": TIME_UNITS[np.datetime_data(values.dtype)[0]] + since
        }
    return _encode_text(name, values), {"_Encoding": "utf-8"}


def _encode_text(name: str, values: np.ndarray) -> np.ndarray:
    """Characters, because netCDF can neither compress nor checksum its string type."""
    cells = values.ravel().tolist()
    if odd := set(map(type, cells)) - {str, np.str_}:
        raise StoreError(
            f"The variable {name!r} holds objects of type {odd.pop().__name__}. "
            "A store keeps variables that are all numbers, all times or all text."
        )
    positions = {text: k for k, text in enumerate(dict.fromkeys(cells))}
    if any(re.search("\0$|[\ud800-\udfff]", text) for text in positions):
        raise StoreError(f"The variable {name!r} holds text that ends in NUL or is not Unicode.")
    distinct = np.array([text.encode() for text in positions], "S")
    if len(cells) * distinct.itemsize > MAX_BYTES:
        raise StoreError(f"The text of {name!r} unpacks past the limit of {MAX_BYTES:,} bytes.")
    codes = np.fromiter(map(positions.__getitem__, cells), np.intp, len(cells))
    return distinct[codes].view("S1").reshape(*values.shape, distinct.itemsize)


def _decode_text(characters: np.ndarray) -> np.ndarray:
    cells = np.ascontiguousarray(characters).view(f"S{characters.shape[-1]}")
    codes, distinct = pd.factorize(cells.ravel().astype(object))
    texts = np.array([each.decode() for each in distinct], object)
    return texts[codes].reshape(characters.shape[:-1])
