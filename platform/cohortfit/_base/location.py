"""Finds the line of a plugin's own code that a failure comes from."""

import linecache
import sysconfig
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from cohortfit._base.errors import Error

CORE = Path(__file__).resolve().parents[1]
STANDARD = Path(sysconfig.get_path("stdlib")).resolve()
LIBRARIES = {"importlib_metadata", "lazy_loader", "pluggy", "pydantic"}
LIBRARIES |= {"numba", "numpy", "pandas", "scipy", "xarray"}


def is_authors(file: str) -> bool:
    """Whether a file is neither ours nor that of a library which a plugin merely calls."""
    path = Path(file).resolve()
    if file.startswith(("<frozen", "<string")) or path.is_relative_to(CORE):
        return False
    for folder, package in zip(path.parts, path.parts[1:], strict=False):
        if folder in ("site-packages", "dist-packages"):
            return package not in LIBRARIES
    return not path.is_relative_to(STANDARD)


def quote(places: Iterable[tuple[str, int | None]]) -> str:
    """The author's lines among these, innermost first, each on a line of its own."""
    own = [(file, line or 0) for file, line in dict.fromkeys(places) if is_authors(file)]
    for file, _ in own:
        linecache.checkcache(file)
    return "".join(
        f"\n  {file}, line {line}: {linecache.getline(file, line).strip()}"
        for file, line in own[:3]
    )


def defined_at(*functions: Any) -> str:
    """Where functions start, for a fault that no one line makes."""
    codes = [getattr(getattr(f, "py_func", f), "__code__", None) for f in functions]
    return quote((code.co_filename, code.co_firstlineno) for code in codes if code)


def raised_at(error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename:
        return quote([(error.filename, error.lineno)])
    frames = reversed(traceback.extract_tb(error.__traceback__))
    return quote((frame.filename, frame.lineno) for frame in frames)


def failure(error: BaseException) -> str:
    """What went wrong in a plugin's code, and where, as one message."""
    cause = error.msg if isinstance(error, SyntaxError) else str(error)
    message = cause if isinstance(error, Error) else f"{type(error).__name__}: {cause}"
    return message if ", line " in message else message + raised_at(error)
