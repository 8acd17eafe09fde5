"""The arguments of every command that reads trial files."""

import inspect
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from cohortfit._base.errors import Error
from cohortfit._base.pairs import pairs
from cohortfit.cli.options import Command, Texts, repeated, with_options

FILES = Annotated[list[str], Argument(metavar="FILE...", help="Trial files, folders or globs.")]
TASK = Annotated[str, Option(help="See `cohortfit list tasks`.")]


def _codes(texts: list[str]) -> dict[str, dict[str, str]]:
    changes: dict[str, list[str]] = {}
    for text in texts:
        name, colon, listed = text.partition(":")
        if not colon:
            raise Error(f"--code takes NAME:OLD=NEW,..., as in go:2=1,1=0, not {text!r}.")
        changes.setdefault(name.strip(), []).extend(listed.split(","))
    return {name: pairs(each) for name, each in changes.items()}


def _missing(texts: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for text in texts:
        name, _, values = text.rpartition("=")
        codes.setdefault(name.strip() or "*", []).extend(values.split(","))
    return codes


REQUIRED = inspect.Parameter.empty
# By the option of `read` that it gives: each flag, its form, its meaning and its parser.
REPEATED: dict[str, tuple[str, str, str, Any]] = {
    "columns": ("--column", "NAME=HEADER", "The file's header for a task's column.", pairs),
    "codes": ("--code", "NAME:OLD=NEW,...", "Recode a column, as in go:2=1,1=0.", _codes),
    "missing": ("--missing", "[NAME=]CODE,...", "Codes that mean blank.", _missing),
    "where": ("--where", "TEST", "Rows to keep, as in phase=test or 'trial>=10'.", list),
    "constants": ("--constant", "NAME=VALUE", "A column that the files lack.", pairs),
    "scale": ("--scale", "NAME=FACTOR", "Multiply a column, as in loss=-1.", pairs),
    "sizes": ("--size", "NAME=COUNT", "The number of options, as in arm=4.", pairs),
}
SINGLE: dict[str, tuple[Any, str]] = {
    "subjects": (Path, "A table of covariates."),
    "pattern": (str, "Columns in file names, as in '{subject}_day{session}.csv'."),
    "file_order": (bool, "Take trials in the order of their rows."),
    "sheet": (str, "The sheet or MATLAB variable."),
    "subjects_sheet": (str, "The sheet of --subjects."),
    "decimal": (str, "The decimal mark, if in doubt."),
    "encoding": (str, "By default, detected."),
    "reader": (str, "See `cohortfit list readers`."),
}


def takes_files(command: Command) -> Command:
    """Give a command `FILE... --task` and the reading options, as the `request` for `read`."""
    shared: dict[str, tuple[Any, Any]] = {"source": (FILES, REQUIRED), "task": (TASK, REQUIRED)}
    shared |= {n: (Annotated[Texts, repeated(*each[:3])], None) for n, each in REPEATED.items()}
    for name, (kind, meaning) in SINGLE.items():
        flag = Option(f"--{name.replace('_', '-')}", help=meaning)
        shared[name] = Annotated[kind | None, flag], None
    own = inspect.signature(command).parameters

    @wraps(command)
    def wrapper(**given: Any) -> None:
        request = {name: given[name] for name in shared if given[name] is not None}
        request |= {name: REPEATED[name][3](request[name]) for name in request.keys() & REPEATED}
        command(**{name: request if name == "request" else given[name] for name in own})

    others = {n: (each.annotation, each.default) for n, each in own.items() if n != "request"}
    return with_options(wrapper, shared | others)
