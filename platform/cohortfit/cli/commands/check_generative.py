from typing import Annotated

import typer

from cohortfit.cli import simulating
from cohortfit.cli.output import Json, Out, Scheduler, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    fits: simulating.Fits,
    replicates: simulating.Replicates = 200,
    parameters: Annotated[
        str, typer.Option(help="From posterior, estimates or group.")
    ] = "posterior",
    by: Annotated[str | None, typer.Option(help="A covariate, to check group by group.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Set the data's summaries beside free-running simulations of fits."""
    import cohortfit as cf

    result = cf.check_generative(
        fits,
        replicates=replicates,
        parameters=parameters,
        by=by,
        seed=seed,
        threads=threads,
        executor=scheduler,
    )
    deliver(result, out, as_json)
