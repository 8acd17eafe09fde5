"""The plugins in use: those installed under the `cohortfit` entry point, and those registered."""

import inspect
import logging
import threading
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from typing import Any, Literal

import pluggy

from cohortfit.errors import Error, unknown
from cohortfit.specs.base import Named
from cohortfit.specs.link import Link
from cohortfit.specs.methods import Engine, Selector
from cohortfit.specs.model import Model
from cohortfit.specs.task import Task

Kind = Literal["task", "model", "link", "engine", "selector"]
KINDS: dict[Kind, type[Named]] = {
    "task": Task,
    "model": Model,
    "link": Link,
    "engine": Engine,
    "selector": Selector,
}

hookimpl = pluggy.HookimplMarker("cohortfit")
hookspec = pluggy.HookspecMarker("cohortfit")
logger = logging.getLogger("cohortfit")


class Hooks:
    """Hooks only announce objects. Nothing calls one during computation."""

    @hookspec
    def cohortfit_tasks(self) -> Iterable[Task]:
        raise NotImplementedError

    @hookspec
    def cohortfit_models(self) -> Iterable[Model]:
        raise NotImplementedError

    @hookspec
    def cohortfit_links(self) -> Iterable[Link]:
        raise NotImplementedError

    @hookspec
    def cohortfit_engines(self) -> Iterable[Engine]:
        raise NotImplementedError

    @hookspec
    def cohortfit_selectors(self) -> Iterable[Selector]:
        raise NotImplementedError


class Registry:
    """Objects by kind and name. A plugin is taken whole or refused whole."""

    def __init__(self) -> None:
        self.objects: dict[Kind, dict[str, Any]] = {kind: {} for kind in KINDS}
        self.providers: dict[tuple[Kind, str], str] = {}
        self.refused: dict[str, str] = {}

    def add(self, objects: Iterable[Named], provider: str) -> None:
        """Take a provider's objects. It may replace its own, and nobody else's."""
        entries: dict[tuple[Kind, str], Named] = {}
        for each in objects:
            key = kind_of(each), each.name
            owner = provider if key in entries else self.providers.get(key)
            if key in entries or owner not in (None, provider):
                raise Error(f"The {key[0]} name {each.name!r} is already taken by {owner!r}.")
            entries[key] = each
        for (kind, name), each in entries.items():
            self.objects[kind][name], self.providers[kind, name] = each, provider

    def add_installed(self) -> None:
        # Bundled plugins go first, so that a clash never changes what their names mean.
        points = entry_points(group="cohortfit")
        for point in sorted(points, key=lambda p: (getattr(p.dist, "name", "") != "cohortfit", p)):
            try:
                self.add(announced(point.load()), point.value)
            except Exception as error:  # whatever one plugin does, the others must load
                self.refused[point.value] = f"{type(error).__name__}: {error}"
                logger.warning(
                    "Plugin %r was not loaded. %s", point.value, self.refused[point.value]
                )

    def get(self, kind: Kind, name: Any) -> Any:
        if isinstance(name, str) and name in self.objects[kind]:
            return self.objects[kind][name]
        refused = f" Plugins that did not load: {', '.join(self.refused)}." if self.refused else ""
        raise Error(unknown(kind, name, self.objects[kind]) + refused)


def kind_of(each: object) -> Kind:
    for kind, cls in KINDS.items():
        if isinstance(each, cls):
            return kind
    raise Error(f"{each!r} is not a Task, Model, Link, Engine or Selector.")


def announced(plugin: object) -> list[Named]:
    """What a module's hooks announce. A misspelt hook is an error."""
    manager = pluggy.PluginManager("cohortfit")
    manager.add_hookspecs(Hooks)
    manager.register(plugin)
    manager.check_pending()
    answers = [getattr(manager.hook, f"cohortfit_{kind}s")() for kind in KINDS]
    return [each for answer in answers for objects in answer for each in objects]


_loading = threading.Lock()


@cache
def _installed() -> Registry:
    found = Registry()
    found.add_installed()
    return found


def registry() -> Registry:
    """This process's registry, with the installed plugins loaded."""
    with _loading:
        return _installed()


def get(kind: Kind, name: Any) -> Any:
    """The task, model, link, engine or selector of that name. Such an object passes through."""
    if kind not in KINDS:
        raise Error(unknown("kind of plugin", kind, KINDS))
    return name if isinstance(name, KINDS[kind]) else registry().get(kind, name)


def register(*plugins: Any) -> None:
    """Make objects, or the modules that announce them, known by name in this process."""
    for plugin in plugins:
        if inspect.ismodule(plugin):
            registry().add(announced(plugin), plugin.__name__)
        else:
            registry().add([plugin], "this script")


def catalogue(kind: str | None = None) -> list[dict[str, str]]:
    """The name, description and provider of every registered object, or of those of one kind."""
    kinds = [each for each in KINDS if kind in (None, each, f"{each}s")]
    if not kinds:
        raise Error(unknown("kind of plugin", kind, [f"{each}s" for each in KINDS]))
    found = registry()
    return [
        {"kind": k, "name": n, "description": o.description, "provider": found.providers[k, n]}
        for k in kinds
        for n, o in found.objects[k].items()
    ]
