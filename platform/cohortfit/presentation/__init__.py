"""Results in words and tables, for the terminal and the report alike.

A result whose `kind` attribute is `x` is presented by `sections` in this package's module `x`.
"""

from dataclasses import dataclass, field
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import pandas as pd

from cohortfit._base.results import Result


@dataclass(frozen=True)
class Section:
    """All of it is plain text, never markup. A table's index is not shown."""

    title: str
    table: pd.DataFrame | None = None
    conclusions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def summarise(result: Result) -> list[Section]:
    """What a person needs to read of any result."""
    kind = str(result.attrs.get("kind", "result"))
    if kind in {module.name for module in iter_modules(__path__)}:
        return import_module(f"{__name__}.{kind}").sections(result)
    return [Section(kind, notes=[str(result)])]


def cell(value: Any) -> str:
    """A table entry, with as many digits as a reader can use."""
    if not isinstance(value, float):
        return str(value)
    if value != value:
        return ""
    if abs(value) >= 100:
        return f"{value:.1f}" if abs(value) < 1e7 else f"{value:.2e}"
    return f"{value:.3f}" if value == 0 or abs(value) >= 0.001 else f"{value:.1e}"
