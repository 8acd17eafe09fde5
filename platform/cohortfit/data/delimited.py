"""CSV, TSV and other text with one row a line. pandas parses it; the fields are counted here."""

import codecs
import csv
import io
import re
import warnings
from collections import Counter
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError
from cohortfit.data.cells import as_text, blank, decimal_mark, key, number, text
from cohortfit.data.headers import HEAD, ROW_NAMES, Grid, Hints, first_row, given_names, matches
from cohortfit.data.limits import BYTES, LIMITS, within, within_shape

SEPARATORS = "\t;,| "
SAMPLE_BYTES = 2**20
COMMENTS = ("#", "END OF FILE")  # Gorilla ends each file so
SAMPLE_CELLS = 4000
NAME_THEM = "name the columns in their order, with --names subject,trial,... or `names`."

# jsPsych keeps whole pages and mouse tracks in single cells.
csv.field_size_limit(max(csv.field_size_limit(), LIMITS[BYTES]))


class Dialect(NamedTuple):
    delimiter: str
    skipinitialspace: bool = True


def to_utf8(data: bytes, encoding: str | None) -> bytes:
    if not encoding and data.isascii():
        return data
    try:
        return data.decode(encoding or "utf-8").encode().removeprefix(codecs.BOM_UTF8)
    except LookupError:
        raise DataError(f"Unknown encoding {encoding!r}.") from None
    except UnicodeError:
        from charset_normalizer import from_bytes

        # A table has too few letters to tell the many 8-bit code pages apart.
        likely = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
        if encoding or not (best := from_bytes(data, cp_isolation=likely, threshold=1).best()):
            raise DataError("The file is not text, or needs another `encoding`.") from None
        return best.output().removeprefix(codecs.BOM_UTF8)


def parse_delimited(data: bytes, hints: Hints) -> Grid:
    if b"\0" in data:
        line = data.count(b"\n", 0, data.index(b"\0")) + 1
        raise DataError(f"Line {line} holds a NUL byte: the file is damaged, or is not a table.")
    if b"\r" in data:
        data = data.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    *skipped, data = data.split(b"\n", hints.skip)
    if len(skipped) < hints.skip:
        raise DataError(f"No line is left below the {hints.skip} to skip.")
    head = data[:SAMPLE_BYTES].decode(errors="ignore").split("\n")[: HEAD + 1]
    separator = max(SEPARATORS, key=lambda each: _fit(head, each, hints))
    if separator == " ":
        data = re.sub(rb"(?m)^ | $", b"", re.sub(rb"[ \t]+", b" ", data))
        head = [" ".join(line.split()) for line in head]
    rows = _first_rows(head, separator)
    top = first_row(rows, replace(hints, skip=0)) - 1
    if hints.names:
        names = given_names(hints, max(map(len, rows[top + 1 :])))
        quoted = separator.join('"{}"'.format(name.replace('"', '""')) for name in names)
        body = b"\n".join([quoted.encode(), data.split(b"\n", top + 1)[-1]])
    else:
        body = data.split(b"\n", top)[-1] if top else data
    return _grid(body, _dialect(body, separator), top + hints.skip, hints)


def _first_rows(head: list[str], separator: str) -> list[list[str]]:
    """As many as make a sample: fewer, where they are wide."""
    rows, count = [], 0
    for line in head:
        rows.append(_split(line, separator))
        if (count := count + len(rows[-1])) > SAMPLE_CELLS:
            break
    return rows


def _dialect(body: bytes, separator: str) -> Dialect:
    """A lone space may be a key, unless a space follows each separator as a matter of style."""
    padded = f"{separator} ".encode()
    lone = b" " in body and (padded + separator.encode() in body or padded + b"\n" in body)
    return Dialect(separator, not lone or padded in body[: body.find(b"\n")])


def _grid(body: bytes, dialect: Dialect, above: int, hints: Hints) -> Grid:
    header, sample = _header_and_sample(body, dialect)
    widths, lines = _widths(body, dialect, above)
    within_shape(len(widths), int(widths.max()))
    if not hints.names and _has_row_names(body, dialect, header, sample, hints):
        header = [ROW_NAMES, *header]
    decimal = hints.decimal or _decimal(sample, dialect.delimiter)
    columns = _columns(body, dialect, decimal, int(widths.max()), header, sample, hints)
    if len(columns[0]) != len(widths) - 1:
        raise DataError("Its quotation marks leave the number of rows in doubt.")
    grid = Grid(header, columns, lines[1:], decimal)
    return _without_ragged(grid, widths[1:], hints) if (widths != len(header)).any() else grid


def _has_row_names(
    body: bytes, dialect: Dialect, header: list[str], sample: list[list[str]], hints: Hints
) -> bool:
    """R heads no row names. It quotes them and the header, but no number."""
    rows = [row for row in sample if row]
    if {*map(len, rows)} != {len(header) + 1} or not any(row[-1] for row in rows):
        return False
    names, first = body[:SAMPLE_BYTES].split(b"\n")[:2]
    bare = re.search(rb"[%b][-\d]" % dialect.delimiter.encode(), first)
    as_r_does = names.startswith(b'"') and first.startswith(b'"') and bare
    return ROW_NAMES in hints.ids or bool(as_r_does and len({row[0] for row in rows}) == len(rows))


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])


