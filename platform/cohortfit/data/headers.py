"""Where the table is within a file, and which header means which column."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cohortfit._base.errors import DataError
from cohortfit.data.cells import Cells, key, text

HEAD = 200  # the rows in which a header is looked for

# In order of preference, where a file has several.
ALIASES = {
    "subject": (
        *("subjID", "subject_id", "participant_id", "participant", "subject_nr", "subject_number"),
        *("subj", "subj_idx", "sub", "sub_id", "id"),
    ),
    "session": ("session_number", "session_id", "ses"),
    "block": ("block_number", "block_num", "block_nr"),
    "trial": ("trial_number", "trial_num", "trial_nr", "trial_no", "trial_index"),
}


@dataclass(frozen=True)
class Hints:
    """What is known of a table before it is opened. Headers are given by their `key`."""

    wanted: frozenset[str]
    ids: frozenset[str]
    """Columns that stay text, so that 007 is not 07."""
    sheet: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    reader: str | None = None


class Grid(NamedTuple):
    """A table as a file holds it."""

    header: list[str]
    columns: list[Cells]
    lines: np.ndarray  # where a person would look for each row
    decimal: str | None = None


def keys(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(key, names))


def matches(row: Iterable[object], wanted: Collection[str]) -> int:
    return len({key(cell) for cell in row if isinstance(cell, str)}.intersection(wanted))


def find_header(rows: Sequence[Sequence[object]], wanted: Collection[str]) -> int:
    """The row that names most of the wanted columns, or else the first that spans the table."""
    filled = [sum(text(cell) != "" for cell in row) for row in rows]
    if not any(filled):
        raise DataError("The file is empty.")
    widest = max(filled)
    named = [(matches(row, wanted), count) for row, count in zip(rows, filled, strict=True)]
    best = max(named)
    if best[0] > 1 or (best[0] and best[1] > widest / 2):
        return [count for count, _ in named].index(best[0]) if best[0] > 2 else named.index(best)
    return next(
        k
        for k, count in enumerate(filled)
        if count == widest or (count == widest - 1 > 0 and (count > 2 or not text(rows[k][0])))
    )


def match_headers(
    headers: Collection[str], names: Mapping[str, Sequence[str]], given: Mapping[str, str]
) -> dict[str, str]:
    """The header of each name that has one: as given, or else the name itself, or else an alias."""
    found = {name: find(header, headers) for name, header in given.items()}
    for use_aliases in (False, True):
        for name, aliases in names.items():
            if name not in given and not found.get(name):
                free = [each for each in headers if each not in found.values()]
                spellings = aliases if use_aliases else [name]
                found[name] = next(filter(None, (find(each, free) for each in spellings)), None)
    return {name: header for name, header in found.items() if header}


def find(name: str, headers: Collection[str]) -> str | None:
    """The header that spells a name, whatever its case and spacing."""
    if name in headers:
        return name
    wanted = key(name)
    alike = [header for header in headers if key(header) == wanted]
    if len(alike) > 1:
        raise DataError(f"The columns {alike} could each be {name!r}. Name one in `columns`.")
    return alike[0] if alike else None
