from pathlib import Path
from typing import Annotated, Any

import typer

from cohortfit.cli import options, plugins
from cohortfit.cli.output import Json, Replace, Seed, Threads, print_fits
from cohortfit.cli.reading import reads_cohort


@reads_cohort
def command(
    cohort: Any,
    task: str,
    model: options.Models = None,
    engine: options.EngineName = "em",
    option: options.EngineOptions = None,
    predictors: options.PredictorTexts = None,
    fix: plugins.Fix = None,
    tie: plugins.Tie = None,
    split: plugins.Split = None,
    bound: plugins.Bound = None,
    prior: plugins.Prior = None,
    link: plugins.LinkOption = None,
    out: Annotated[Path, typer.Option(help="The folder for the stores.")] = Path("results"),
    keep: options.Keep = None,
    seed: Seed = 0,
    threads: Threads = None,
    replace: Replace = False,
    plugin: plugins.Plugins = None,
    as_json: Json = False,
) -> None:
    """Fit models to trials, compare them, and archive the results."""
    import cohortfit as cf

    names = model or cf.get("task", task).standard_models
    given = options.named_values(option)
    cf.get("engine", engine).options(**given)  # refuses names such as `out`, which would clash
    settings = {"seed": seed, "threads": threads, "keep": keep or ()}
    fits, comparison = cf.fit_models(
        cohort,
        plugins.varied(names, fix, tie, split, bound, prior, link),
        out=out,
        replace=replace,
        engine=engine,
        predictors=options.predictors_from(predictors),
        **settings | given,
    )
    print_fits(fits, comparison, out, as_json)
