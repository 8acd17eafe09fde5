"""From a study to the fits that it needs."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from cohortfit._base.errors import Error, unknown
from cohortfit.data.cohort import STRUCTURE, task_of
from cohortfit.data.record import record_of
from cohortfit.fitting.assembly import Settings, archived_columns, pose
from cohortfit.fitting.view import Fit
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.registry import get
from cohortfit.specs.model import Variation
from cohortfit.specs.parameter import Parameter, plain_name
from cohortfit.stores.archive import digest
from cohortfit.workflows.studies.sections import AnalysisJob, Job, sections
from cohortfit.workflows.studies.spec import FitEntry, Study

Recipe = Mapping[str, str]  # a digest of each thing that decides a result


@dataclass(frozen=True)
class Planned:
    """A fit, with every setting filled in."""

    settings: Settings
    seed: int
    keep: tuple[str, ...]

    def recipe(self, cohort: xr.Dataset) -> Recipe:
        """Posing the problem also checks the model, predictors and options against the cohort."""
        problem = pose(cohort, self.settings.model, self.settings.predictors, self.seed)
        blueprint = problem.likelihood.blueprint
        columns = {"subject", *STRUCTURE, *archived_columns(problem, list(self.keep))}
        priors = _priors(blueprint.free)
        options = self.settings.engine.options(**self.settings.options).model_dump(mode="json")
        return {
            "data": data_digest(cohort, columns & set(map(str, cohort.variables))),
            "model": digest([self.settings.model.name, blueprint.spec().definition, priors]),
            "options": digest(
                [self.settings.engine.name, self.settings.predictors, options, self.seed]
            ),
            "kept columns": digest(self.keep),
        }

    def is_met(self, part: str, path: Path, exactly: bool) -> bool:
        """Whether a stored fit has this part of the recipe in all but its digest.

        Code can change and behave the same. Another version has other options and defaults, so
        unless `exactly`, only those that the study sets count.
        """
        with suppress(Error):
            stored, own = Fit.of(path, self.settings.model), self.settings
            if part == "model":
                theirs = {plain_name(name): each for name, each in stored.parameters.items()}
                same_priors = _priors(theirs) == _priors(Blueprint.of(stored.model).free)
                return same_priors and stored.model_name == own.model.name
            if part == "options" and not exactly:
                asked = own.engine.options(**own.options).model_dump(
                    mode="json", exclude_unset=True
                )
                made = stored.engine, stored.predictors, stored.attrs["seed"], stored.options
                return made == (own.engine.name, own.predictors, self.seed, stored.options | asked)
        return False


def _priors(parameters: Mapping[str, Parameter]) -> dict[str, Any]:
    return {name: each.model_dump(exclude={"description"}) for name, each in parameters.items()}


def plan(study: Study, cohort: xr.Dataset) -> tuple[dict[str, Planned], dict[str, Job]]:
    """The fits and analyses by name. Each analysis comes with its fits spelt out."""
    models = study.models or ([] if study.fits else task_of(cohort).standard_models)
    listed = [get("model", model).name for model in models]
    entries = [*zip(listed, (FitEntry(model=m) for m in models), strict=True), *study.fits.items()]
    if not entries:
        raise Error(f"The task {study.task!r} has no standard models. Name some in `models`.")
    analyses = study.jobs()
    if len(listed or entries) > 1 and not dict(study)["comparisons"]:
        analyses.insert(0, ("comparison", sections()["comparisons"]()))
    _check_names([name for name, _ in (*entries, *analyses)])
    everything = [name for name, _ in entries]
    filled = {name: _filled(each, listed, everything) for name, each in analyses}
    fits = {}
    for name, entry in entries:
        needed = [c for each in filled.values() if name in each.fits for c in each.columns(cohort)]
        fits[name] = _planned(name, entry, study, tuple(sorted({*study.keep, *needed})))
    return fits, filled


def _filled(analysis: Job, listed: list[str], everything: list[str]) -> Job:
    for name in analysis.fits:
        if name not in everything:
            raise Error(unknown("fit", name, everything))
    default = everything
    if isinstance(analysis, AnalysisJob):
        default = [] if not analysis.takes_fits else listed if len(listed) > 1 else everything
    filled = analysis.model_copy(update={"fits": analysis.fits or default})
    filled.check()
    return filled


def _planned(name: str, entry: FitEntry, study: Study, keep: tuple[str, ...]) -> Planned:
    model = get("model", entry.model)
    changes = {key: value for key in Variation.model_fields if (value := getattr(entry, key))}
    if changes or entry.link:
        model = model.variant(name, link=entry.link, **changes)
    engine = get("engine", entry.engine or study.engine)
    if engine.run_jointly:
        raise Error(f"Engine {engine.name!r} fits several models at once. Use [joint_fits.NAME].")
    inherited = study.predictors if engine.hierarchical or not entry.engine else None
    predictors = inherited if entry.predictors is None else entry.predictors
    options = (study.options if engine.name == study.engine else {}) | entry.options
    seed = study.seed if entry.seed is None else entry.seed
    return Planned(Settings(model, engine, predictors, options), seed, keep)


def _check_names(names: list[str]) -> None:
    """Names become files, and some file systems ignore case."""
    folded = [name.casefold() for name in names]
    for name in names:
        if folded.count(name.casefold()) > 1:
            raise Error(f"The study uses the name {name!r} twice. Each names a file of its own.")


def data_digest(cohort: xr.Dataset, names: set[str]) -> str:
    columns = {name: pd.util.hash_array(cohort.variables[name].values) for name in names}
    hashes = {name: hashlib.sha256(each.data).hexdigest() for name, each in columns.items()}
    # A fit reports its exclusions, so it is out of date when they change, whoever is left.
    rules = [step.model_dump() for step in record_of(cohort).steps if step.rule]
    return digest([hashes, cohort.attrs["sizes"], task_of(cohort).resets, *rules])
