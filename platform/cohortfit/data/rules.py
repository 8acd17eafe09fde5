"""Holds a table to its task's declarations, so that no undeclared code reaches the kernel."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError, unknown
from cohortfit.data import cells
from cohortfit.data.cells import Cells
from cohortfit.data.editing import answered, outside
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.headers import declaration
from cohortfit.data.options import MAX_SIZE
from cohortfit.data.outliers import looks_like_a_code
from cohortfit.data.stage_rules import stage_faults
from cohortfit.data.tables import Table
from cohortfit.specs.columns import Code, Column, Index, Label, Number, headers
from cohortfit.specs.task import Task, TaskSpec

COMMON = 0.15  # a refused value on a larger share of the rows is an option, not a miss
FEW_ROWS = 20
MAX_GAP = 4  # an option further than this past the one before is taken for a code such as 9 or 99


def substitute(table: Table, task: Task, flaws: Flaws) -> None:
    """Make the task's columns from those that the files hold in their place."""
    for name, each in task.substitutes.items():
        if name in table.columns and table.columns.keys().isdisjoint(each.replaced):
            _check(table, name, [name], each.column, {}, flaws)
            for made, values in each.convert(table.frame()).items():
                table.columns[made] = cells.settle(np.asarray(values, float))
            table.derived |= dict.fromkeys(each.replaced, name)
            gives = ", ".join(map(repr, each.replaced))
            message = f"is read as {each.column.description}, and gives {gives}."
            flaws.add("note", message, column=name)


def find_sizes(
    table: Table, task: TaskSpec, given: Mapping[str, int], known: Mapping[str, int]
) -> dict[str, int]:
    """Each dimension's length: as given, or its number of columns, or its largest code."""
    columns: dict[str, list[str]] = {}
    for name, column in task.columns.items():
        if dimension := getattr(column, "dimension", None) or getattr(column, "per", None):
            columns.setdefault(dimension, []).append(name)
    for name in given.keys() - columns.keys():
        raise DataError(f"In `sizes`: {unknown('dimension', name, columns)}")
    return {
        dimension: given.get(dimension) or _size(table, task, names, known.get(dimension, 2))
        for dimension, names in columns.items()
    }


def _size(table: Table, task: TaskSpec, names: list[str], least: int) -> int:
    shown = [name for name in names if name not in task.settings]
    if count := max((max(_members(table, task, name), default=0) for name in shown), default=0):
        return max(count, 2)
    least = max(least, *(max(_members(table, task, name), default=0) for name in names))
    used = [pd.unique(cells.to_numbers(table.columns[n])[0]) for n in names if n in table.columns]
    for code in np.unique(np.concatenate([[least], *used])):
        if least < code <= min(least + MAX_GAP, MAX_SIZE) and code == int(code):
            least = int(code)
    return least


def _members(table: Table, task: TaskSpec, name: str) -> dict[int, str]:
    """The columns of a `per` family, by their numbers."""
    if not getattr(task.columns[name], "per", None):
        return {}
    parts = {header: header.rpartition("_") for header in table.columns}
    return {int(k): h for h, (stem, _, k) in parts.items() if stem == name and k.isdecimal()}


def check_columns(table: Table, task: TaskSpec, sizes: dict[str, int], flaws: Flaws) -> None:
    """Give each of the task's columns its declared form, and report the cells that have none."""
    complete = answered(table, task)
    if not complete.any():
        flaws.add("error", f"No trial has a response in {listing(list(task.responses))}.")
    for name, column in task.columns.items():
        own = [*_members(table, task, name).values()] or [name]
        if not (own := [h for h in own if h in table.columns and declaration(task, h)]):
            continue
        optional = name in task.settings or not column.required
        if optional and all(cells.blank(table.columns[h]).all() for h in own):
            flaws.add("note", "is wholly blank, and was left out.", column=name)
            table.columns = {h: c for h, c in table.columns.items() if h not in own}
        elif name in task.settings:
            _check_setting(table, name, own, column, sizes, flaws)
        elif _check(table, name, own, column, sizes, flaws) and complete.any():
            for header in own:
                _check_blanks(table, task, name, header, complete, flaws)


