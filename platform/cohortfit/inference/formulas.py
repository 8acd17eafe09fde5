"""Formulas as data.

Formulaic expands the terms and codes the contrasts. It would hand each factor to `eval`, so
factors are worked out here instead, from a short list of transforms, and it only looks them up.
"""

import ast
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from formulaic import Formula, SimpleFormula
from formulaic.errors import FormulaicError
from formulaic.parser.algos.tokenize import tokenize
from formulaic.parser.types import Factor, Term

from cohortfit._base.errors import DataError, Error
from cohortfit.data.cells import as_text
from cohortfit.data.cohort import levels
from cohortfit.data.expressions import FUNCTIONS, LONGEST, Evaluator, Expression
from cohortfit.inference.covariates import covariate, subjects_named

MOST_NAMES, MOST_CROSSINGS = 32, 6  # each `*` can double the terms
SCALINGS = ("center", "scale", "standardize")
ALLOWED = (
    "A formula may hold covariates, the operators + - * : / and the transforms C, center, scale, "
    f"{', '.join(FUNCTIONS)}. Put other names in `back quotes`."
)


def parse(formula: str) -> list[Term]:
    """The terms after the intercept."""
    if len(formula) > LONGEST:
        raise Error(f"A formula may have at most {LONGEST} characters.")
    try:
        _check_operators(formula)
        parsed = Formula(formula if formula.strip(" ~") else "1")
    except (FormulaicError, SyntaxError, ValueError, KeyError, RecursionError):
        raise Error(f"Cannot read the formula {formula!r}. {ALLOWED}") from None
    if not isinstance(parsed, SimpleFormula):
        raise Error(
            f"Write one formula with nothing before the ~, not {formula!r}. "
            "For a single parameter: {'pavlovian': '~ group'}."
        )
    if not len(parsed) or str(parsed[0]) != "1":
        raise Error(f"The formula {formula!r} removes the intercept, which a group prior needs.")
    return list(parsed)[1:]


def _check_operators(formula: str) -> None:
    tokens = [(token.kind.value, token.token) for token in tokenize(formula) if token.kind]
    operators = " ".join(text for kind, text in tokens if kind == "operator")
    if "**" in operators or "^" in operators:  # `age**2` would mean plain `age`
        raise Error(f"In {formula!r}, write a power as I(age**2), and an interaction as a * b.")
    names = sum(kind in ("name", "python") for kind, _ in tokens)
    if names > MOST_NAMES or operators.count("*") > MOST_CROSSINGS:
        raise Error(f"A formula may have at most {MOST_NAMES} names and {MOST_CROSSINGS} of `*`.")


@dataclass
class Coder:
    """Turns formulas into columns. Levels and centres that `coding` lacks come from the cohort."""

    cohort: xr.Dataset
    coding: dict[str, list[Any]]  # by factor: its levels, or its centre and scale

    def __post_init__(self) -> None:
        self.used: dict[str, np.ndarray] = {}
        self.groups: dict[str, pd.Categorical] = {}

    def columns(self, formula: str) -> dict[str, np.ndarray]:
        """Those after the intercept, by name."""
        factors: dict[str, Any] = {}
        terms = [Term([Factor("1", eval_method="literal")])]
        for term in parse(formula):
            own = dict(map(self._factor, term.factors))
            factors |= own
            terms.append(Term([Factor(label, eval_method="lookup") for label in own]))
        if not factors:
            return {}
        table = SimpleFormula(terms).get_model_matrix(pd.DataFrame(factors), context={})
        return {name: table[name].to_numpy(float) for name in table.columns[1:]}

    def _factor(self, factor: Factor) -> tuple[str, Any]:
        if factor.eval_method is Factor.EvalMethod.LOOKUP:
            values = self._covariate(factor.expr)
            return self._categories(factor.expr) if _is_text(values) else (factor.expr, values)
        try:
            expression = Expression(factor.expr)
            match expression.tree:
                case ast.Call(ast.Name("C"), [ast.Name() | ast.Attribute() as name, *rest], named):
                    reference = _reference([*rest, *(each.value for each in named)])
                    return self._categories(expression.source(name), reference)
            with np.errstate(all="ignore"):
                values = _Transform(expression, self).numbers(expression.tree)
            return factor.expr, self._finite(factor.expr, values)
        except DataError:
            raise
        except (Error, ValueError):
            raise Error(f"Cannot use {factor.expr!r} as a predictor. {ALLOWED}") from None

    def _covariate(self, name: str) -> np.ndarray:
        return self.used.setdefault(name, covariate(self.cohort, name))

    def _scaled(self, name: str, label: str, values: Any) -> Any:
        values = self._finite(label, values)
        spread = values.std(ddof=1) if name != "center" and np.ptp(values) else 1
        centre, scale = self.coding.setdefault(label, [float(values.mean()), float(spread)])
        return (values - centre) / scale

    def _finite(self, label: str, values: Any) -> np.ndarray:
        values = np.broadcast_to(values, self.cohort.sizes["subject"])
        if (bad := ~np.isfinite(values)).any():
            raise DataError(f"{label} is not finite for {subjects_named(self.cohort, bad)}.")
        return values

    def _categories(self, name: str, reference: Any = None) -> tuple[str, pd.Categorical]:
        values = self._covariate(name)
        label = name if _is_text(values) else f"C({name})"
        known = self.coding.setdefault(label, levels(values).tolist())
        if (new := ~pd.Series(values).isin(known).to_numpy()).any():
            raise DataError(
                f"The level {values[new].tolist()[0]!r} of {name} is one that the archive lacks "
                f"({subjects_named(self.cohort, new)}). It has {known}."
            )
        if reference is not None and reference not in known:
            raise DataError(f"{name!r} has no level {reference!r}. Its levels are {known}.")
        ordered = sorted(known, key=lambda level: level != reference)
        self.groups[name] = pd.Categorical(values, ordered)
        return label, self.groups[name]


class _Transform(Evaluator):
    """A factor's expression, over the covariates."""

    def __init__(self, expression: Expression, coder: Coder) -> None:
        super().__init__(expression, coder.cohort.sizes["subject"])
        self.coder = coder

    def column(self, name: str) -> Any:
        values = self.coder._covariate(name)
        return as_text(values) if _is_text(values) else values

    def call(self, name: str, node: ast.Call) -> Any:
        if name not in SCALINGS or len(node.args) != 1 or node.keywords:
            return super().call(name, node)
        return self.coder._scaled(name, self.expression.source(node), self.numbers(node.args[0]))


def _is_text(values: np.ndarray) -> bool:
    return values.dtype == object


def _reference(arguments: list[ast.expr]) -> Any:
    """The level in `C(group, 'control')` or `C(group, Treatment('control'))`."""
    match arguments:
        case []:
            return None
        case [ast.Call(ast.Name("Treatment") | ast.Attribute(_, "treatment"), given, named)]:
            return _reference([*given, *(each.value for each in named)])
        case [ast.Constant() | ast.UnaryOp() as level]:
            return ast.literal_eval(level)
    raise ValueError
