"""Where the table is within a file, and which header means which column."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cohortfit._base.errors import DataError
from cohortfit.data.cells import Cells, key, number, text
from cohortfit.specs.columns import Column
from cohortfit.specs.task import TaskSpec

HEAD = 200  # the rows in which a header is looked for
ROW_NAMES = ""  # the header that R gives them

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
    names: tuple[str, ...] = ()
    """The user's names for the columns, in place of any header."""
    skip: int = 0
    numeric: frozenset[str] = frozenset()
    """Columns that are wanted as numbers, even where the file has a label for each."""
    missing: frozenset[float] = frozenset()
    """Codes that mean blank, and so keep no label."""


class Grid(NamedTuple):
    """A table as a file holds it."""

    header: list[str]
    columns: list[Cells]
    lines: np.ndarray  # where a person would look for each row
    decimal: str | None = None
    numbered: bool = False  # its `subject` only counts the file's subjects
    warnings: tuple[str, ...] = ()


def keys(names: Iterable[str]) -> frozenset[str]:
    return frozenset(map(key, names))


def matches(row: Iterable[object], wanted: Collection[str]) -> int:
    return len({key(cell) for cell in row if isinstance(cell, str)}.intersection(wanted))


def first_row(rows: Sequence[Sequence[object]], hints: Hints) -> int:
    """Where the values start: below the header or, given `names`, below any rows of mere words."""
    rows = rows[hints.skip :]
    if not hints.names:
        return hints.skip + _find_header(rows, hints) + 1
    if not rows:
        raise DataError("The file is empty.")
    valued = (k for k, row in enumerate(rows) if any(map(is_value, row)))
    return hints.skip + next(valued, 0)


def is_value(cell: object) -> bool:
    """Whether a cell is one that no header would hold."""
    return text(cell) != "" and number(text(cell)) is not None


def given_names(hints: Hints, width: int) -> list[str]:
    """A last name such as `choice_{trial}` stands for all further columns."""
    *names, last = hints.names
    if "{trial}" not in last:
        return [*names, last]
    return names + [last.replace("{trial}", str(k + 1)) for k in range(width - len(names))]


def _find_header(rows: Sequence[Sequence[object]], hints: Hints) -> int:
    """The row that names most of the wanted columns, or else the first that spans the table."""
    filled = [sum(text(cell) != "" for cell in row) for row in rows]
    if not any(filled):
        raise DataError("The file is empty.")
    widest = max(filled)
    named = [(matches(row, hints.wanted), count) for row, count in zip(rows, filled, strict=True)]
    best = max(named)
    if best[0] > 1 or (best[0] and best[1] > widest / 2):
        return [count for count, _ in named].index(best[0]) if best[0] > 2 else named.index(best)
    fewest = 2 if ROW_NAMES in hints.ids else 3  # for a header that leaves the ids unnamed
    return next(
        k
        for k, count in enumerate(filled)
        if count == widest
        or (count == widest - 1 > 0 and (count >= fewest or not text(rows[k][0])))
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


def declaration(task: TaskSpec, name: str) -> Column | None:
    """What the task declares of a column, which may be one of a `per` family."""
    stem, _, suffix = name.rpartition("_")
    family = task.columns.get(stem) if suffix.isdigit() else None
    if getattr(family, "per", None):
        return family
    return None if getattr(task.columns.get(name), "per", None) else task.columns.get(name)
