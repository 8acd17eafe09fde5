"""Carry out a study file."""

import json
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import xarray as xr
from pydantic_core import to_jsonable_python

from cohortfit._base.errors import Error
from cohortfit._base.parallel import run_jobs
from cohortfit._base.progress import track
from cohortfit._base.results import described, provenance
from cohortfit.data.reading import read
from cohortfit.fitting.view import Fit
from cohortfit.stores.archive import digest, save
from cohortfit.stores.files import PathLike, as_path
from cohortfit.workflows.studies.folder import Recipe, clear_partial_files, owning, stores_to_make
from cohortfit.workflows.studies.planning import Planned, data_digest, plan
from cohortfit.workflows.studies.sections import AnalysisJob, Inputs, Job
from cohortfit.workflows.studies.spec import read_study


def run_study(
    path: PathLike,
    out: PathLike | None = None,
    *,
    replace: bool = False,
    threads: int | None = None,
    executor: Any = None,
) -> xr.Dataset:
    """Make whichever of a study's stores are missing. Each is saved as soon as it is ready.

    Parameters
    ----------
    path
        The study file.
    out
        The folder for the stores. By default ``results/NAME``, for the study file NAME.toml.
    replace
        Replace stores whose data, model or options have changed. Otherwise they are an error,
        raised before anything is written.
    threads
        By default, every core.
    executor
        A `concurrent.futures.Executor` or a Dask client, whose workers can write to `out`.

    Returns
    -------
    xarray.Dataset
        Over `name`: each store's `path`, and whether it was "made", "kept" or "replaced".
    """
    study = read_study(path)
    reading = {key: value for key, value in study.data if key != "files"}
    cohort = read(study.data.files, study.task, **reading)
    fits, analyses = plan(study, cohort)
    recipes = {name: fit.recipe(cohort) for name, fit in fits.items()}
    recipes |= {
        n: _recipe(each, cohort, recipes, study.seed)
        for n, each in analyses.items()
        if isinstance(each, AnalysisJob)
    }
    folder = Path("results", as_path(path).stem) if out is None else as_path(out)
    with owning(folder):
        work = stores_to_make(folder, recipes, replace)
        clear_partial_files(folder)
        run = Run(folder, cohort, recipes, study.seed, threads, executor)
        run.fit({name: fit for name, fit in fits.items() if name in work})
        run.analyse(analyses, work)
    variables = {
        "path": described("name", [str(run.path(name)) for name in recipes], "the store"),
        "action": described("name", [work.get(n, "kept") for n in recipes], "what this run did"),
    }
    views = [name for name in analyses if name not in recipes]
    about = {"description": study.description, "folder": str(folder), "fits": list(fits)}
    return xr.Dataset(variables, {"name": list(recipes)}, provenance("run", **about, views=views))


@dataclass(frozen=True)
class Run:
    folder: Path
    cohort: xr.Dataset
    recipes: dict[str, Recipe]
    seed: int
    threads: int | None
    executor: Any

    def path(self, name: str) -> Path:
        return self.folder / f"{name}.nc"

    def fit(self, fits: dict[str, Planned]) -> None:
        jobs = [(fit, self.path(name).absolute(), self.recipes[name]) for name, fit in fits.items()]
        run_jobs(
            partial(_fit, self.cohort, self.threads), jobs, "Fitting", self.executor, self.threads
        )
        if absent := stores_to_make(self.folder, {n: self.recipes[n] for n in fits}, replace=True):
            raise Error(f"{', '.join(absent)} never reached {self.folder}. Do the workers see it?")

    def analyse(self, analyses: dict[str, Job], work: dict[str, str]) -> None:
        """Analyses read the fits from their stores, so a resumed run gives the same numbers."""
        results = [self.path(name) for name in analyses if name in self.recipes]
        due = {
            name: each
            for name, each in analyses.items()
            if name in work or name not in self.recipes
        }
        for name, analysis in track(due.items(), "Analysing"):
            fits = {each: Fit.of(self.path(each)).named(each) for each in analysis.fits}
            stores = [*map(self.path, fits), *(path for path in results if path.exists())]
            shared = {"seed": self.seed, "threads": self.threads, "executor": self.executor}
            inputs = Inputs(name, self.folder, self.cohort, fits, stores, shared)
            try:
                result = analysis.run(inputs)
            except Error as error:
                raise type(error)(f"The fits are saved, but {name!r} failed: {error}") from None
            if name in self.recipes:
                _store(result, self.path(name), self.recipes[name])


def _fit(cohort: xr.Dataset, threads: int | None, job: tuple[Planned, Path, Recipe]) -> None:
    """The job saves its own fit, so that a crash loses only those that were under way."""
    fit, path, recipe = job
    _store(fit.settings.fit(cohort, fit.seed, threads, keep=fit.keep).result, path, recipe)


def _store(result: Any, path: Path, recipe: Recipe) -> None:
    result.attrs["recipe"] = json.dumps(recipe)
    save(result, path, replace=True)  # whatever was there has been vetted


def _recipe(job: AnalysisJob, cohort: xr.Dataset, recipes: dict[str, Recipe], seed: int) -> Recipe:
    recipe = {
        "fits": digest([(name, recipes[name]) for name in job.fits]),
        "options": digest([job.analysis.name, to_jsonable_python(job.given()), seed]),
    }
    if any(each.hint is xr.Dataset for each in job.inputs):
        recipe["data"] = data_digest(cohort, set(map(str, cohort.variables)))
    return recipe
