"""What a report is about: a folder's results, and the checks that it lacks."""

import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr

from cohortfit._base.errors import Error
from cohortfit._base.progress import track
from cohortfit._base.results import Result
from cohortfit.analyses.selection.compare import compare
from cohortfit.analyses.signature import given_fits, taken
from cohortfit.fitting.view import Fit, made_from
from cohortfit.registry import of_kind
from cohortfit.stores.finding import find
from cohortfit.workflows.staleness import current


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
            self.entries.insert(0, Item("", work()))  # before a stored one of fewer fits
        except Error as error:
            self.omissions.append(f"{what} could not be run. {error}")


def collect(folder: Any, checks: bool, seed: int, threads: int | None) -> Contents:
    stored = _read(folder)
    contents = Contents([each for each in stored.entries if each.kind != "fit"], stored.omissions)
    for rivals in _rivals(stored.of("fit")):
        fits = _named(rivals)
        contents.entries += [Item(e.name, e.result, e is rivals[0]) for e in rivals]
        if len(fits) > 1 and not any(_settles(each, rivals) for each in stored.of("comparison")):
            contents.attempt("The comparison", partial(compare, fits))
        if checks:
            _check(contents, stored, next(iter(fits)), rivals[0].result, seed, threads)
    return contents


def _read(stores: Any) -> Contents:
    """One damaged store must not hide the others."""
    contents = Contents()
    for found in track(current(find(stores)), "Reading"):
        try:
            contents.entries += [Item(found.name, each) for each in _parts(found.load())]
        except Error as error:
            contents.omissions.append(
                f"A store is left out. {error}".replace(str(found.path), found.name)
            )
    if not contents.entries:
        raise Error(f"Nothing in {stores} can be read. {contents.omissions[0]}")
    return contents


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
        key = (
            Path(each.name).parent,
            Fit.of(each.result).procedure,
            Fit.of(each.result).trials_digest,
        )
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


def _settles(comparison: Item, rivals: list[Item]) -> bool:
    """Whether it takes in all these fits, or is their study's own choice of what to compare."""
    holds = [_is_of(comparison.result, each.result) for each in rivals]
    return all(holds) or (
        any(holds) and all("recipe" in e.result.attrs for e in [comparison, *rivals])
    )


def _is_of(result: Any, fit: Any) -> bool:
    """Release 0.1.0 recorded no inputs, so its results go by the model's name."""
    if "inputs" not in result.attrs:
        own = Fit.of(fit)
        same_trials = result.attrs.get("trials", own.trials_digest) == own.trials_digest
        return same_trials and own.name in result.indexes.get("model", ())
    (own_input,) = json.loads(made_from([Fit.of(fit)])["inputs"])
    return own_input in json.loads(result.attrs["inputs"])


def _check(
    contents: Contents, stored: Contents, name: str, fit: Any, seed: int, threads: int | None
) -> None:
    """Run each check of this fit that the folder does not already hold."""
    for check in (each for each in of_kind("analysis") if each.routine):
        if not any(_is_of(each.result, fit) for each in stored.of(check.kind)):
            given = given_fits(check.run, {name: fit}) | taken(
                check.run, seed=seed, threads=threads
            )
            contents.attempt(
                f"The {check.kind.replace('_', ' ')} of {name}", partial(check.run, **given)
            )
