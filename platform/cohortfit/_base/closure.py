"""Everything that a function would compile in: its code, its helpers and their constants."""

import ast
import dis
import hashlib
import linecache
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from enum import EnumType
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from cohortfit._base.maths import anywhere, bessel_i0e, mills_ratio, where

# Functions from here, and Python's own, are Numba's to compile. Every cache key has their versions.
LIBRARIES = {"numba", "numpy", "scipy"}
# The kernel has its own forms of these. Stored digests know them by these names.
BUILT_IN: dict[Any, str] = {
    each: f"cohortfit.maths.{each.__name__}" for each in (where, anywhere, mills_ratio, bessel_i0e)
}


def helper(value: Any) -> FunctionType | None:
    """The plain function that we compile for `value`, if it is one."""
    function = getattr(value, "py_func", value) if callable(value) else None
    if not isinstance(function, FunctionType) or _is_library(function):
        return None
    return None if function in BUILT_IN else function


def _is_library(value: Any) -> bool:
    """Of a module, function or class. A lab's own `statistics.py` is not the standard library's."""
    is_module = isinstance(value, ModuleType)
    package = ((value.__name__ if is_module else value.__module__) or "").partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in LIBRARIES
    file = getattr(value, "__globals__", vars(value)).get("__file__")
    return not file or file.startswith((sys.base_prefix, sys.base_exec_prefix))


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


def reachable(*roots: Any) -> list[FunctionType]:
    """These functions, and every helper that they can call."""
    found: dict[FunctionType, None] = {}
    modules = set()

    def visit(value: Any, names: tuple[str, ...]) -> None:
        if (function := helper(value) or _wrapped(value)) and function not in found:
            found[function] = None
            reached = *_globals(function).values(), *_cells(function), function.__defaults__
            visit(reached, _names(function.__code__))
        elif isinstance(value, tuple | list):
            for each in value:
                visit(each, names)
        elif isinstance(value, ModuleType) and not (
            _is_library(value) or (value, names) in modules
        ):
            modules.add((value, names))
            visit([*_attributes(value, names).values()], names)

    visit(roots, ())
    return list(found)


def mentioned(*roots: Any) -> set[str]:
    """Every attribute that these functions might read, among other names."""
    return {name for function in reachable(*roots) for name in _names(function.__code__)}


def bytecode(function: FunctionType) -> str:
    """What this process runs, whatever has since happened to the file."""
    return _instructions(function.__code__)


def _placed(function: FunctionType) -> str:
    """With where it was written, which an error will quote."""
    code = function.__code__
    return repr((code.co_filename, code.co_firstlineno, code.co_linetable, bytecode(function)))


def _instructions(code: CodeType) -> str:
    constants = [_instructions(c) if isinstance(c, CodeType) else repr(c) for c in code.co_consts]
    return repr((code.co_code, constants, code.co_names, code.co_varnames, code.co_freevars))


def source(function: FunctionType) -> str:
    """The statements without layout, comments or docstring: the same under every Python.

    They stay on the function, so that they reach a worker which cannot see the notebook or file.
    """
    running = bytecode(function)
    if vars(function).get("_cohortfit_source", [None])[0] != running:
        vars(function)["_cohortfit_source"] = running, _statements(function.__code__) or running
    return vars(function)["_cohortfit_source"][1]


def _statements(code: CodeType) -> str | None:
    """None if the file is gone, or has been edited since it was run."""
    linecache.checkcache(code.co_filename)
    definitions, compiled = _parsed("".join(linecache.getlines(code.co_filename)))
    found = definitions.get((code.co_firstlineno, code.co_name), [])
    if len(found) != 1 or _meaning(code) not in compiled:
        return None
    tree, arguments = found[0], repr(code.co_varnames[: code.co_argcount])
    if isinstance(tree, ast.Lambda):
        return f"{arguments}\nreturn {ast.unparse(tree.body)}"
    body = tree.body[ast.get_docstring(tree) is not None :]
    return "\n".join([arguments, *map(ast.unparse, body)])


@lru_cache(maxsize=64)
def _parsed(text: str) -> tuple[dict[tuple[int, str], list[Any]], set[str]]:
    """A file's functions by first line and name, and what each of them compiles to."""
    definitions: dict[tuple[int, str], list[Any]] = {}
    try:
        tree = ast.parse(text)
        codes = [compile(tree, "", "exec", dont_inherit=True)]
    except SyntaxError:
        return {}, set()
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
            definitions.setdefault((first, getattr(node, "name", "<lambda>")), []).append(node)
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    return definitions, set(map(_meaning, codes[1:]))


def _meaning(code: CodeType) -> str:
    return f"{code.co_firstlineno}{_instructions(code)}"


