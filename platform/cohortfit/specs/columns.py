"""The kinds of trial column, and how a model sees each."""

import math
from typing import Annotated, Literal

from pydantic import Field

from cohortfit.specs.base import Identifier, Spec


class BaseColumn(Spec):
    description: str = ""
    required: bool = True
    aliases: tuple[str, ...] = ()
    """Other headers that mean this column. `header:old=new,...` derives it under new codes."""


class Number(BaseColumn):
    """A quantity. A model sees it as it is."""

    kind: Literal["number"] = "number"
    lower: float | None = None
    upper: float | None = None
    values: tuple[float, ...] = ()
    """If given, the only values allowed."""
    default: float | None = None
    """What a model sees when a column that is not required is absent."""
    complete: bool = False
    """True if such a column, where it is present, must have a value on every answered trial."""
    per: Identifier | None = None
    """A dimension: the file then holds `<name>_1`, `<name>_2`..., and a model sees a table."""


class Code(BaseColumn):
    """One of a fixed list of codes. A model sees its position, from 0."""

    kind: Literal["code"] = "code"
    codes: tuple[int, ...] | tuple[str, ...] = Field(min_length=2)


class Index(BaseColumn):
    """One of 1 to K, where the cohort decides K. A model sees 0 to K - 1."""

    kind: Literal["index"] = "index"
    dimension: Identifier
    """The name of K, such as `arm`. Several columns can share it."""


class Label(BaseColumn):
    """Any whole number from 0, or any text. A model sees its rank among the cohort's labels."""

    kind: Literal["label"] = "label"


Column = Annotated[Number | Code | Index | Label, Field(discriminator="kind")]


def headers(name: str, column: Column, sizes: dict[str, int]) -> list[str]:
    """The names under which a cohort holds a column."""
    if isinstance(column, Number) and column.per:
        return [f"{name}_{k + 1}" for k in range(sizes[column.per])]
    return [name]


def dimension_of(name: str, column: Column) -> str:
    """The name of the count of a discrete column's values."""
    return column.dimension if isinstance(column, Index) else name


def bounds_of(column: Column) -> tuple[float, float]:
    """The least and the most that a Number can be. An open end is infinite."""
    lower, upper = getattr(column, "lower", None), getattr(column, "upper", None)
    return -math.inf if lower is None else lower, math.inf if upper is None else upper