def _check(
    table: Table,
    name: str,
    own: list[str],
    column: Column,
    sizes: dict[str, int],
    flaws: Flaws,
) -> bool:
    if set(own) != set(wanted := headers(name, column, sizes)):
        flaws.add("error", f"Found {listing(own)}, but the task needs {listing(wanted)}.")
        return False
    for header in own:
        values, wrong = _conform(table.columns[header], column, sizes, table.decimal)
        if wrong.any():
            message = _complaint(header, table.columns[header], wrong, column, sizes)
            flaws.on_rows(table, wrong, header, message)
            # Wrong cells are neither blank nor of any further use.
            values = cells.replaced(values, [(wrong, np.inf)])
        table.columns[header] = values
    return True


def _check_setting(
    table: Table,
    name: str,
    own: list[str],
    column: Column,
    sizes: dict[str, int],
    flaws: Flaws,
) -> None:
    """A lab's own `condition` need not be the task's. A fit does without it."""
    before, trial = dict(table.columns), Flaws()
    _check(table, name, own, column, sizes, trial)
    if trial.found:
        table.columns = before
        kept = [table.set_aside(header) for header in own]
        message = f"{trial.found[0].message} Until then it is kept as {listing(kept)}, unused."
        flaws.found.append(trial.found[0]._replace(severity="warning", message=message))


def _conform(
    values: Cells, column: Column, sizes: Mapping[str, int], decimal: str | None
) -> tuple[Cells, np.ndarray]:
    """A column in its declared form, and the rows that are neither blank nor allowed."""
    if isinstance(column, Code) and isinstance(column.codes[0], str):
        return _text_codes(cells.as_text(values), [*map(str, column.codes)])
    if isinstance(column, Label) and cells.is_text(values):
        values = cells.replaced(values, [(cells.among(values, [""]), "")])
        return values, np.asarray(values.categories.str.startswith("#"))[values.codes]
    numbers, wrong = cells.to_numbers(values, decimal)
    return cells.settle(numbers), wrong | (_refused(numbers, column, sizes) & (numbers == numbers))


def _text_codes(values: pd.Categorical, codes: list[str]) -> tuple[Cells, np.ndarray]:
    spelt = {cells.key(code): code for code in codes}
    found = [
        each if each in codes else spelt.get(cells.key(each), "") for each in values.categories
    ]
    conformed = cells.from_distinct(values.codes, found)
    return conformed, cells.blank(conformed) & ~cells.among(values, [""])


def _refused(numbers: np.ndarray, column: Column, sizes: Mapping[str, int]) -> np.ndarray:
    if isinstance(column, Number):
        listed = np.isin(numbers, column.values) if column.values else np.True_
        return outside(numbers, column) | ~listed
    if isinstance(column, Code):
        return ~np.isin(numbers, column.codes)
    lower, upper = (1, sizes[column.dimension]) if isinstance(column, Index) else (0, 2**53)
    return (numbers < lower) | (numbers > upper) | (numbers != np.round(numbers))


def _complaint(
    name: str, values: Cells, wrong: np.ndarray, column: Column, sizes: Mapping[str, int]
) -> str:
    found = f"holds {listing(values[wrong])}, but must hold {_allowed(column, sizes)}"
    found += f" ({column.description})." if column.description else "."
    first = cells.text(values[wrong.argmax()])[:40]
    if cells.number(first, None) is None and cells.number(first) is not None:
        return f"{found} A comma may mark decimals or thousands: set `decimal` to ',' or '.'."
    if isinstance(column, Number) and not column.values:
        fixes = [f"change signs or units with --scale {name}=FACTOR or `scale`"]
    else:
        fixes = [f"recode with --code {name}:OLD=NEW,... or codes={{{name!r}: {{old: new}}}}"]
        if isinstance(column, Number) and (factor := _factor(values, column.values)):
            fixes.insert(
                0, f"rescale with --scale {name}={factor:g} or scale={{{name!r}: {factor:g}}}"
            )
    # Following a hint must not blank one of the options, or make an option of a code.
    is_code = looks_like_a_code(first)
    if is_code or wrong.mean() < COMMON or wrong.sum() == 1:
        fixes = [] if is_code and isinstance(column, Number) else fixes
        fixes.append(f"declare a code for missing with --missing {first} or missing=[{first!r}]")
    else:
        found += f" That is {wrong.mean():.0%} of the rows, too many to be a code for missing."
    if isinstance(column, Index) and (cells.number(first) or 0) > 1 and not is_code:
        fixes.append(f"give the number of options with --size {column.dimension}=N or `sizes`")
    return f"{found} You can {'; or '.join(fixes)}."


