"""How to read a lab's files. Python calls, the command line and study files share these options."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from cohortfit._base.errors import Error
from cohortfit.specs.base import Options

MAX_SIZE = 1000
MAX_SKIP = 100_000

Value = int | float | str
Comparison = Literal["=", "!=", "<", "<=", ">", ">="]
Test = Value | list[Value] | dict[Comparison, Value | list[Value]]


def _plain(value: Any) -> Any:
    """NumPy's numbers, sets and the like as JSON would hold them. None and NaN mean blank."""
    if isinstance(value, Mapping):
        return {str(_plain(key)): _plain(each) for key, each in value.items()}
    if isinstance(value, Iterable) and not isinstance(value, str):
        return [_plain(each) for each in value]
    value = value.item() if hasattr(value, "item") else value
    return "" if value is None or value != value else value


def _listed(value: Any) -> Any:
    value = _plain(value)
    if isinstance(value, dict):
        return {name: _listed(each) for name, each in value.items()}
    return value if isinstance(value, list) else [value]


def _names(value: Any) -> Any:
    return [each.strip() for each in value.split(",")] if isinstance(value, str) else _plain(value)


def _tests(where: Any) -> Any:
    """Conditions written as text, such as `trial>=10` or `phase=test,transfer`, as data."""
    if isinstance(where, Mapping):
        return _plain(where)
    tests: dict[str, dict[str, list[str]]] = {}
    for condition in _listed(where):
        parts = re.fullmatch(r"([^<>=!]+)(==?|!=|<=?|>=?)([^<>=]*)", str(condition))
        if not parts:
            raise Error(f"Cannot read the filter {condition!r}. Write phase=test or trial>=10.")
        name, comparison, values = (part.strip() for part in parts.groups())
        own = tests.setdefault(name, {}).setdefault(comparison.replace("==", "="), [])
        own += [each.strip(" '\"") for each in values.split(",")]
    return tests


class Reading(Options):
    """How a lab's files become a task's columns. `wide` applies first, then `where`, `stages`,
    `codes`, `missing`, `scale` and `derive`. A column goes by the task's name or by the file's."""

    columns: dict[str, str] = Field(default_factory=dict)
    """The file's header for each of the task's columns, such as `{"go": "keyPressed"}`."""
    codes: Annotated[dict[str, dict[str, Value]], BeforeValidator(_plain)] = Field(
        default_factory=dict
    )
    """New values for old, by column, such as `{"go": {2: 1, 1: 0}}`. "" stands for blank."""
    missing: Annotated[list[Value] | dict[str, list[Value]], BeforeValidator(_listed)] = Field(
        default_factory=list
    )
    """Codes that mean blank: a list, or a list for each column, where "*" stands for all."""
    subjects: Path | None = None
    """A table with a row for each subject, whose columns become covariates."""
    where: Annotated[dict[str, Test] | list[str], BeforeValidator(_tests)] = Field(
        default_factory=dict
    )
    """The rows to keep: `{"phase": ["test"], "trial": {">=": 10}}`, or `["trial>=10"]`."""
    pattern: str | None = None
    """Columns held in file names, such as `{subject}_day{session}.csv`. `*` matches anything."""
    constants: Annotated[dict[str, Value], BeforeValidator(_plain)] = Field(default_factory=dict)
    """Columns that the files lack, each with its one value, such as `{"cert": 0}`."""
    scale: dict[str, float] = Field(default_factory=dict)
    """A factor for a column: -1 flips a sign, and 0.001 turns milliseconds into seconds."""
    derive: dict[str, str] = Field(default_factory=dict)
    """New columns from expressions, in order, such as `{"reward": "gain + loss"}`."""
    stages: str | None = None
    """For several rows a trial: the column that tells them apart. `rt` gives `rt_1`, `rt_2`..."""
    wide: dict[str, str] = Field(default_factory=dict)
    """For a row a subject: the headers of each column's trials, as in `{"deck": "Pick_{trial}"}`.
    `gains.csv:V{trial}` takes them from some files only."""
    names: Annotated[list[str], BeforeValidator(_names)] = Field(default_factory=list)
    """The columns' names in order, for files with no header or a wrong one."""
    skip: Annotated[int, Field(ge=0, le=MAX_SKIP)] = 0
    """The lines to pass over at the top of each file."""
    sizes: dict[str, Annotated[int, Field(ge=2, le=MAX_SIZE)]] = Field(default_factory=dict)
    """The number of options, such as `{"arm": 4}`. By default, the largest code."""
    file_order: bool = False
    """Take each subject's trials in the order of their rows, however they are numbered."""
    sheet: str | None = None
    """The sheet, R object or MATLAB variable that holds the trials, such as `out.main`."""
    subjects_sheet: str | None = None
    """The sheet that holds the table of subjects."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for files whose numbers leave it in doubt."""
    encoding: str | None = None
    """The encoding of text files, where it is not detected rightly."""
    reader: str | None = None
    """The reader of the trial files, where their names and contents do not choose it."""

    @property
    def missing_by_column(self) -> dict[str, list[Value]]:
        return dict(self.missing) if isinstance(self.missing, dict) else {"*": self.missing}
