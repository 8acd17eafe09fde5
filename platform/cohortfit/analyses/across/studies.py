"""Which fits belong to which study, and whether they may be set side by side."""

import os
from collections import defaultdict
from collections.abc import Mapping
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any

import xarray as xr

from cohortfit._base.errors import DataError, unknown
from cohortfit._base.results import Result
from cohortfit.analyses.signature import Usage
from cohortfit.fitting.view import Fit, Fits
from cohortfit.stores.finding import find

Studies = Annotated[
    Any,
    Usage(
        "A folder tree or stores. In Python, also fits, an index, or a mapping from each study's "
        "name to its folder, stores or fits.",
        list[Path],
    ),
]
PooledModel = Annotated[
    str | None, Usage("The model's name, or that of its stores. Needed where there are several.")
]


def by_study(studies: Studies) -> dict[str, list[Fit]]:
    """Each study's fits. Unless a mapping says, a study is one folder's fits of one cohort."""
    if isinstance(studies, Mapping) and not isinstance(studies, Result):
        found = {str(label): _fits(sources) for label, sources in studies.items()}
        if len(found) < len(studies) or not found:
            raise DataError("Give at least one study, and each a different name.")
        return found
    cohorts = defaultdict(list)
    for fit in _fits(studies):
        folder = fit.path.absolute().parent if fit.path else None
        cohorts[folder, fit.card.get("responses")].append(fit)
    folders = [folder for folder, _ in cohorts if folder]
    places = [
        folder and (folder if folders.count(folder) == 1 else folder / fits[0].name)
        for (folder, _), fits in cohorts.items()
    ]
    return dict(zip(_labels(places), cohorts.values(), strict=True))


def fits_of(studies: dict[str, list[Fit]], model: str | None) -> Fits:
    """Each study's fit of one model, without its trials, once they are known to be comparable."""
    if model is None:
        names = sorted({fit.card["model"] for fits in studies.values() for fit in fits})
        if len(names) > 1:
            raise DataError(f"Name the model to use: {', '.join(names)}.")
        model = names[0]
    chosen = {label: _choose(label, fits, model) for label, fits in studies.items()}
    definitions = {label: fit.card["definition"] for label, fit in chosen.items()}
    if len(set(definitions.values())) > 1:  # the code differs, but may behave the same
        definitions = {label: Fit.of(fit.source).definition_now for label, fit in chosen.items()}
    first = next(iter(chosen))
    for label in chosen:
        if definitions[label] != definitions[first]:
            raise DataError(
                f"{model!r} has one definition in the study {first!r} and another in {label!r}: "
                "their equations, bounds or variant differ, so they cannot be pooled. Refit one."
            )
    _check_independent(chosen)
    return chosen


def _fits(sources: Any) -> list[Fit]:
    """Each named after its store, and to be loaded without its trials."""
    if isinstance(sources, xr.Dataset) and sources.attrs.get("kind") == "index":
        sources = sources["store"].values.ravel().tolist()
    if not (found := [each for each in find(sources) if each.kind == "fit"]):
        raise DataError(f"There is no fit among {str(sources)[:200]}.")
    return [Fit(e.source, e.path.stem if e.path else e.card["model"], trials=False) for e in found]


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


def _choose(label: str, fits: list[Fit], model: str) -> Fit:
    """By the store's name, which tells apart two fits of one model, or else by the model's."""
    matches = [fit for fit in fits if fit.name == model]
    matches = matches or [fit for fit in fits if fit.card["model"] == model]
    if not matches:
        known = dict.fromkeys(name for e in fits for name in (e.card["model"], e.name))
        raise DataError(f"In the study {label!r}: {unknown('fit', model, known)}")
    if len(matches) > 1:
        raise DataError(
            f"The study {label!r} has {len(matches)} fits of {model!r} "
            f"({', '.join(fit.name for fit in matches)}). Name one by its store."
        )
    return matches[0]


def _check_independent(fits: Fits) -> None:
    """Two people can match by chance on a short task. Most of a cohort cannot."""
    trials = {label: set(fit.subjects["fingerprint"].data) for label, fit in fits.items()}
    for (one, these), (other, those) in combinations(trials.items(), 2):
        if 2 * (shared := len(these & those)) > min(len(these), len(those)):
            raise DataError(
                f"The studies {one!r} and {other!r} hold the same trials for {shared} subjects, "
                "who would count twice. Leave one study out."
            )
