"""Delimited text and JSON. Either may have any suffix, so the content decides."""

import json
from typing import Any

import pandas as pd

from cohortfit.authoring import DataError, Reader
from cohortfit.data import (
    File,
    Grid,
    Hints,
    choose,
    from_frame,
    matches,
    parse_delimited,
    within_shape,
)


def from_text(file: File) -> Grid:
    data = file.utf8
    is_json = data[:1000].translate(None, b" \t\r\n").startswith((b"[{", b'{"', b"[[", b"[]"))
    return from_json(data, file.hints) if is_json else parse_delimited(data, file.hints)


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
        return [shared | row for row in lists[choose("array", scores, hints.sheet)]]
    return pd.DataFrame(lists | shared).to_dict("records") if lists else [content]


TEXT = Reader(
    name="text",
    description="Delimited text or JSON, and any file that no other reader takes",
    run=from_text,
    suffixes=(".csv", ".tsv", ".txt", ".dat", ".json", ".jsonl"),
)
INQUISIT = Reader(
    name="inquisit",
    description="Inquisit's raw data files",
    run=from_text,
    suffixes=(".iqdat",),
    ignores=("*[Ss]ummary*.iqdat",),
)
