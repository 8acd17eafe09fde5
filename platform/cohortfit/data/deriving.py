"""Columns that an expression makes from the other columns of the trials."""

import ast
import re
from typing import Any

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError, Error
from cohortfit.data import cells
from cohortfit.data.cells import Cells
from cohortfit.data.cohort import STRUCTURE
from cohortfit.data.expressions import Evaluator, Expression
from cohortfit.data.flaws import Flaws, listing, refusal
from cohortfit.data.limits import within_shape
from cohortfit.data.ordering import rank_by
from cohortfit.data.outliers import sentinels
from cohortfit.data.tables import Table

SEQUENTIAL = ("lag", "diff", "count", "cumsum")
DECIMALS = 10  # of a difference, so that 0.15 - 0.10 is 0.05


class OverTrials(Evaluator):
    """Adds the functions that look back along a subject's trials, within a session or `by`."""

    functions = (*Evaluator.functions, *SEQUENTIAL)

    def __init__(self, expression: Expression, table: Table, option: str) -> None:
        super().__init__(expression, len(table))
        self.table, self.option = table, option

    def column(self, name: str) -> Cells:
        values = self.table.columns[found := self.table.resolve(name, self.option)]
        if found == "subject" or cells.holds_keys(values):
            return values
        return cells.settle(values, self.table.decimal)

    def not_numbers(self, name: str, values: Cells, wrong: np.ndarray) -> Error:
        if not (found := self.table.find(name)):
            return super().not_numbers(name, values, wrong)
        message = f"holds {listing(values[wrong])}, but {self.expression.text} needs numbers."
        return refusal(self.table, wrong, found, f"{message} Use `codes` or `missing`.")

    def call(self, name: str, node: ast.Call) -> Any:
        if name not in SEQUENTIAL or any(each.arg != "by" for each in node.keywords):
            return super().call(name, node)
        group = self._groups([each.value for each in node.keywords])
        match name, node.args:
            case "count", []:
                return pd.Series(group).groupby(group).cumcount().to_numpy() + 1
            case "cumsum", [argument]:
                values = self.full(self.numbers(argument))
                total = pd.Series(np.where(np.isnan(values), 0, values)).groupby(group).cumsum()
                return np.where(np.isfinite(total), total, np.inf)
            case "lag", [argument]:
                return cells.lookup(self.full(self.value(argument)), _earlier(group, 1))
            case "lag", [argument, ast.Constant(int() as back)] if back > 0:
                return cells.lookup(self.full(self.value(argument)), _earlier(group, back))
            case "diff", [argument, *start] if len(start) < 2:
                values, before = self.full(self.numbers(argument)), _earlier(group, 1)
                first = self.numbers(start[0]) if start else np.nan
                previous = np.where(before < 0, first, values[before])
                undefined = np.isinf(values) | np.isinf(previous)
                return np.where(undefined, np.inf, np.round(values - previous, DECIMALS))
        return super().call(name, node)

    def _groups(self, by: list[ast.expr]) -> np.ndarray:
        columns = self.table.columns
        keys = [
            self.full(self.value(each)) for part in by for each in getattr(part, "elts", [part])
        ]
        keys += [columns["session"]] if "session" in columns and not by else []
        return rank_by([columns.get("subject", self.table.files), *keys])


def _earlier(group: np.ndarray, back: int) -> np.ndarray:
    """The row that lies so many before each within its group, or -1."""
    order, back = np.argsort(group, kind="stable"), min(back, len(group))
    found = np.full(len(group), -1)
    later, before = order[back:], order[:-back]
    found[later] = np.where(group[later] == group[before], before, -1)
    return found


def evaluate(table: Table, text: str, option: str, flaws: Flaws) -> Cells:
    """An expression's value on each row. `option` is where the user wrote it."""
    evaluator = OverTrials(Expression(text), table, option)
    values = evaluator.result()
    if evaluator.unmatched:
        flaws.add(
            "warning", f"In `{option}`: {text} finds {listing(evaluator.unmatched)} on no row."
        )
    if not cells.is_text(values) and (undefined := np.isinf(values)).any():
        message = f"In `{option}`: {text} has no finite value, as after a division by zero."
        raise refusal(table, undefined, "", message)
    return values


def derive(table: Table, name: str, text: str, flaws: Flaws) -> None:
    if name in (*STRUCTURE, "obs", ""):
        raise DataError(f"In `derive`: a column cannot be named {name!r}.")
    values = evaluate(table, text, "derive", flaws)
    sources = [table.resolve(each, "derive") for each in Expression(text).names()]
    for source in sources:
        column = cells.settle(table.columns[source], table.decimal)
        # An expression that names the code has seen to it.
        coded = sentinels(column, re.findall(r"-?[\d.]+", text))
        found = f"holds {listing(column[coded])}, which goes into {name!r}."
        message = f"{found} If that means blank, give `missing`."
        flaws.on_rows(table, coded, source, message, "warning")
    origin = next((table.origins[each] for each in sources if each in table.origins), None)
    if name in table.columns:
        table.set_aside(name)
    table.columns[name] = cells.as_text(values) if name == "subject" else cells.settle(values)
    table.origins |= {name: origin} if origin else {}
    table.derived[name] = text
    within_shape(len(table), len(table.columns))
