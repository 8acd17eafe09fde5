"""From a row a subject, with a column a trial and perhaps a file a variable, to a row a trial."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress, pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError
from cohortfit.data import cells
from cohortfit.data.files import template
from cohortfit.data.flaws import listing, refusal
from cohortfit.data.limits import within_shape
from cohortfit.data.ordering import first_rows, rank_by, ranks
from cohortfit.data.tables import Origin, Table, concatenate, joined_origins

Place = tuple[tuple[str, str], ...]  # what a header says, such as its block and trial
TELL_APART = "If the files share their headers, name them too, as in 'gains.csv:V{trial}'."


def lengthened(table: Table, wide: Mapping[str, str]) -> Table:
    """One file's trials. Its other columns are repeated for each."""
    found = {name: own for name, form in wide.items() if (own := _headers(table, form))}
    if not found:
        raise DataError(
            f"In `wide`: no header is like {listing(list(wide.values()))}. "
            f"Found: {listing(list(table.columns))}."
        )
    places = list(dict.fromkeys(place for own in found.values() for place in own))
    used = {header for own in found.values() for header in own.values()}
    others = {name: each for name, each in table.columns.items() if name not in used}
    within_shape(len(table) * len(places), len(others) + len(found) + len(places[0]))
    row = np.arange(len(table)).repeat(len(places))
    place = np.tile(np.arange(len(places)), len(table))
    long = replace(table, columns=others).take(row)
    for name in dict(places[0]):
        said = cells.as_text(np.array([dict(each).get(name) for each in places], object))
        _add(long, name, (said if name == "subject" else cells.settle(said))[place])
    if "trial" not in long.columns:  # a column a subject
        long.columns["trial"] = row + 1
    if "subject" not in long.columns:
        long.columns["subject"], long.numbered = numbered_ids(row), True
    for name, own in found.items():
        position = {each: k for k, each in enumerate(own)}
        column = np.array([position.get(each, -1) for each in places])
        stacked = cells.joined([table.columns[header] for header in own.values()])
        # A place that this variable lacks gives a row below 0, and so a blank.
        rows = np.add.outer(np.arange(len(table)), column * len(table)).ravel()
        _add(long, name, cells.lookup(stacked, np.maximum(rows, -1)))
        headers = cells.from_distinct(column, own.values())[place]
        long.origins[name] = Origin(long.files, long.lines, headers)
    return long


def numbered_ids(positions: np.ndarray) -> pd.Categorical:
    """For subjects that a file only lists."""
    return cells.from_distinct(positions, [f"s{k + 1:03}" for k in range(positions.max() + 1)])


def _add(table: Table, name: str, values: cells.Cells) -> None:
    if name in table.columns:
        table.set_aside(name)
    table.columns[name] = values


def _headers(table: Table, form: str) -> dict[Place, str]:
    files, _, pattern = (
        form.partition(":") if re.match(r"[^:{]*[.*][^:{]*:", form) else ("", "", form)
    )
    if "{trial}" not in pattern and "{subject}" not in pattern:
        raise DataError(
            f"In `wide`: {form!r} must mark the trial's number, as 'Pick_{{trial}}' does."
        )
    if files and not Path(table.files[0]).match(files):
        return {}
    # R turns the spaces of a header into points, and SPSS into underscores.
    loose = re.sub(
        r"(\(\?P.*?\))|_|\\[ .]", lambda m: m[1] or "[ ._]", template(pattern, trial=r"\d+")
    )
    like = re.compile(loose, re.IGNORECASE)
    matches = filter(None, map(like.fullmatch, table.columns))
    return {tuple(sorted(each.groupdict().items())): each.string for each in matches}


def joined(tables: list[Table], wide: Mapping[str, str], order: Sequence[str]) -> Table:
    """All files' trials, without the blanks that pad the shorter subjects."""
    for name, form in wide.items():
        if not any(name in table.origins for table in tables):
            raise DataError(f"In `wide`: no file has a header like {form!r}.")
    said = re.findall(r"\{(\w+)\}", " ".join(wide.values()))
    named = dict.fromkeys(["subject", "run", *order, *said, "trial"])
    keys = [name for name in named if all(name in table.columns for table in tables)]
    whole = all(table.origins.keys() >= wide.keys() for table in tables)
    table = concatenate(tables) if whole else _side_by_side(tables, list(wide), keys)
    filled = ~np.logical_and.reduce([cells.among(table.columns[name], [""]) for name in wide])
    if filled.all():
        return table
    series = rank_by([table.columns[name] for name in keys if name != "trial"])
    trial, last = ranks(table.columns["trial"]), np.full(series.max() + 1, -1)
    np.maximum.at(last, series[filled], trial[filled])
    if not filled.any():
        raise DataError("In `wide`: every cell under those headers is blank.")
    return table.take(trial <= last[series])


def _places(tables: list[Table], keys: list[str]) -> tuple[Table, list[np.ndarray]]:
    """A row for each distinct trial, and where each table's rows go in it."""

    def alike(one: Table, other: Table) -> bool:
        return all(pd.Series(one.columns[n]).equals(pd.Series(other.columns[n])) for n in keys)

    # Most files list the same trials as the one before, and need no sorting of their own.
    new = [True, *(not alike(*pair) for pair in pairwise(tables))]
    own = [replace(t, columns={n: t.columns[n] for n in keys}, origins={}) for t in tables]
    places = concatenate(list(compress(own, new)))
    place = rank_by(list(places.columns.values()))
    slot = (np.cumsum(np.bincount(place) > 0) - 1)[place]
    slots = np.split(slot, np.cumsum([len(table) for table in compress(own, new)])[:-1])
    result = places.take(first_rows(slot, slot.max() + 1))
    result.digests = {file: each for table in tables for file, each in table.digests.items()}
    return result, [slots[k] for k in np.cumsum(new) - 1]


def _side_by_side(tables: list[Table], variables: list[str], keys: list[str]) -> Table:
    """Each variable from the files that hold it, matched by subject and trial."""
    result, slots = _places(tables, keys)
    subject = result.columns["subject"]
    for name in dict.fromkeys(n for table in tables for n in table.columns if n not in keys):
        held = [
            k
            for k, t in enumerate(tables)
            if name in (t.origins if name in variables else t.columns)
        ]
        values = cells.joined([tables[k].columns[name] for k in held])
        origin = joined_origins([tables[k].origin(name) for k in held])
        own = np.concatenate([slots[k] for k in held])
        rows = first_rows(own, len(result))
        source = Table({}, origin.lines, origin.files)
        if name in variables:
            if (again := rows[own] != np.arange(len(own))).any():
                message = f"{listing(subject[own[again]])} has {name!r} on an earlier row too."
                raise refusal(source, again, "", f"In `wide`: {message} {TELL_APART}")
            if len(own) < len(rows) and (lacking := ~subject.isin(subject[own].unique())).any():
                message = f"In `wide`: no file gives {name!r} for {listing(subject[lacking])}."
                raise refusal(result, lacking, "", message)
            result.origins[name] = origin.take(rows)
        elif not pd.Series(cells.comparable(values)[rows[own]]).equals(
            pd.Series(cells.comparable(values))
        ):
            continue  # it describes its file, as the name of the variable does
        result.columns[name] = cells.lookup(values, rows)
        within_shape(len(result), len(result.columns))
    return result
