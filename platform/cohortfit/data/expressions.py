"""Expressions as data. Python parses them, and nothing runs but the functions listed here.

A value is a number, a text, or a column of either. Blank is NaN and passes through whatever uses
it. Infinity stands for what is undefined, such as log(-1), and passes through likewise.
"""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from cohortfit._base.errors import DataError, Error, unknown
from cohortfit.data import cells
from cohortfit.data.cells import Cells

LONGEST, DEEPEST = 1000, 100
FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for name in ("log", "log2", "log10", "log1p", "sqrt", "exp", "abs", "sign", "floor", "ceil")
} | {"round": np.rint, "I": np.positive}
OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Not: np.logical_not,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
}
TEXTUAL = ("join", "contains")


class Expression:
    """Text that has been parsed. A name that Python would not take goes in `back quotes`."""

    def __init__(self, text: str) -> None:
        if len(text) > LONGEST:
            raise Error(f"An expression may have at most {LONGEST} characters.")
        self.text = text.strip()
        self._quoted: dict[str, str] = {}
        plain = re.sub(r"""("[^"]*"|'[^']*')|`([^`]*)`|\s""", self._alias, self.text)
        try:
            with warnings.catch_warnings(action="ignore"):
                self.tree = ast.parse(plain, mode="eval").body
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise Error(
                f"Cannot read the expression {text!r}. Compare with ==, put text in straight "
                "'quotes', and put unusual names in `back quotes`."
            ) from None
        level: list[ast.AST] = [self.tree]
        for _ in range(DEEPEST):
            level = [child for node in level for child in ast.iter_child_nodes(node)]
        if level:
            raise Error(f"An expression may be nested at most {DEEPEST} deep.")

    def _alias(self, found: re.Match[str]) -> str:
        if found[2] is None:
            return found[1] or " "
        self._quoted[name := f"_quoted_{len(self._quoted)}_"] = found[2]
        return name

    def source(self, node: ast.AST) -> str:
        """A part as it is written, without back quotes."""
        return re.sub(r"_quoted_\d+_", lambda m: self._quoted.get(m[0], m[0]), ast.unparse(node))

    def names(self, as_numbers: bool = False) -> list[str]:
        """The columns that it uses, or only those that it never treats as text."""
        uses = list(self._uses(self.tree, False))
        texts = {name for name, as_text in uses if as_text and as_numbers}
        return [name for name in dict(uses) if name not in texts]

    def _uses(self, node: ast.AST, as_text: bool) -> Iterator[tuple[str, bool]]:
        parts: list[Any] = list(ast.iter_child_nodes(node))
        match node:
            case ast.Name() | ast.Attribute():
                yield self.source(node), as_text
                return
            case ast.Call(function):
                parts, as_text = parts[1:], as_text or self.source(function) in TEXTUAL
            case ast.Compare():
                listed = [each for part in parts for each in getattr(part, "elts", [part])]
                as_text = any(isinstance(getattr(each, "value", 0), str) for each in listed)
        for part in parts:
            yield from self._uses(part, as_text)


