"""How a module or a file says what it provides: by hooks, or by simply holding the objects."""

import runpy
import sys
from collections.abc import Iterable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, Literal

import pluggy

from cohortfit._base.errors import Error, unknown
from cohortfit.specs.base import Named
from cohortfit.specs.link import Link
from cohortfit.specs.model import Model
from cohortfit.specs.procedures import Analysis, Engine, Reader, Selector
from cohortfit.specs.task import Task

Kind = Literal["task", "model", "link", "engine", "selector", "reader", "analysis"]
KINDS: dict[Kind, type[Named]] = {
    "task": Task,
    "model": Model,
    "link": Link,
    "engine": Engine,
    "selector": Selector,
    "reader": Reader,
    "analysis": Analysis,
}

hookimpl = pluggy.HookimplMarker("cohortfit")
hookspec = pluggy.HookspecMarker("cohortfit")
ANY_KIND = " or ".join(", ".join(cls.__name__ for cls in KINDS.values()).rsplit(", ", 1))


def plural(kind: str) -> str:
    return "analyses" if kind == "analysis" else f"{kind}s"


# One hook a kind. Hooks only announce objects: nothing calls one during computation.
HOOKS = [f"cohortfit_{plural(kind)}" for kind in KINDS]
Hooks = type("Hooks", (), {name: hookspec(lambda self: ()) for name in HOOKS})


def declared(value: Any) -> Any:
    """The plugin that a function declares, or else the value itself."""
    return vars(value).get("analysis", value) if isinstance(value, FunctionType) else value


def kind_of(each: object) -> Kind:
    for kind, cls in KINDS.items():
        if isinstance(each, cls):
            return kind
    raise Error(f"{each!r} is not a {ANY_KIND}.")


def announced(plugin: object) -> list[Named]:
    """What a module's hooks announce or, if it has none, the objects under its public names."""
    manager = pluggy.PluginManager("cohortfit")
    manager.add_hookspecs(Hooks)
    manager.register(plugin, "plugin")
    used = [caller.name for caller in manager.get_hookcallers(plugin) or ()]
    for name in set(used).difference(HOOKS):
        raise Error(unknown("hook", name, HOOKS))
    for name in set(HOOKS).intersection(dir(plugin)).difference(used):
        raise Error(f"The hook {name!r} needs the decorator @hookimpl.")
    answers = [answer for name in HOOKS for answer in getattr(manager.hook, name)()]
    objects = (
        [declared(each) for answer in answers for each in _several(answer)]
        if used
        else _held(plugin)
    )
    if not objects:
        raise Error(f"It provides no {ANY_KIND}.")
    return objects


def _held(plugin: object) -> list[Named]:
    values = [value for name, value in vars(plugin).items() if not name.startswith("_")]
    values += [each for value in values if isinstance(value, list | tuple) for each in value]
    plugins: list[Any] = [v for v in map(declared, values) if isinstance(v, tuple(KINDS.values()))]
    return list({id(each): each for each in plugins}.values())


def _several(answer: Any) -> Iterable[Any]:
    return [answer] if isinstance(declared(answer), Named) else answer


def module_from(path: Path) -> ModuleType:
    """Run a file, which may import its neighbours as a script would.

    Neither it nor they stay in `sys.modules`. So two files can each have their `helpers.py`,
    loading again takes up edits, and workers are sent the code itself and not its name.
    """
    module, before = ModuleType(f"cohortfit_plugin_{path.stem}"), set(sys.modules)
    sys.path.insert(0, str(path.parent))
    try:
        vars(module).update(runpy.run_path(str(path), run_name=module.__name__))
    finally:
        sys.path.remove(str(path.parent))
        for name in set(sys.modules) - before:
            top, file = name.partition(".")[0], getattr(sys.modules[name], "__file__", None) or ""
            homes = path.parent / top, path.parent / f"{top}.py"
            if top not in before and any(map(Path(file).is_relative_to, homes)):
                del sys.modules[name]
    return module


def importing(module: str) -> bool:
    """Whether a module is halfway through being imported."""
    return getattr(getattr(sys.modules.get(module), "__spec__", None), "_initializing", False)