def _fit(head: list[str], separator: str, hints: Hints) -> tuple[bool, int, int]:
    """How well a separator cuts the first lines: by the names it frees, then by even rows."""
    sample = _first_rows(head[:40], separator)
    rows = [row for row in sample if len(row) > 1]
    named = max((matches(row, hints.wanted) for row in rows), default=0)
    even = max(Counter(map(len, rows)).values(), default=0)
    # Spaces also part the words of a title, and the values that follow a comma.
    return separator != " " and 2 * even > sum(map(bool, sample)), named, even


def _reader(body: bytes, dialect: Dialect) -> "csv._reader":  # type: ignore[name-defined]
    stream = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")
    return csv.reader(stream, **dialect._asdict())


def _header_and_sample(body: bytes, dialect: Dialect) -> tuple[list[str], list[list[str]]]:
    rows = _reader(body, dialect)
    header = [*map(text, next(rows))]
    sample = [
        [*map(text, row)] for row in islice(rows, min(HEAD, SAMPLE_CELLS // (len(header) + 1) + 5))
    ]
    while header and not header[-1]:
        header.pop()
    return header, sample


def _widths(body: bytes, dialect: Dialect, above: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number of fields and its line. pandas would pad a short row in silence."""
    others = bytes(set(range(256)) - set(f'{dialect.delimiter}\n"'.encode()))
    marks = body.translate(None, others) + b"\n" * (body[-1:] != b"\n")
    marks = marks.replace(b'""', b"") if b'"' in marks else marks
    within("rows", marks.count(b"\n") - 1)
    ends = np.flatnonzero(np.frombuffer(marks.replace(b'"', b""), np.uint8) == ord("\n"))
    plain = np.diff(ends, prepend=-1)
    if b'"' not in marks:
        return plain, np.arange(len(ends)) + above + 1
    reader = _reader(body, dialect)
    widths, ends = np.fromiter(((len(row), reader.line_num) for row in reader), (int, 2)).T
    starts = np.append(0, ends[:-1])
    # Two stray quotes make one cell of all the rows between them.
    swallowed = (ends - starts > 1) & np.logical_and.reduceat(plain == widths[0], starts)
    if swallowed.any():
        line = starts[swallowed.argmax()] + above + 1
        raise DataError(f"Line {line} opens a quotation that takes in the rows below it.")
    return widths, starts + above + 1


def _decimal(sample: list[list[str]], separator: str) -> str | None:
    cells = {cell for row in sample for cell in row}
    commas = any("," in cell and number(cell) is not None for cell in cells)
    return decimal_mark(cells) or ("," if commas and separator == ";" else None)


def _columns(
    body: bytes,
    dialect: Dialect,
    decimal: str | None,
    width: int,
    header: list[str],
    sample: list[list[str]],
    hints: Hints,
) -> list[pd.Series]:
    texts = {cell for cell in set().union(*sample[:20]) if number(cell) is None}
    words = {k for row in sample[:20] for k, cell in enumerate(row) if cell in texts}
    words |= {k for k, name in enumerate(header) if key(name) in hints.ids}
    with warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
        frame = pd.read_csv(
            io.BytesIO(body),
            **dialect._asdict(),
            names=range(width),
            header=None,
            skiprows=1,
            index_col=False,
            dtype=dict.fromkeys(words, object),  # as a category, 007 would become 7
            decimal=decimal if decimal and decimal != dialect.delimiter else ".",
            keep_default_na=False,
            na_values={k: ["", "NA", "n/a", "NaN"] for k in range(width) if k not in words},
            skip_blank_lines=False,
        )
    return [frame[k] for k in frame]


def _without_ragged(grid: Grid, widths: np.ndarray, hints: Hints) -> Grid:
    """Empty lines, comments and trailing separators are harmless. Other uneven rows are not."""
    count = len(grid.header)
    uneven = np.flatnonzero(widths < count)
    filled = np.array([_filled(column.iloc[uneven]) for column in grid.columns]).any(axis=0)
    comments = [text(cell).startswith(COMMENTS) for cell in grid.columns[0].iloc[uneven]]
    wrong = np.zeros(len(widths), bool)
    wrong[uneven] = filled & ~np.array(comments, bool)
    for column in grid.columns[count:]:
        wrong |= _filled(column)
    if wrong.any():
        first, others = wrong.argmax(), wrong.sum() - 1
        named = f"`names` gives {count}" if hints.names else f"the header has {count} names"
        more = f" {others:,} more lines are uneven." * bool(others)
        if not hints.names and not (widths == count).any():
            more += f" If the header is wrong, {NAME_THEM}"
        raise DataError(f"Line {grid.lines[first]} has {widths[first]} values, but {named}.{more}")
    keep = widths >= count
    return grid._replace(columns=[c[keep] for c in grid.columns[:count]], lines=grid.lines[keep])


def _filled(column: pd.Series) -> np.ndarray:
    return ~blank(as_text(column.values))
