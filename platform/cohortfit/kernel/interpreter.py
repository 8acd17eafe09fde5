"""Runs a compiled loop again as plain Python, where a fault has a traceback.

It serves only to find a line. Indices depend on the data alone, so one lane stands for all.
"""

import math
import time
from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np
from numba import types

from cohortfit._base.closure import rebuild
from cohortfit._base.errors import ModelError
from cohortfit.kernel import records

PATIENCE = 10.0  # seconds: a fault deep in a large cohort is reported without its line


class Table:
    """A checked view of memory. With no shape, it is one number."""

    def __init__(self, name: str, cells: np.ndarray, element: Any, shape: tuple[int, ...]) -> None:
        self.name, self.cells, self.element, self.shape = name, cells, element, shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        part = self._part(index)
        if part.shape:
            return part
        return np.int64(part.cells[0]) if self.element == types.int64 else part.cells[0]

    def __setitem__(self, index: Any, value: Any) -> None:
        self._part(index).cells[0] = value

    def _part(self, index: Any) -> "Table":
        indices, offset = index if isinstance(index, tuple) else (index,), 0
        for axis, each in enumerate(indices):
            if not 0 <= each < self.shape[axis] or each != int(each):
                raise IndexError(
                    f"The index {each:g} is outside {self.name}, "
                    f"which runs from 0 to {self.shape[axis] - 1}."
                )
            offset += int(each) * math.prod(self.shape[axis + 1 :]) * records.width(self.element)
        return Table(self.name, self.cells[offset:], self.element, self.shape[len(indices) :])


class Record:
    def __init__(self, kind: records.Record, cells: np.ndarray) -> None:
        vars(self).update(_kind=kind, _cells=cells)

    def __getattr__(self, name: str) -> Any:
        if name == "has" and name not in self._kind.fields:
            return SimpleNamespace(**{each: self._has(each) for each in self._kind.fields})
        if name in self._kind.guarded and not self._has(name):
            raise ModelError(records.blank_read(name))
        return self._field(name)[()]

    def _has(self, name: str) -> bool:
        field = self._kind.fields[name]
        least = 0 if field.element == types.int64 else -math.inf
        return bool((self._cells[field.offset : field.stop] >= least).all())

    def __setattr__(self, name: str, value: Any) -> None:
        self._field(name)[()] = value

    def _field(self, name: str) -> Table:
        element, offset, shape = self._kind.fields[name]
        return Table(f"the {self._kind.label} {name!r}", self._cells[offset:], element, shape)


def _cells(memory: Any) -> np.ndarray:
    if isinstance(memory, np.ndarray):
        return memory.reshape(-1)
    return memory.cells if isinstance(memory, Table) else memory._cells


def first_fault(loop: Any, arguments: Sequence[Any], *, nan: bool) -> Exception | None:
    """What the loop raises as plain Python. With `nan`, to make a NaN is a fault too."""
    deadline = time.monotonic() + PATIENCE

    def as_table(element: Any, memory: Any, offset: int, length: int) -> Table:
        if time.monotonic() > deadline:
            raise TimeoutError
        return Table("a table", _cells(memory)[offset:], element, (length,))

    stand_ins = {
        id(records.as_table): as_table,
        id(records.as_record): lambda kind, memory, at: Record(kind, _cells(memory)[at:]),
        id(records.scratch): lambda kind, n: as_table(
            kind, np.zeros(n * records.width(kind)), 0, n
        ),
        id(records.borrowed): lambda held: held,
        id(records.get_lane): lambda table, index, lane: table[index],
        id(records.set_lane): lambda table, index, lane, x: lane or table.__setitem__(index, x),
    }
    try:
        with np.errstate(all="ignore", invalid="raise" if nan else "ignore"):
            rebuild(loop, lambda helper: helper, {}, "plain", stand_ins)(*arguments)
    except Exception as error:  # the caller knows which kind it is looking for
        return error
    return None
