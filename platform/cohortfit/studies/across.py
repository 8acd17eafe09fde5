"""One model's parameters, and the models' frequencies, over several studies."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xarray as xr

import cohortfit
from cohortfit._base.errors import DataError
from cohortfit._base.results import described, provenance
from cohortfit.stores.tables import has_group_prior, prior_of
from cohortfit.studies.sources import Entry, Studies, fits_of, gather

OF_SUBJECTS = ["estimate", "lower", "upper", "status"]
COEFFICIENT = "group mean or effect, on the unconstrained scale"
OF_GROUPS = ["coefficient", "coefficient_se", "coefficient_lower", "coefficient_upper", "sd"]


def line_up(studies: Studies, model: str | None = None) -> xr.Dataset:
    """One model's group and subject parameters in each study.

    Parameters
    ----------
    studies
        A folder tree, a list of stores or fits, an index, or a mapping from each study's name to
        its folder, stores or fits.
    model
        The model's name, or the name of its stores without ``.nc``. Needed where there are several.

    Returns
    -------
    xarray.Dataset
        Group results over `study`, NaN where a study lacks the term. Subjects' results over
        `person`, which is "study/subject", so that equal ids in two studies stay two people.
    """
    fits = fits_of(gather(studies), model)
    people = _join([fit["subjects"].to_dataset()[OF_SUBJECTS] for fit in fits.values()], "subject")
    counts = [fit["subjects"].sizes["subject"] for fit in fits.values()]
    study, ids = np.repeat(np.array(list(fits), object), counts), people["subject"].values
    result = people.drop_vars("subject").rename_dims(subject="person")
    result = result.assign_coords(person=_people(study, ids), study=list(fits)).assign(
        person_study=described("person", study, "the study that the person took part in"),
        subject=described("person", ids, "the person's id in that study"),
        subject_count=described("study", counts, "number of subjects"),
        engine=described("study", [fit.attrs["engine"] for fit in fits.values()], "engine"),
        coding=described("study", list(map(_coding, fits.values())), "JSON: predictors as coded"),
        prior=described("study", list(map(prior_of, fits.values())), "what shrank the estimates"),
    )
    groups = [
        _group(fit).expand_dims(study=[label])
        for label, fit in fits.items()
        if has_group_prior(fit)
    ]
    if groups:
        result = result.merge(_join(groups, "study").reindex(study=list(fits)), join="left")
    first = next(iter(fits.values())).attrs
    result.attrs = provenance("lineup", **{n: first[n] for n in ("task", "model", "definition")})
    return result


def compare_studies(
    studies: Studies, models: Sequence[str] | None = None, **options: Any
) -> xr.Dataset:
    """Whether the models are equally frequent in every study.

    Parameters
    ----------
    studies
        As for `line_up`.
    models
        By default every model, which each study must then have.
    **options
        Those of the selector `between-groups`, whose result this is, with studies for groups.
    """
    found = gather(studies)
    names = list(dict.fromkeys(models or _models(found)))
    if len(found) < 2 or len(names) < 2 or isinstance(models, str):
        raise DataError("Comparing studies takes at least two of them, and two models in each.")
    fits = {name: fits_of(found, name) for name in names}
    parts = [cohortfit.evidence({name: fits[name][label] for name in names}) for label in found]
    kinds = {label: part.attrs["evidence"] for label, part in zip(found, parts, strict=True)}
    if len(set(kinds.values())) > 1:
        raise DataError(f"The studies' evidences are of different kinds: {kinds}. Use one engine.")
    study = np.repeat(np.array(list(found), object), [part.sizes["subject"] for part in parts])
    evidence = xr.concat(parts, "subject")
    evidence = evidence.assign_coords(subject=_people(study, evidence["subject"].values))
    return cohortfit.compare(evidence, "between-groups", by=study.tolist(), **options)


def _group(fit: xr.DataTree) -> xr.Dataset:
    """With NaN where a term is no predictor of a parameter, and so was held at zero."""
    group = fit["group"].to_dataset()[OF_GROUPS]
    group["coefficient"] = group["coefficient"].drop_attrs().assign_attrs(long_name=COEFFICIENT)
    fitted = (group["coefficient"] != 0) | (group["term"] == "Intercept")
    return group.map(
        lambda each: each.where(fitted) if "term" in each.dims else each, keep_attrs=True
    )


def _coding(fit: xr.DataTree) -> str:
    return fit["group/coefficient"].attrs.get("coding", "") if has_group_prior(fit) else ""


def _models(studies: dict[str, list[Entry]]) -> list[str]:
    held = [[entry.card["model"] for entry in entries] for entries in studies.values()]
    if lacking := sorted(set().union(*held) - set(held[0]).intersection(*held)):
        raise DataError(
            f"Not every study has a fit of {', '.join(lacking)}. Name the models to compare."
        )
    return held[0]


def _people(studies: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """Labels that differ even where an id holds a slash of its own."""
    own = [each.replace("%", "%25").replace("/", "%2F") for each in ids]
    return np.array([f"{study}/{each}" for study, each in zip(studies, own, strict=True)], object)


def _join(parts: list[xr.Dataset], dim: str) -> xr.Dataset:
    """End to end along `dim`, with the other labels in the order in which they first appear."""
    labels = {
        other: list(dict.fromkeys(label for part in parts for label in part[other].values))
        for other in parts[0].indexes
        if other != dim
    }
    return xr.concat([part.reset_coords(drop=True).reindex(labels) for part in parts], dim)