class Evaluator:
    """Works an expression out for some rows. A subclass has the columns, and may add functions."""

    functions = (*FUNCTIONS, "min", "max", "where", "blank", "fill", *TEXTUAL)

    def __init__(self, expression: Expression, rows: int) -> None:
        self.expression, self.rows = expression, rows
        self.unmatched: list[str] = []  # text that was looked for and never found

    def column(self, name: str) -> Cells:
        raise NotImplementedError

    def not_numbers(self, name: str, values: Cells, wrong: np.ndarray) -> Error:
        return DataError(f"{name!r} holds text, such as {values[wrong][0]!r}, not numbers.")

    def result(self) -> Cells:
        with np.errstate(all="ignore"):
            return self.full(self.value(self.expression.tree))

    def full(self, value: Any) -> Cells:
        """One value a row."""
        if isinstance(value, str):
            return cells.constant(value, self.rows) if value else np.full(self.rows, np.nan)
        return value if np.ndim(value) else np.full(self.rows, value)

    def value(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(str() as constant):
                return constant
            case ast.Constant(int() | float() as constant):
                return np.float64(min(constant, 10**308))
            case ast.Name() | ast.Attribute():
                return self.column(self.expression.source(node))
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return _applied(OPERATORS[type(operator)], self.numbers(left), self.numbers(right))
            case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
                return _applied(OPERATORS[type(operator)], self.numbers(operand))
            case ast.BoolOp(operator, operands):
                return _combined([*map(self.numbers, operands)], isinstance(operator, ast.Or))
            case ast.Compare(left, operators, rights):
                tests = map(self._compared, [left, *rights], operators, rights)
                return _combined(list(tests), False)
            case ast.IfExp(test, then, otherwise):
                return self._chosen(self.numbers(test), self.value(then), self.value(otherwise))
            case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("np"), name)):
                return self.call(name, node)
        raise self.refused(node, "Write and, or, not and ** in place of &, |, ~ and ^.")

    def refused(self, node: ast.expr, advice: str) -> Error:
        return Error(f"Cannot use {self.expression.source(node)!r} in an expression. {advice}")

    def numbers(self, node: ast.expr) -> Any:
        value = self.value(node)
        if isinstance(value, str) or cells.is_text(value):
            value, wrong = cells.to_numbers(text := self.full(value))
            if wrong.any():
                raise self.not_numbers(self.expression.source(node), text, wrong)
        return np.asarray(value, float)

    def call(self, name: str, node: ast.Call) -> Any:
        match name, [] if node.keywords else node.args:
            case _, [argument] if name in FUNCTIONS:
                return _applied(FUNCTIONS[name], self.numbers(argument))
            case "min" | "max", [_, _, *_]:
                extreme = np.minimum if name == "min" else np.maximum
                return reduce(lambda *two: _applied(extreme, *two), map(self.numbers, node.args))
            case "where", [test, then, otherwise]:
                return self._chosen(self.numbers(test), self.value(then), self.value(otherwise))
            case "blank", [argument]:
                return is_blank(self.full(self.value(argument))).astype(float)
            case "fill", [argument, instead]:
                values = self.full(self.value(argument))
                return self._chosen(is_blank(values).astype(float), self.value(instead), values)
            case "join", [_, _, *_]:
                return reduce(_joined, (self._text(each) for each in node.args))
            case "contains", [argument, ast.Constant(str() as part)]:
                values = self._text(argument)
                held = np.array([part.casefold() in each.casefold() for each in values.categories])
                return self._tested(values, held[values.codes], [part])
        if name in self.functions:
            raise self.refused(node, f"Those are not the arguments of {name}.")
        raise self.refused(node, unknown("function", name, self.functions))

    def _text(self, node: ast.expr) -> Cells:
        return cells.as_text(self.full(self.value(node)))

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Any:
        match operator, right:
            case ast.Eq() | ast.NotEq(), _:
                equal = self._equal(self.value(left), self.value(right))
            case ast.In() | ast.NotIn(), ast.Tuple([_, *_]) | ast.List([_, *_]):
                one, others = self.value(left), map(self.value, right.elts)
                equal = _combined([self._equal(one, other) for other in others], True)
            case _ if type(operator) in OPERATORS:
                return _applied(OPERATORS[type(operator)], self.numbers(left), self.numbers(right))
            case _:
                raise self.refused(right, "Write x == 1, x in (1, 2) or blank(x).")
        return equal if isinstance(operator, ast.Eq | ast.In) else _applied(np.logical_not, equal)

    def _equal(self, one: Any, other: Any) -> Any:
        """Text is equal in any case and spelling, as it is in a filter."""
        if not any(isinstance(each, str) or cells.is_text(each) for each in (one, other)):
            return _applied(np.equal, one, other)
        for values, wanted in ((one, other), (other, one)):
            if not np.ndim(wanted):
                values = self.full(values)
                return self._tested(values, cells.among(values, [wanted]), [wanted])
        both = cells.joined([one, other])
        meant = cells.as_text(np.array([*map(cells.meaning, both.categories)], object))
        codes = np.where(is_blank(both), np.nan, meant.codes[both.codes])
        return _applied(np.equal, *np.split(codes, 2))

    def _tested(self, values: Cells, held: np.ndarray, wanted: list[Any]) -> np.ndarray:
        if wanted == [""]:
            return held.astype(float)
        if not held.any():
            self.unmatched += map(cells.spelling, wanted)
        return np.where(is_blank(values) & ~held, np.nan, held)

    def _chosen(self, test: Any, then: Any, otherwise: Any) -> Cells:
        test, options = self.full(test), [self.full(otherwise), self.full(then)]
        if not any(map(cells.is_text, options)):
            return np.where(np.isfinite(test), np.where(test != 0, *options[::-1]), test)
        rows = np.arange(self.rows) + self.rows * (test != 0)
        return cells.lookup(cells.joined(options), np.where(np.isfinite(test), rows, -1))


def is_blank(values: Cells) -> np.ndarray:
    return cells.among(values, [""])


def _applied(function: Callable[..., Any], *operands: Any) -> Any:
    result = np.asarray(function(*operands), float)
    sound = reduce(np.logical_and, map(np.isfinite, [result, *operands]))
    if sound.all():
        return result
    blank = reduce(np.logical_or, map(np.isnan, operands))
    return np.where(sound, result, np.where(blank, np.nan, np.inf))


def _combined(tests: list[Any], decisive: bool) -> Any:
    """`or` is decided by one true test and `and` by one false, even beside a blank."""
    decided = reduce(np.logical_or, (np.isfinite(t) & ((t != 0) == decisive) for t in tests))
    return np.where(decided, decisive, _applied(lambda *_: not decisive, *tests))


def _joined(one: Cells, other: Cells) -> Cells:
    count = len(other.categories)
    pairs = np.where(is_blank(one) | is_blank(other), -1, one.codes * np.int64(count) + other.codes)
    codes, used = pd.factorize(pairs)
    first, second = one.categories.tolist(), other.categories.tolist()
    labels = [f"{first[k // count]}/{second[k % count]}" if k >= 0 else "" for k in used]
    return cells.from_distinct(codes, labels)
