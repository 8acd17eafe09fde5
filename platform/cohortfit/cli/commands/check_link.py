from typing import Annotated

import typer

from cohortfit.cli import simulating
from cohortfit.cli.output import Json, Out, Seed, deliver
from cohortfit.cli.plugins import Plugins


def command(
    fits: simulating.Fits,
    bins: Annotated[int, typer.Option(help="Bins between 0 and 1.")] = 10,
    seed: Seed = 0,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Compare observed with predicted choice probabilities."""
    import cohortfit as cf

    result = cf.check_link(fits, bins=bins, seed=seed)
    deliver(result, out, as_json)
