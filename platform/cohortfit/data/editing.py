"""The changes that a user asks for: a row filter, new codes, missing codes and factors."""

import operator
from collections.abc import Callable, Iterator, Mapping
from typing import Any
from unicodedata import normalize

import numpy as np

from cohortfit._base.errors import DataError
from cohortfit.data import cells
from cohortfit.data.cells import Cells
from cohortfit.data.flaws import Flaws, listing
from cohortfit.data.headers import find
from cohortfit.data.options import Reading, Value
from cohortfit.data.tables import Table
from cohortfit.specs.columns import Code, Column, Label, Number
from cohortfit.specs.task import TaskSpec

MAX_LABELS = 10_000  # a column with more holds free text or times, and is kept as it is
ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def filtered(table: Table, where: Mapping[str, Any], flaws: Flaws) -> Table:
    keep = np.ones(len(table), bool)
    for given, comparison, values in _conditions(where):
        name = table.resolve(given, "where")
        keep &= _holds(table, name, comparison, values)
        if not keep.any():
            raise DataError(
                f"No row is left by the filter {given}{comparison}{','.join(map(str, values))}. "
                f"That column holds {listing(table.columns[name])}."
            )
    if keep.all():
        return table
    flaws.add("note", f"The filter kept {keep.sum():,} of {len(keep):,} rows.")
    return table.take(keep)


def _conditions(where: Mapping[str, Any]) -> Iterator[tuple[str, str, list[Value]]]:
    for name, test in where.items():
        for comparison, values in (test if isinstance(test, dict) else {"=": test}).items():
            yield name, comparison, values if isinstance(values, list) else [values]


def _holds(table: Table, name: str, comparison: str, values: list[Value]) -> np.ndarray:
    if comparison not in ORDERINGS:
        return cells.among(table.columns[name], values, name == "subject") == (comparison == "=")
    bound = cells.number(cells.text(values[0])) if len(values) == 1 else None
    if bound is None:
        raise DataError(f"In `where`: {name}{comparison} needs one number, not {listing(values)}.")
    return ORDERINGS[comparison](cells.to_numbers(table.columns[name], table.decimal)[0], bound)


def divided(options: Reading, trials: Table, subjects: Table) -> tuple[Reading, Reading]:
    """The changes that the table of subjects takes, and those that the trials take."""

    def theirs(name: str) -> bool:
        return name == "*" or bool(find(name, subjects.columns))

    def ours(name: str) -> bool:
        return name == "*" or bool(find(name, trials.columns)) or not theirs(name)

    def part(takes: Callable[[str], bool]) -> Reading:
        changes = {name: getattr(options, name) for name in ("codes", "missing", "scale")}
        update = {
            option: {name: each for name, each in by_column.items() if takes(name)}
            for option, by_column in changes.items()
            if isinstance(by_column, dict)
        }
        return options.model_copy(update=update)

    return part(theirs), part(ours)


def recode(table: Table, codes: Mapping[str, Mapping[str, Value]]) -> None:
    """All of a column's codes change at once, so that two can be swapped."""
    for given, changes in codes.items():
        name = table.resolve(given, "codes")
        column = table.columns[name]
        # Other spellings count too, but never in place of one that is listed itself.
        table.columns[name] = cells.replaced(
            column,
            [
                (cells.among(column, [old], exact), new)
                for exact in ([True] if name == "subject" else [True, False])
                for old, new in changes.items()
            ],
        )


def blank_missing(table: Table, task: TaskSpec, options: Reading, flaws: Flaws) -> None:
    given = options.missing
    by_column = dict(given) if isinstance(given, dict) else {"*": given}
    everywhere = by_column.pop("*", [])
    for name, codes in by_column.items():
        name = table.resolve(name, "missing")
        _blank(table, name, cells.among(table.columns[name], codes), flaws)
    if not everywhere:
        return
    others = [n for n in table.columns if n not in ("subject", "run", *task.order, *task.responses)]
    for name in [*task.responses, *others]:
        if name in table.columns:
            rows = _meant_missing(table, name, task, everywhere, flaws)
            _blank(table, name, rows, flaws)


def _blank(table: Table, name: str, rows: np.ndarray, flaws: Flaws) -> None:
    if rows.any():
        flaws.add("note", f"has {rows.sum():,} missing codes, read as blank.", column=name)
        table.columns[name] = cells.replaced(table.columns[name], [(rows, "")])


