"""What a report is about: a folder's results, and the checks that it lacks."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from cohortfit._base.errors import Error
from cohortfit._base.progress import track
from cohortfit._base.results import Result
from cohortfit.analyses.selection.compare import compare
from cohortfit.analyses.selection.evidence import evidence
from cohortfit.analyses.signature import given_fits, taken
from cohortfit.fitting.view import Fit
from cohortfit.registry import of_kind
from cohortfit.stores.finding import find


@dataclass(frozen=True)
class Item:
    name: str  # the store's path within the folder, or "" for what the report computed
    result: Any
    leading: bool = True  # False for a fit that another fit of its trials beats

    @property
    def kind(self) -> str:
        return str(self.result.attrs.get("kind", "result"))


@dataclass
class Contents:
    entries: list[Item] = field(default_factory=list)
    omissions: list[str] = field(default_factory=list)

    def of(self, kind: str) -> list[Item]:
        return [each for each in self.entries if each.kind == kind]

    def attempt(self, what: str, work: Callable[[], Result]) -> None:
        try:
            self.entries.append(Item("", work()))
        except Error as error:
            self.omissions.append(f"{what} could not be run. {error}")


def collect(folder: Any, checks: bool, seed: int, threads: int | None) -> Contents:
    stored = _without_stale_comparisons(_read(folder))
    contents = Contents([each for each in stored.entries if each.kind != "fit"], stored.omissions)
    for rivals in _rivals(stored.of("fit")):
        fits = _named(rivals)
        contents.entries += [Item(e.name, e.result, e is rivals[0]) for e in rivals]
        if len(fits) > 1 and not _compared(stored, rivals[0]):
            contents.attempt("The comparison", partial(compare, fits))
        if checks:
            _check(contents, stored, next(iter(fits)), rivals[0].result, seed, threads)
    return contents


def _read(stores: Any) -> Contents:
    """One damaged store must not hide the others."""
    contents = Contents()
    for found in track(find(stores), "Reading"):
        try:
            contents.entries += [Item(found.name, each) for each in _parts(found.load())]
        except Error as error:
            contents.omissions.append(
                f"A store is left out. {error}".replace(str(found.path), found.name)
            )
    if not contents.entries:
        raise Error(f"Nothing in {stores} can be read. {contents.omissions[0]}")
    return contents


def _without_stale_comparisons(stored: Contents) -> Contents:
    stale = [each.name for each in stored.of("comparison") if _is_stale(each, stored.of("fit"))]
    notes = [f"{name} is left out, because it is not of the fits beside it." for name in stale]
    kept = [each for each in stored.entries if each.kind != "comparison" or each.name not in stale]
    return Contents(kept, stored.omissions + notes)


def _is_stale(comparison: Item, fits: list[Item]) -> bool:
    """Whether a model was fitted again after `fit` wrote the folder's `comparison.nc`."""
    path, result = Path(comparison.name), comparison.result
    stores = {Path(each.name): each.result for each in fits}
    own = {str(name): stores.get(path.with_name(f"{name}.nc")) for name in result["model"].values}
    plain = result["log_evidence"].ndim == 2 and result.attrs["evidence"] != "given"
    if path.name != "comparison.nc" or not plain or any(fit is None for fit in own.values()):
        return False
    try:
        now = evidence(own, result.attrs["evidence"], exclude=json.loads(result.attrs["excluded"]))
    except Error:
        return True
    then = result["log_evidence"].values
    return now.shape != then.shape or not np.allclose(now.values, then, rtol=1e-9)


def _parts(result: Any) -> list[Any]:
    """A joint fit is just its fits and their comparison."""
    children = list(getattr(result, "children", {}).values())
    joint = {each.attrs.get("kind") for each in children} == {"fit", "comparison"}
    return (
        [each if each.children else each.to_dataset() for each in children] if joint else [result]
    )


def _rivals(fits: list[Item]) -> list[list[Item]]:
    """Fits that can be ranked, best first: in one folder, by one engine, of the same trials."""
    groups = defaultdict(list)
    for each in fits:
        key = Path(each.name).parent, each.result.attrs["engine"], Fit.of(each.result).trials_digest
        groups[key].append(each)
    return [
        sorted(group, key=lambda each: Fit.of(each.result).deviance) for group in groups.values()
    ]


def _named(rivals: list[Item]) -> dict[str, xr.DataTree]:
    """By model or, where one model was fitted twice, by store."""
    names = [each.result.attrs["model"] for each in rivals]
    return {
        name if names.count(name) == 1 else Path(each.name).stem: each.result
        for name, each in zip(names, rivals, strict=True)
    }


def _compared(stored: Contents, fit: Item) -> bool:
    return any(Path(e.name).parent == Path(fit.name).parent for e in stored.of("comparison"))


def _check(
    contents: Contents, stored: Contents, name: str, fit: Any, seed: int, threads: int | None
) -> None:
    """Run each check of this fit that the folder does not already hold."""
    for check in (each for each in of_kind("analysis") if each.routine):
        held = [each.result for each in stored.of(check.kind)]
        own = [each for each in held if each.attrs.get("trials") == Fit.of(fit).trials_digest]
        if not any(name in each["model"].values for each in own):
            given = given_fits(check.run, {name: fit}) | taken(
                check.run, seed=seed, threads=threads
            )
            contents.attempt(
                f"The {check.kind.replace('_', ' ')} of {name}", partial(check.run, **given)
            )