def _factor(values: Cells, allowed: Sequence[float]) -> float | None:
    """The positive factor, if there is one, that makes these cells' values the allowed ones."""
    if len(distinct := pd.unique(values)) > 100 * len(allowed):  # too many, however they are spelt
        return None
    numbers = np.array([cells.number(cells.text(each), None) for each in distinct], float)
    held, wanted = np.union1d(numbers[np.isfinite(numbers)], [0]), np.union1d(allowed, [0])
    if len(held) != len(wanted) or len(held) < 2:
        return None
    factor = float(f"{np.ptp(wanted) / np.ptp(held):g}")
    return factor if np.array_equal(held * factor, wanted) else None


def _allowed(column: Column, sizes: Mapping[str, int]) -> str:
    if isinstance(column, Label):
        return "text, or whole numbers from 0"
    if isinstance(column, Index):
        return f"a whole number from 1 to {sizes[column.dimension]}"
    if isinstance(column, Code):
        return f"one of {listing(list(column.codes), 20)}"
    if column.values:
        return f"one of {listing(list(column.values), 20)}"
    bounds = {"at least": column.lower, "at most": column.upper}
    limits = [f"{word} {bound:g}" for word, bound in bounds.items() if bound is not None]
    return f"a number that is {' and '.join(limits)}" if limits else "a finite number"


def _check_blanks(
    table: Table, task: TaskSpec, name: str, header: str, complete: np.ndarray, flaws: Flaws
) -> None:
    blank = cells.blank(table.columns[header]) & complete
    if name in task.responses:
        return
    for stage in task.stages:
        if name in stage.outcomes and stage.name in table.columns:
            blank &= ~cells.blank(table.columns[stage.name])
    own = task.inputs.get(name)
    if own and (own.required or getattr(own, "complete", False)):
        flaws.on_rows(table, blank, header, "is blank on a trial that has its response.")
    elif name in task.inputs:
        default, values = (getattr(own, each, None) for each in ("default", "values"))
        if default is not None and default in (values or [default]):  # or it only marks a blank
            message = f"is blank on a trial that has its response. Models see {default:g} there."
            flaws.on_rows(table, blank, header, message, "warning")
    elif task.columns[name].required and blank.sum() == complete.sum():
        flaws.add("error", "is blank on every answered trial.", column=header)
    elif task.columns[name].required:
        scored = name in task.stages[-1].outcomes
        for earlier in task.known_before(len(task.stages) - 1).keys() & task.outcomes.keys():
            if scored and earlier in table.columns:  # those rows have their own warning
                blank &= ~cells.blank(table.columns[earlier])
        fate = "scored but not learnt from" if scored else "neither scored nor learnt from"
        if not (scored or task.whole_trials):
            fate = "scored only up to there, and not learnt from"
        message = f"is blank on a trial that has its response. Such trials are {fate}."
        flaws.on_rows(table, blank, header, message, "warning")


def check_rules(table: Table, task: Task, sizes: dict[str, int], flaws: Flaws) -> None:
    """What lies between columns. Each column must be sound first."""
    for stage in task.stages:
        if stage.offered and f"{stage.offered}_1" in table.columns:
            options = getattr(stage.response[stage.name], "codes", range(1, MAX_SIZE + 1))
            offers = headers(stage.offered, task.inputs[stage.offered], sizes)
            rows = np.zeros(len(table), bool)
            for option, offer in zip(options, offers, strict=False):
                rows |= (table.columns[stage.name] == option) & (table.columns[offer] == 0)
            flaws.on_rows(table, rows, stage.name, "holds an option that was not on offer.")
    for name, column in task.responses.items():
        if name not in table.columns:  # it is optional
            continue
        blank, values = cells.blank(table.columns[name]), cells.comparable(table.columns[name])
        if (
            not isinstance(column, Number)
            and blank.sum() >= FEW_ROWS
            and not np.ptp(values[~blank])
        ):
            message = (
                f"holds only {listing(table.columns[name][~blank])} and blanks, which are not "
                f"scored. If a blank is a response, give it a code, as in --code {name}:=0."
            )
            flaws.on_rows(table, blank, name, message, "warning")
    for fault in [*stage_faults(table, task), *(task.faults(table.frame()) if task.faults else ())]:
        message = f"{fault.message.rstrip('.')}."
        flaws.on_rows(table, np.asarray(fault.rows, bool), fault.column, message, fault.severity)