def _meant_missing(
    table: Table, name: str, task: TaskSpec, codes: list[Value], flaws: Flaws
) -> np.ndarray:
    """A code given for every column must not wipe out a real value, such as a loss of -1."""
    values, column = table.columns[name], declaration(task, name)
    rows = cells.among(values, codes)
    if column is None or not rows.any():
        return rows
    if allowed := column.codes if isinstance(column, Code) else getattr(column, "values", ()):
        return rows & ~cells.among(values, allowed)
    if name in task.responses or not isinstance(column, Number | Label):
        return rows
    real = rows & answered(table, task) & _plausible(values, rows, column)
    if real.any():
        flaws.add(
            "warning",
            f"keeps {listing(values[real])} on {real.sum():,} answered trials, where it can be a "
            f"real value. If it means missing there too, give `missing` for that column by name.",
            column=name,
        )
    return rows & ~real


def _plausible(values: Cells, coded: np.ndarray, column: Number | Label) -> np.ndarray:
    """Within the column's bounds, and no larger than its other values."""
    numbers = cells.to_numbers(values)[0]
    largest = np.nanmax(np.abs(numbers[~coded]), initial=1)
    inside = numbers >= 0 if isinstance(column, Label) else ~outside(numbers, column)
    return inside & (np.abs(numbers) <= largest)


def outside(numbers: np.ndarray, column: Number) -> np.ndarray:
    lower = -np.inf if column.lower is None else column.lower
    upper = np.inf if column.upper is None else column.upper
    return (numbers < lower) | (numbers > upper) | np.isinf(numbers)


def rescale(table: Table, factors: Mapping[str, float], flaws: Flaws) -> None:
    for given, factor in factors.items():
        name = table.resolve(given, "scale")
        numbers, wrong = cells.to_numbers(table.columns[name], table.decimal)
        found = listing(table.columns[name][wrong])
        flaws.on_rows(table, wrong, name, f"holds {found}, which cannot be scaled.")
        # 508 / 1000 is the number written 0.508, and 508 * 0.001 need not be.
        divides = 0 < abs(factor) < 1 and (1 / factor).is_integer()
        table.columns[name] = (numbers / (1 / factor) if divides else numbers * factor) + 0.0


def declaration(task: TaskSpec, name: str) -> Column | None:
    """What the task declares of a column, which may be one of a `per` family."""
    stem, _, suffix = name.rpartition("_")
    family = task.columns.get(stem) if suffix.isdigit() else None
    if getattr(family, "per", None):
        return family
    return None if getattr(task.columns.get(name), "per", None) else task.columns.get(name)


def answered(table: Table, task: TaskSpec) -> np.ndarray:
    """The rows that hold every response."""
    rows = np.ones(len(table), bool)
    for name in task.responses.keys() & table.columns.keys():
        rows &= ~cells.blank(cells.settle(table.columns[name]))
    return rows


def tidy_text(table: Table, name: str, flaws: Flaws) -> None:
    """Blank the words for missing, and give each label the spelling that it mostly has."""
    column = table.columns[name]
    if np.count_nonzero(cells.in_use(column)) > MAX_LABELS:
        return
    counts = dict(zip(column.categories, cells.in_use(column), strict=True))
    usual: dict[str, str] = {}
    for label in sorted(counts, key=lambda each: (-counts[each], len(each), each.isupper(), each)):
        usual.setdefault(_folded(label), label)
    # "None" can be an answer, as to a question on medication.
    usual |= dict.fromkeys(cells.BLANKS - {"none", "."}, "")
    labels = [usual.get(_folded(label), label) for label in column.categories]
    merged = [
        old for old, new in zip(column.categories, labels, strict=True) if new not in (old, "")
    ]
    if merged := [label for label in merged if counts[label]]:
        message = f"spells {listing(merged)} another way elsewhere. They are read as one."
        flaws.add("warning", message, column=name)
    table.columns[name] = cells.from_distinct(column.codes, labels)


def note_stray_text(table: Table, name: str, flaws: Flaws) -> None:
    """One `#DIV/0!` among the ages would make a regression take age for a set of groups."""
    column = table.columns[name]
    if all(cells.number(each) is None for each in column.categories[:100] if each):
        return
    numbers, wrong = cells.to_numbers(column, table.decimal)
    if wrong.sum() <= np.isfinite(numbers).sum() or not cells.to_numbers(column)[1].any():
        message = (
            f"is kept as text, as it holds {listing(column[wrong], 3)} among numbers. "
            "`missing`, `codes` or `decimal` can make it numeric."
        )
        flaws.on_rows(table, wrong, name, message, "warning")


def _folded(label: str) -> str:
    return (
        " ".join(normalize("NFKC", label).casefold().rstrip(".").split())
        if len(label) > 1
        else label
    )
