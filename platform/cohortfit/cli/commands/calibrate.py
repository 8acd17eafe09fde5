from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Json, Out, Scheduler, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    null: Annotated[Path, typer.Argument(help="The store of the null model's fit.")],
    alternative: Annotated[Path, typer.Argument(help="The store of the alternative's fit.")],
    false_positive_rate: Annotated[float, typer.Option(help="The rate to allow.")] = 0.05,
    replicates: Annotated[int, typer.Option(help="Cohorts to simulate from each model.")] = 200,
    evidence: Annotated[str | None, typer.Option(help="By default, that of ffx.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Find the Bayes factor that gives a chosen false-positive rate, and its power."""
    import cohortfit as cf

    result = cf.calibrate(
        null,
        alternative,
        false_positive_rate=false_positive_rate,
        replicates=replicates,
        evidence=evidence,
        seed=seed,
        threads=threads,
        executor=scheduler,
    )
    deliver(result, out, as_json)
