"""The plugins in use: those installed under the `cohortfit` entry point, and those registered."""

import inspect
import logging
import os
import re
import shlex
import sys
import threading
from collections.abc import Iterable
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Any

from cohortfit.discovery import KINDS, Kind, announced, importing, kind_of, module_from
from cohortfit.discovery import hookimpl as hookimpl
from cohortfit.errors import Error, ModelError, unknown
from cohortfit.location import failure
from cohortfit.specs.base import Named
from cohortfit.specs.model import Model, ModelSpec
from cohortfit.specs.variation import parse

SCRIPT = "this script"

logger = logging.getLogger("cohortfit")


class Registry:
    """Objects by kind and name. A plugin is taken whole or refused whole."""

    def __init__(self, points: Iterable[EntryPoint] = ()) -> None:
        self.objects: dict[Kind, dict[str, Any]] = {kind: {} for kind in KINDS}
        self.providers: dict[tuple[Kind, str], str] = {}
        self.refused: dict[str, str] = {}
        self.fitted: dict[int, Model] = {}
        # Bundled plugins go first, so that a clash never changes what their names mean.
        self.points = sorted(points, key=lambda p: (_package(p) != "cohortfit", p.name, p.value))
        self._waiting = list(self.points)

    def add(self, objects: Iterable[Named], provider: str) -> None:
        """Take a provider's objects. It may replace its own, and nobody else's."""
        entries: dict[tuple[Kind, str], Named] = {}
        for each in objects:
            kind, name = key = kind_of(each), each.name
            if entries.get(key, each) is not each:
                raise Error(f"The {kind} name {name!r} is given to two {kind}s.")
            if self.providers.get(key, provider) == provider:
                entries[key] = each
            elif self.objects[kind][name] is not each:
                raise Error(
                    f"The {kind} name {name!r} is already taken by {self.providers[key]!r}."
                )
        for (kind, name), each in entries.items():
            self.objects[kind][name], self.providers[kind, name] = each, provider

    def add_installed(self) -> None:
        """Load the entry points one by one.

        A plugin may call `get` while it is being imported. It then waits for a later call.
        """
        for point in self._waiting.copy():
            if point in self._waiting and not importing(point.module):
                self._waiting.remove(point)
                self._load(point)

    def _load(self, point: EntryPoint) -> None:
        try:
            self.add(announced(point.load()), point.value)
        except (Exception, SystemExit) as error:  # whatever one plugin does, the others must load
            package = point.module.partition(".")[0]
            if any(importing(m) for m in sys.modules.copy() if m.partition(".")[0] == package):
                self._waiting.append(point)
            else:
                self.refused[point.value] = reason = failure(error)
                logger.warning("Plugin %r was not loaded. %s", point.value, reason)

    def uninstalled(self) -> list[Named]:
        """What was registered by hand, which another process would not find."""
        installed = {point.value for point in self.points}
        return [self.objects[k][n] for (k, n), by in self.providers.items() if by not in installed]

    def adopt(self, objects: Iterable[Named]) -> None:
        """As a worker, take the names that the caller uses to mean what they mean to the caller."""
        for each in objects:
            self.objects[kind_of(each)][each.name] = each
            self.providers.setdefault((kind_of(each), each.name), SCRIPT)

    def providers_of(self, plugin: str) -> list[str]:
        """The installed modules that a package's, module's or entry point's name stands for."""
        return [
            point.value
            for point in self.points
            if plugin in (point.value, point.module.partition(".")[0])
            or _normalised(plugin) in (_normalised(point.name), _package(point))
        ]

    def get(self, kind: Kind, name: Any) -> Any:
        if isinstance(name, str) and name in self.objects[kind]:
            return self.objects[kind][name]
        refused = f" Plugins that did not load: {', '.join(self.refused)}." if self.refused else ""
        raise Error(unknown(kind, name, self.objects[kind]) + refused)


def _package(point: EntryPoint) -> str:
    return _normalised(getattr(point.dist, "name", ""))


def _normalised(package: str) -> str:
    return re.sub(r"[-_.]+", "-", package).lower()


_loading = threading.RLock()


