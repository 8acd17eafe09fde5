from typing import Annotated

import typer

from cohortfit.cli import options, simulating
from cohortfit.cli.output import Json, Out, Scheduler, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    fits: simulating.Fits,
    hold_out: Annotated[
        str, typer.Option(help="A share of the trials, or a column such as session.")
    ] = "0.25",
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Refit without each subject's last trials, and predict those."""
    import cohortfit as cf

    held = options.named_values([f"hold_out={hold_out}"])
    result = cf.check_overfitting(fits, seed=seed, threads=threads, executor=scheduler, **held)
    deliver(result, out, as_json)
