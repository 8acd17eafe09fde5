"""From a file to a grid, by whichever reader takes it."""

import gzip
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError, unknown
from cohortfit.data.cells import text
from cohortfit.data.delimited import to_utf8
from cohortfit.data.headers import Grid, Hints
from cohortfit.data.limits import BYTES, LIMITS, within, within_shape
from cohortfit.registry import get, of_kind
from cohortfit.specs.procedures import Reader

DEFAULT_READER = "text"
HEAD_BYTES = 4096


@dataclass(frozen=True)
class File:
    """What a reader is given. It can be passed wherever a path can."""

    path: Path
    data: bytes  # decompressed, if the file is gzipped
    hints: Hints

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    @cached_property
    def utf8(self) -> bytes:
        return to_utf8(self.data, self.hints.encoding)

    @property
    def text(self) -> str:
        return self.utf8.decode()


def suffixes() -> set[str]:
    """Of the files in a folder that hold tables."""
    return {suffix.lower() for reader in of_kind("reader") for suffix in reader.suffixes}


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def read_grid(path: Path, hints: Hints) -> Grid:
    named = get("reader", hints.reader) if hints.reader else None
    try:
        file = File(path, _contents(path), hints)
        table = (named or _reader_for(file)).run(file)
        return table if isinstance(table, Grid) else from_frame(pd.DataFrame(table))
    except DataError:
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        reason = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        raise DataError(f"The file cannot be read: {reason}.") from error


def _reader_for(file: File) -> Reader:
    """Content says more than a name, and a lab's reader goes before a bundled one."""
    readers, head, suffix = of_kind("reader")[::-1], file.data[:HEAD_BYTES], suffix_of(file.path)
    takers = [each for each in readers if each.recognises and each.recognises(head)]
    takers += [r for r in readers if not r.recognises and suffix in map(str.lower, r.suffixes)]
    return takers[0] if takers else get("reader", DEFAULT_READER)


def _contents(path: Path) -> bytes:
    within(BYTES, path.stat().st_size)
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        if stream is not file and file.seekable():
            # Seeking decompresses without keeping, so a refusal costs no memory.
            within(BYTES, stream.seek(LIMITS[BYTES] + 1))
            stream.seek(0)
        data = stream.read(LIMITS[BYTES] + 1)
    within(BYTES, len(data))
    return data


def from_frame(frame: pd.DataFrame) -> Grid:
    """A frame's rows are numbered from 1. A named index counts as columns."""
    within_shape(*frame.shape)
    if levels := [name for name in frame.index.names if name and name not in frame]:
        frame = frame.reset_index(levels)
    columns = [column for _, column in frame.items()]
    return Grid([*map(text, frame.columns)], columns, np.arange(1, len(frame) + 1))


def choose(what: str, scores: Mapping[str, int], chosen: str | None) -> str:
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
