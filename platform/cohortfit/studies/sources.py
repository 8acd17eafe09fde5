"""Which fits belong to which study, and whether they may be set side by side."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

import xarray as xr

from cohortfit._base.errors import DataError, unknown
from cohortfit._base.results import Result
from cohortfit.fitting.identity import definition_now
from cohortfit.stores.archive import card_of, datasets_of, loaded
from cohortfit.stores.files import PathLike, find_stores
from cohortfit.studies.index import card

Studies = PathLike | xr.Dataset | Iterable[Any] | Mapping[str, Any]


class Entry(NamedTuple):
    """A fit, known by its card until it is needed."""

    source: Any
    card: dict[str, Any]

    @property
    def name(self) -> str:
        return self.source.stem if isinstance(self.source, Path) else self.card["model"]


def gather(studies: Studies) -> dict[str, list[Entry]]:
    """Each study's fits. Unless a mapping says, a study is one folder's fits of one cohort."""
    if isinstance(studies, Mapping) and not isinstance(studies, Result):
        found = {str(label): _entries(sources) for label, sources in studies.items()}
        if len(found) < len(studies) or not found:
            raise DataError("Give at least one study, and each a different name.")
        return found
    cohorts = defaultdict(list)
    for entry in _entries(studies):
        folder = entry.source.absolute().parent if isinstance(entry.source, Path) else None
        cohorts[folder, entry.card.get("responses")].append(entry)
    folders = [folder for folder, _ in cohorts if folder]
    places = [
        folder and (folder if folders.count(folder) == 1 else folder / entries[0].name)
        for (folder, _), entries in cohorts.items()
    ]
    return dict(zip(_labels(places), cohorts.values(), strict=True))


def fits_of(studies: dict[str, list[Entry]], model: str | None) -> dict[str, xr.DataTree]:
    """Each study's fit of one model, without its trials, once they are known to be comparable."""
    if model is None:
        names = sorted({entry.card["model"] for entries in studies.values() for entry in entries})
        if len(names) > 1:
            raise DataError(f"Name the model to use: {', '.join(names)}.")
        model = names[0]
    chosen = {label: _choose(label, entries, model) for label, entries in studies.items()}
    (first, reference), *others = chosen.items()
    for label, entry in others:
        if entry.card["definition"] != reference.card["definition"] and definition_now(
            loaded(entry.source)
        ) != definition_now(loaded(reference.source)):
            raise DataError(
                f"{model!r} has one definition in the study {first!r} and another in {label!r}: "
                "their code, bounds or variant differ, so they cannot be pooled. Refit one."
            )
    fits = {label: loaded(entry.source, trials=False) for label, entry in chosen.items()}
    _check_independent(fits)
    return fits


def _entries(sources: Any) -> list[Entry]:
    if isinstance(sources, xr.Dataset) and sources.attrs.get("kind") == "index":
        sources = sources["store"].values.ravel().tolist()
    many = isinstance(sources, Iterable) and not isinstance(sources, str | Result)
    items = list(sources) if many else [sources]
    entries = [
        Entry(each, card_of(datasets_of(each))) for each in items if isinstance(each, Result)
    ]
    if paths := [each for each in items if not isinstance(each, Result)]:
        entries += [Entry(path, card(path)) for path in find_stores(paths)]
    if fits := [entry for entry in entries if entry.card.get("kind") == "fit"]:
        return fits
    raise DataError(f"There is no fit among {', '.join(map(str, paths)) or 'the results given'}.")


def _labels(places: list[Any]) -> list[str]:
    """Each place below the folder that they share. Fits in memory are numbered."""
    parents = [place.parent for place in places if place]
    shared = os.path.commonpath(parents) if parents else ""
    labels = [
        place.relative_to(shared).as_posix() if place else f"study {number}"
        for number, place in enumerate(places, 1)
    ]
    if len(set(labels)) < len(labels):
        raise DataError("Two studies would have one name. Give a mapping from name to stores.")
    return labels


def _choose(label: str, entries: list[Entry], model: str) -> Entry:
    """By the store's name, which tells apart two fits of one model, or else by the model's."""
    matches = [entry for entry in entries if entry.name == model]
    matches = matches or [entry for entry in entries if entry.card["model"] == model]
    if not matches:
        known = dict.fromkeys(name for e in entries for name in (e.card["model"], e.name))
        raise DataError(f"In the study {label!r}: {unknown('fit', model, known)}")
    if len(matches) > 1:
        raise DataError(
            f"The study {label!r} has {len(matches)} fits of {model!r} "
            f"({', '.join(entry.name for entry in matches)}). Name one by its store."
        )
    return matches[0]


def _check_independent(fits: dict[str, xr.DataTree]) -> None:
    """Two people can match by chance on a short task. Most of a cohort cannot."""
    trials = {label: set(fit["subjects/fingerprint"].data) for label, fit in fits.items()}
    for (one, these), (other, those) in combinations(trials.items(), 2):
        if 2 * (shared := len(these & those)) > min(len(these), len(those)):
            raise DataError(
                f"The studies {one!r} and {other!r} hold the same trials for {shared} subjects, "
                "who would count twice. Leave one study out."
            )
