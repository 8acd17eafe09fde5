"""The arguments of every command that reads trial files."""

import inspect
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from cohortfit._base.errors import Error

Command = Callable[..., None]


def _repeated(form: str, text: str) -> Any:
    return typer.Option(metavar=form, help=f"{text} Repeatable.")


def _request(
    files: Annotated[
        list[str], typer.Argument(metavar="FILE...", help="Trial files, folders or globs.")
    ],
    task: Annotated[str, typer.Option(help="See `cohortfit list tasks`.")],
    column: Annotated[
        list[str] | None, _repeated("NAME=HEADER", "The file's header for a task's column.")
    ] = None,
    code: Annotated[
        list[str] | None, _repeated("NAME:OLD=NEW,...", "Recode a column, as in go:2=1,1=0.")
    ] = None,
    missing: Annotated[
        list[str] | None, _repeated("[NAME=]CODE,...", "Codes that mean blank.")
    ] = None,
    subjects: Annotated[Path | None, typer.Option(help="A table of covariates.")] = None,
    where: Annotated[
        list[str] | None, _repeated("TEST", "Rows to keep, as in phase=test or 'trial>=10'.")
    ] = None,
    pattern: Annotated[
        str | None, typer.Option(help="Columns in file names, as in '{subject}_day{session}.csv'.")
    ] = None,
    constant: Annotated[
        list[str] | None, _repeated("NAME=VALUE", "A column that the files lack.")
    ] = None,
    scale: Annotated[
        list[str] | None, _repeated("NAME=FACTOR", "Multiply a column, as in loss=-1.")
    ] = None,
    size: Annotated[
        list[str] | None, _repeated("NAME=COUNT", "The number of options, as in arm=4.")
    ] = None,
    file_order: Annotated[
        bool, typer.Option("--file-order", help="Take trials in the order of their rows.")
    ] = False,
    sheet: Annotated[str | None, typer.Option(help="The sheet or MATLAB variable.")] = None,
    subjects_sheet: Annotated[str | None, typer.Option(help="The sheet of --subjects.")] = None,
    decimal: Annotated[str | None, typer.Option(help="The decimal mark, if in doubt.")] = None,
    encoding: Annotated[str | None, typer.Option(help="By default, detected.")] = None,
    reader: Annotated[str | None, typer.Option(help="See `cohortfit list readers`.")] = None,
) -> dict[str, Any]:
    """The command line as keyword arguments of `read`."""
    return {
        "source": files,
        "task": task,
        "columns": _pairs("--column", column),
        "codes": _codes(code or []),
        "missing": _missing(missing or []),
        "subjects": subjects,
        "where": where,
        "pattern": pattern,
        "constants": _pairs("--constant", constant),
        "scale": _pairs("--scale", scale),
        "sizes": _pairs("--size", size),
        "file_order": file_order,
        "sheet": sheet,
        "subjects_sheet": subjects_sheet,
        "decimal": decimal,
        "encoding": encoding,
        "reader": reader,
    }


def _pairs(flag: str, texts: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or []:
        name, equals, value = (part.strip() for part in text.partition("="))
        if not equals:
            raise Error(f"{flag} takes two things joined by '=', not {text!r}.")
        if pairs.setdefault(name, value) != value:
            raise Error(f"{flag} gives {name!r} two values: {pairs[name]!r} and {value!r}.")
    return pairs


def _codes(texts: list[str]) -> dict[str, dict[str, str]]:
    changes: dict[str, list[str]] = {}
    for text in texts:
        name, colon, pairs = text.partition(":")
        if not colon:
            raise Error(f"--code takes NAME:OLD=NEW,..., as in go:2=1,1=0, not {text!r}.")
        changes.setdefault(name.strip(), []).extend(pairs.split(","))
    return {name: _pairs("--code", pairs) for name, pairs in changes.items()}


def _missing(texts: list[str]) -> dict[str, list[str]]:
    codes: dict[str, list[str]] = {}
    for text in texts:
        name, _, values = text.rpartition("=")
        codes.setdefault(name.strip() or "*", []).extend(values.split(","))
    return codes


def _supplying(name: str, make: Callable[..., Any], command: Command) -> Command:
    """The command, with the reading arguments in place of its argument `name`."""
    shared = inspect.signature(_request).parameters
    own = inspect.signature(command).parameters

    @wraps(command)
    def wrapper(**arguments: Any) -> None:
        request = _request(**{key: arguments[key] for key in shared})
        command(**{key: make(**request) if key == name else arguments[key] for key in own})

    parameters = [*shared.values(), *(p for key, p in own.items() if key not in (name, *shared))]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    wrapper.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    )
    return wrapper


def _read(**request: Any) -> Any:
    from cohortfit.data.reading import read

    return read(**request)


def reads_cohort(command: Command) -> Command:
    """Give a command `FILE... --task` and the reading options, and pass it their `cohort`.

    A command that also has an argument `task` or `files` is passed those as they were typed.
    """
    return _supplying("cohort", _read, command)


def takes_files(command: Command) -> Command:
    """As `reads_cohort`, but pass `request`: the keyword arguments of `read`, still unread."""
    return _supplying("request", dict, command)