@cache
def _installed() -> Registry:
    return Registry(entry_points(group="cohortfit"))


def registry() -> Registry:
    """This process's registry, with the installed plugins loaded."""
    with _loading:
        found = _installed()
        found.add_installed()
        return found


def get(kind: Kind, name: Any) -> Any:
    """The task, model, link, engine or selector of that name. Such an object passes through.

    Changes after a model's name make a variant: `"gonogo.bias fix:lapse=0 split:go_bias=block"`.
    """
    if kind not in KINDS:
        raise Error(unknown("kind of plugin", kind, KINDS))
    if kind == "model" and isinstance(name, str) and len(name.split()) > 1:
        return _variant(name)
    return name if isinstance(name, KINDS[kind]) else registry().get(kind, name)


def _variant(text: str) -> Model:
    try:
        name, *changes = shlex.split(text)
    except ValueError as error:
        raise ModelError(f"Cannot read the model {text!r}: {error}.") from None
    return registry().get("model", name).variant(**parse(c.partition(":")[::2] for c in changes))


def register(*plugins: Any) -> None:
    """Make objects known by name in this process, or all that a module or Python file holds."""
    for plugin in plugins:
        if isinstance(plugin, str | os.PathLike):
            load_file(plugin)
        elif inspect.ismodule(plugin):
            registry().add(announced(plugin), plugin.__name__)
        else:
            registry().add([plugin], SCRIPT)


def load_file(file: str | os.PathLike[str]) -> list[Named]:
    """Run a Python file and register its plugins. Loading it again takes up any edits."""
    path = Path(file).resolve()
    if not path.is_file():
        raise Error(f"There is no plugin file {os.fspath(file)!r}.")
    try:
        objects = announced(module_from(path))
        registry().add(objects, str(path))
    except (Exception, SystemExit) as error:
        raise Error(f"Plugin {os.fspath(file)!r} was not loaded. {failure(error)}") from None
    return objects


def portable(kind: Kind, name: Any) -> Any:
    """What another process needs: the name of an installed object, or else the object itself."""
    found = registry()
    provider = found.providers.get((kind, name)) if isinstance(name, str) else None
    installed = provider is None or provider in (point.value for point in found.points)
    return name if installed else found.get(kind, name)


def remember(model: Model) -> None:
    """Let `model_of` find a model that was fitted in this process, without claiming its name."""
    registry().fitted[id(model)] = model


def model_of(fit: Any, model: str | Model | None = None) -> Model:
    """The model behind a fit or a loaded store. It must be the very model that was fitted.

    Parameters
    ----------
    fit
        From `fit` or `load`.
    model
        The model, if it is neither registered, a variant of one, nor fitted in this process.
    """
    from cohortfit.rebuilding import confirmed, rebuilt

    if "model_spec" not in getattr(fit, "attrs", {}):
        raise Error("Expected a fit, from `fit` or `load`: this records no model.")
    try:
        spec = ModelSpec.model_validate_json(fit.attrs["model_spec"])
    except ValueError:
        raise Error("This fit's record of its model is damaged.") from None
    if model is not None:
        return confirmed(fit, spec, get("model", model))
    found = registry()
    return rebuilt(fit, spec, [*reversed(found.fitted.values()), *found.objects["model"].values()])


def catalogue(kind: str | None = None) -> list[dict[str, str]]:
    """The name, description, citation and provider of all that is registered, or of one kind."""
    kinds = [each for each in KINDS if kind in (None, each, f"{each}s")]
    if not kinds:
        raise Error(unknown("kind of plugin", kind, [f"{each}s" for each in KINDS]))
    found = registry()
    return [
        {"kind": k, "name": n, "description": o.description, "citation": o.citation}
        | {"provider": found.providers[k, n]}
        for k in kinds
        for n, o in found.objects[k].items()
    ]


def definition_now(fit: Any) -> str:
    """The digest that the fit's model has today, after any harmless edits to its code."""
    from cohortfit.kernel.blueprint import Blueprint

    try:
        return Blueprint.of(model_of(fit)).spec().definition
    except Error:
        return fit.attrs["definition"]