def fingerprint(value: Any, describe: Callable[[FunctionType], str] = bytecode) -> str:
    """A digest that changes whenever anything that `value` can reach does."""
    seen: dict[Any, int] = {}

    def walk(value: Any, names: tuple[str, ...]) -> Iterator[str]:
        function = helper(value)
        own_module = isinstance(value, ModuleType) and not _is_library(value)
        if function or own_module:
            key = function or (value, names)
            if key in seen:
                yield f"again {seen[key]}"
                return
            seen[key] = len(seen)
        if function:
            yield describe(function)
            reached = _globals(function), _cells(function), function.__defaults__
            yield from walk(reached, _names(function.__code__))
        elif own_module:
            yield from walk(_attributes(value, names), names)
        elif wrapped := _wrapped(value):
            yield from walk((type(value).__name__, wrapped), names)
        elif isinstance(value, dict):
            yield from walk(tuple(value.items()), names)
        elif isinstance(value, tuple | list):
            yield f"{len(value)} of {getattr(value, '_fields', '')}"
            for each in value:
                yield from walk(each, names)
        else:
            yield _describe_constant(value)

    return hashlib.sha256("\0".join(walk(value, ())).encode()).hexdigest()


def _wrapped(value: Any) -> FunctionType | None:
    """The function inside a lab's own `numba.vectorize` or `numba.cfunc`."""
    if not type(value).__module__.startswith("numba"):
        return None
    function = helper(getattr(value, "__wrapped__", None))
    return None if not function or function.__module__.startswith("cohortfit.") else function


def _describe_constant(value: Any) -> str:
    if value is None or isinstance(value, str | int | float | np.generic):
        return repr(value)
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, EnumType):
        return repr({name: member.value for name, member in vars(value)["_member_map_"].items()})
    if isinstance(value, type) and not _is_library(value):
        constants = {k: v for k, v in vars(value).items() if not k.startswith("_")}
        return f"{value.__name__}{constants}"  # a named tuple
    if isinstance(value, FunctionType) and value in BUILT_IN:
        return BUILT_IN[value]
    if isinstance(value, ModuleType) or hasattr(value, "__name__"):
        return f"{getattr(value, '__module__', '')}.{value.__name__}"
    if type(value).__module__.startswith(("numba", "cohortfit.kernel")):
        return str(value)
    try:
        return pickle.dumps(value).hex()
    except Exception:  # Numba will refuse it, at the author's line
        return repr(value)


def _as_it_stands(value: Any) -> Any:
    """Numba reads an array whenever it compiles, and by then it may have been changed in place."""
    if type(value) is tuple or (isinstance(value, tuple) and hasattr(value, "_make")):
        return tuple.__new__(type(value), map(_as_it_stands, value))
    return value.copy(order="K") if isinstance(value, np.ndarray) else value


def rebuild(
    root: FunctionType,
    compile_helper: Callable[[FunctionType], Any],
    helpers: dict[str, Any],
    tag: str,
    stand_ins: Mapping[int, Any] | None = None,
) -> Any:
    """A copy of `root` in which each helper that it can reach is compiled.

    Copies keep Numba from reusing a helper that it compiled under other constants. `helpers` keeps
    them by fingerprint, for other roots. That, or the root's tag, keeps their symbols apart from
    those of cached code that another process compiled. `stand_ins` replaces other values, by `id`.
    """
    done: dict[Any, Any] = {}

    def convert(value: Any, names: tuple[str, ...]) -> Any:
        if function := helper(value):
            if function not in done:
                if (key := fingerprint(function, _placed)) not in helpers:
                    helpers[key] = copy(function, compile_helper, key[:16])
                done[function] = helpers[key]
            return done[function]
        if isinstance(value, ModuleType) and not _is_library(value):
            if (value, names) not in done:
                done[value, names] = module = ModuleType(value.__name__)
                vars(module).update(
                    {k: convert(v, names) for k, v in _attributes(value, names).items()}
                )
            return done[value, names]
        return (stand_ins or {}).get(id(value), _as_it_stands(value))

    def copy(function: FunctionType, wrap: Callable[[FunctionType], Any], tag: str) -> Any:
        scope = {"__name__": __name__, "__builtins__": __builtins__}
        cells = tuple(CellType() for _ in _cells(function))
        clone = FunctionType(
            function.__code__, scope, None, _as_it_stands(function.__defaults__), cells
        )
        clone.__qualname__ = f"{function.__name__}_{tag}"
        done[function] = wrap(clone)
        names = _names(function.__code__)
        scope.update({name: convert(value, names) for name, value in _globals(function).items()})
        for cell, value in zip(cells, _cells(function), strict=True):
            cell.cell_contents = convert(value, names)
        return done[function]

    return copy(root, lambda clone: clone, tag)
