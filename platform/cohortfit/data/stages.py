"""From several rows a trial to one, as jsPsych and Gorilla save a trial's stages."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError
from cohortfit.data import cells
from cohortfit.data.cells import Cells
from cohortfit.data.flaws import listing, refusal
from cohortfit.data.limits import within_shape
from cohortfit.data.ordering import changes, rank_by, ranks
from cohortfit.data.tables import Table

MAX_STAGES = 50


def folded(
    table: Table, column: str, order: Sequence[str], wanted: Collection[str], file_order: bool
) -> tuple[Table, dict[str, list[str]]]:
    """A row a trial, and the parts of each column that was split.

    A column that differs between a trial's rows gives one for each stage, as `rt_1` and `rt_2`.
    Any other keeps its name, and has such parts only where they are `wanted`.
    """
    table.columns[column] = cells.as_text(cells.settle(table.columns[column], table.decimal))
    if not (staged := ~cells.among(table.columns[column], [""])).all():
        table = table.take(staged)
        table.log(f"Rows with a value of {column}")
    if not 0 < np.count_nonzero(cells.in_use(table.columns[column])) <= MAX_STAGES:
        raise DataError(
            f"In `stages`: {column!r} must name from 1 to {MAX_STAGES} stages of a trial, but "
            f"holds {listing(table.columns[column]) or 'nothing'}."
        )
    keys = [name for name in ("subject", "run", *order) if name in table.columns]
    table, trial, numbered = _trials(table, column, keys, file_order)
    stages = _rows_by_stage(table, column, trial)
    first = np.flatnonzero(changes(trial))
    result = replace(
        table, columns={}, origins={}, lines=table.lines[first], files=table.files[first]
    )
    parts: dict[str, list[str]] = {}
    for name, values in table.columns.items():
        if name in keys:
            result.columns[name] = values[first]
        elif name != column:
            parts[name] = _fold(table, name, trial, first, stages, wanted, result)
            within_shape(len(result), len(result.columns))
    if not numbered:
        subject = cells.comparable(result.columns["subject"])
        result.columns["trial"] = pd.Series(subject).groupby(subject).cumcount().to_numpy() + 1
        result.headers.pop("trial", None)
    result.log(f"A row a trial, from its rows by {column}")
    return result, parts


def _trials(
    table: Table, column: str, keys: list[str], file_order: bool
) -> tuple[Table, np.ndarray, bool]:
    """The table with each trial's rows together, each row's trial, and whether `trial` says it.

    Unless its rows share a number, a trial starts at each row of the first stage.
    """
    outer = pd.factorize(rank_by([table.columns[name] for name in keys if name != "trial"]))[0]
    within = "trial" in keys and not file_order
    place = rank_by([outer, ranks(table.columns["trial"])]) if within else outer
    if (place[1:] < place[:-1]).any():
        rows = np.argsort(place, kind="stable")
        table, outer, place = table.take(rows), outer[rows], place[rows]
    if "trial" in keys:
        starts = changes(outer) | changes(cells.comparable(table.columns["trial"]))
        if not starts.all():
            return table, np.cumsum(starts) - 1, True
    stage = table.columns[column]
    leads = np.bincount(stage.codes[changes(outer)]).argmax()
    if (stray := changes(outer) & (stage.codes != leads)).any():
        message = (
            f"holds {listing(stage[stray])} before any {stage.categories[leads]!r}, which starts "
            "a trial. Leave such rows out with `where`, or name the column of trial numbers."
        )
        raise refusal(table, stray, column, message)
    return table, np.cumsum(stage.codes == leads) - 1, False


def _rows_by_stage(table: Table, column: str, trial: np.ndarray) -> dict[str, np.ndarray]:
    """For each stage, its row in each trial, or -1."""
    stage, found = table.columns[column], {}
    for code in pd.unique(stage.codes):
        rows, label = np.flatnonzero(stage.codes == code), stage.categories[code]
        if (again := rows[~changes(trial[rows])]).size:
            message = (
                f"holds {label!r} twice in one trial. Leave such rows out with `where`, or name "
                "the columns that tell the trials apart, as in --column block=HEADER."
            )
            raise refusal(table, np.isin(np.arange(len(table)), again), column, message)
        found[label] = np.full(trial[-1] + 1, -1)
        found[label][trial[rows]] = rows
    return found


def _fold(
    table: Table,
    name: str,
    trial: np.ndarray,
    first: np.ndarray,
    stages: dict[str, np.ndarray],
    wanted: Collection[str],
    result: Table,
) -> list[str]:
    """Add what becomes of one column to the result, and give the names."""
    values: Cells = table.columns[name]
    filled = ~cells.among(values, [""])
    rows, plain, pick = np.flatnonzero(filled), cells.comparable(values), first.copy()
    pick[trial[rows]] = rows
    differs = (plain[rows] != plain[pick][trial[rows]]).any()
    made = {} if differs else {name: pick}
    for label, own in stages.items():
        part = f"{name}_{label}"
        if cells.key(part) in wanted or (differs and filled[own[own >= 0]].any()):
            if part in table.columns:
                raise DataError(f"In `stages`: {name!r} would give {part!r}, which the table has.")
            made[part] = own
    for part, own in made.items():
        result.columns[part] = cells.lookup(values, own)
        if cells.key(part) in wanted:
            result.origins[part] = table.origin(name).take(np.where(own < 0, first, own))
    return list(made)
