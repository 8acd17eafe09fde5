"""Finds lines of an author's code by reading it, for faults that Numba accepts or misplaces."""

import dis
import random
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from cohortfit._base.closure import reachable
from cohortfit._base.location import quote

GENERATORS = (random.Random, np.random.RandomState, np.random.Generator)


def lines_drawing_at_random(*functions: Any) -> list[tuple[str, int | None]]:
    """Where these functions or their helpers reach a global random generator, by any name."""
    return [
        (function.__code__.co_filename, line)
        for function in reachable(*functions)
        for line, value in _values_loaded(function)
        if _is_random(value)
    ]


def lines_returning_tuples(*functions: Any) -> str:
    return quote(
        (code.co_filename, line)
        for code in (function.__code__ for function in reachable(*functions))
        for (built, _, _), (returned, _, line) in pairwise(_instructions(code))
        if (built, returned) == ("BUILD_TUPLE", "RETURN_VALUE")
    )


def _is_random(value: Any) -> bool:
    if isinstance(value, tuple):
        return any(map(_is_random, value))
    if isinstance(value, ModuleType):
        return value is random or value.__name__.startswith("numpy.random")
    return (
        isinstance(value, GENERATORS)
        or isinstance(getattr(value, "__self__", None), GENERATORS)
        or (callable(value) and str(getattr(value, "__module__", "")).startswith("numpy.random"))
    )


def _values_loaded(function: FunctionType) -> Iterator[tuple[int | None, Any]]:
    """What each name, and each attribute of a module, is known to hold before the call."""
    code, defaults = function.__code__, function.__defaults__ or ()
    cells = (cell.cell_contents for cell in function.__closure__ or ())
    own = dict(zip(code.co_freevars, cells, strict=True))
    own |= zip(code.co_varnames[: code.co_argcount][::-1], defaults[::-1], strict=False)
    value = None
    for operation, name, line in _instructions(code):
        if operation == "STORE_FAST":
            own[name] = value
        if operation in ("LOAD_ATTR", "LOAD_METHOD") and isinstance(value, ModuleType):
            value = getattr(value, name, None)
        elif operation == "LOAD_GLOBAL":
            value = function.__globals__.get(name)
        elif operation != "COPY":
            value = own.get(name) if operation in ("LOAD_FAST", "LOAD_DEREF") else None
        if value is not None:
            yield line, value


def _instructions(code: CodeType) -> list[tuple[str, Any, int | None]]:
    nested = [each for each in code.co_consts if isinstance(each, CodeType)]
    return [*_own_instructions(code), *(step for each in nested for step in _instructions(each))]


@lru_cache(maxsize=4096)
def _own_instructions(code: CodeType) -> list[tuple[str, Any, int | None]]:
    """(operation, argument, line). Newer Pythons fuse pairs of operations on local names."""
    found = []
    for each in dis.get_instructions(code):
        line = each.positions and each.positions.lineno
        if "FAST" in each.opname:
            verbs = [word for word in each.opname.split("_") if word in ("LOAD", "STORE")]
            names = each.argval if isinstance(each.argval, tuple) else (each.argval,)
            found += [(f"{verb}_FAST", n, line) for verb, n in zip(verbs, names, strict=False)]
        elif each.opname != "EXTENDED_ARG":
            found.append((each.opname, each.argval, line))
    return found
