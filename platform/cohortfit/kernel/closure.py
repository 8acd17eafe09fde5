"""Everything that a function would compile in: its code, its helpers and their constants."""

import ast
import dis
import hashlib
import inspect
import pickle
import sys
import textwrap
from collections.abc import Callable, Iterator
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Functions from here are Numba's to compile. Their versions are in every cache key.
LIBRARIES = {"numba", "numpy", "scipy", *sys.stdlib_module_names}


def helper(value: Any) -> FunctionType | None:
    """The plain function that we compile for `value`, if it is one."""
    function = getattr(value, "py_func", value) if callable(value) else None
    if not isinstance(function, FunctionType) or _is_library(function.__module__):
        return None
    built_in = function.__module__ == "cohortfit.maths" and function.__name__ in (
        "where",
        "anywhere",
    )
    return None if built_in else function


def _is_library(module: str | None) -> bool:
    package = (module or "").partition(".")[0]
    return package in LIBRARIES and not _shadows_library(package)


@lru_cache
def _shadows_library(package: str) -> bool:
    """A lab's own `code.py` or `statistics.py` is not the standard library's."""
    file = getattr(sys.modules.get(package), "__file__", None)
    homes = (sys.base_prefix, sys.base_exec_prefix)
    return package in sys.stdlib_module_names and bool(file) and not str(file).startswith(homes)


@lru_cache(maxsize=4096)
def _names(code: CodeType) -> tuple[str, ...]:
    nested = [
        name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each)
    ]
    return tuple(sorted({*code.co_names, *nested}))


@lru_cache(maxsize=4096)
def _global_names(code: CodeType) -> tuple[str, ...]:

    own = [op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"]
    nested = [
        n for each in code.co_consts if isinstance(each, CodeType) for n in _global_names(each)
    ]
    return tuple(sorted({*own, *nested}))


def _globals(function: FunctionType) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in _global_names(function.__code__) if name in scope}


def _cells(function: FunctionType) -> list[Any]:
    return [cell.cell_contents for cell in function.__closure__ or ()]


def _attributes(module: ModuleType, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: vars(module)[name] for name in names if name in vars(module)}


def bytecode(code: CodeType) -> str:
    """What this process runs, whatever has since happened to the file."""
    constants = [
        bytecode(each) if isinstance(each, CodeType) else repr(each) for each in code.co_consts
    ]
    return repr((code.co_code, constants, code.co_names, code.co_varnames, code.co_freevars))


@lru_cache(maxsize=4096)
def source(code: CodeType) -> str:
    """The statements without layout, comments or docstring: the same under every Python."""
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(code))).body[0]
    except (OSError, SyntaxError):
        return bytecode(code)
    if not isinstance(tree, ast.FunctionDef) or tree.name != code.co_name:
        return bytecode(code)
    body = tree.body[ast.get_docstring(tree) is not None :]
    return "\n".join([repr(code.co_varnames[: code.co_argcount]), *map(ast.unparse, body)])


def fingerprint(value: Any, describe: Callable[[CodeType], str] = bytecode) -> str:
    """A digest that changes whenever anything that `value` can reach does."""
    seen: dict[Any, int] = {}

    def walk(value: Any, names: tuple[str, ...]) -> Iterator[str]:
        function = helper(value)
        own_module = isinstance(value, ModuleType) and not _is_library(value.__name__)
        if function or own_module:
            key = function or (value, names)
            if key in seen:
                yield f"again {seen[key]}"
                return
            seen[key] = len(seen)
        if function:
            yield describe(function.__code__)
            reached = _globals(function), _cells(function), function.__defaults__
            yield from walk(reached, _names(function.__code__))
        elif own_module:
            yield from walk(_attributes(value, names), names)
        elif isinstance(value, dict):
            yield from walk(tuple(value.items()), names)
        elif isinstance(value, tuple | list):
            yield f"{len(value)} of {getattr(value, '_fields', '')}"
            for each in value:
                yield from walk(each, names)
        else:
            yield _describe_constant(value)

    return hashlib.sha256("\0".join(walk(value, ())).encode()).hexdigest()


def _describe_constant(value: Any) -> str:
    if value is None or isinstance(value, str | int | float | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, type) and not _is_library(value.__module__):
        constants = {k: v for k, v in vars(value).items() if not k.startswith("_")}
        return f"{value.__name__}{constants}"  # an enumeration or a named tuple
    if isinstance(value, ModuleType) or hasattr(value, "__name__"):
        return f"{getattr(value, '__module__', '')}.{value.__name__}"
    if type(value).__module__.startswith(("numba", "cohortfit.kernel")):
        return str(value)
    try:
        return pickle.dumps(value).hex()
    except Exception:  # Numba will refuse it, at the author's line
        return repr(value)


def rebuild(root: FunctionType, compile_helper: Callable[[FunctionType], Any], tag: str) -> Any:
    """A copy of `root` in which each helper that it can reach is compiled.

    Copies keep Numba from reusing a helper that it compiled under other constants. The tag keeps
    their symbols apart from those of cached code that another process compiled.
    """
    done: dict[Any, Any] = {}

    def convert(value: Any, names: tuple[str, ...]) -> Any:
        if function := helper(value):
            return done[function] if function in done else copy(function, compile_helper)
        if isinstance(value, ModuleType) and not _is_library(value.__name__):
            if (value, names) not in done:
                done[value, names] = module = ModuleType(value.__name__)
                vars(module).update(
                    {k: convert(v, names) for k, v in _attributes(value, names).items()}
                )
            return done[value, names]
        return value

    def copy(function: FunctionType, wrap: Callable[[FunctionType], Any]) -> Any:
        scope = {"__name__": __name__, "__builtins__": __builtins__}
        cells = tuple(CellType() for _ in _cells(function))
        clone = FunctionType(function.__code__, scope, None, function.__defaults__, cells)
        clone.__qualname__ = f"{function.__name__}_{tag}_{len(done)}"
        done[function] = wrap(clone)
        names = _names(function.__code__)
        scope.update({name: convert(value, names) for name, value in _globals(function).items()})
        for cell, value in zip(cells, _cells(function), strict=True):
            cell.cell_contents = convert(value, names)
        return done[function]

    return copy(root, lambda clone: clone)
