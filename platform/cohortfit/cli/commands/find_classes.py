from typing import Annotated

import typer

from cohortfit.cli import groups
from cohortfit.cli.output import Json, Out, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    store: groups.Store,
    model: groups.CohortModel = None,
    max_classes: Annotated[int, typer.Option(help="The most classes to try.")] = 4,
    classes: Annotated[int | None, typer.Option(help="Describe this many, not the best.")] = None,
    covariance: Annotated[
        str, typer.Option(help="Within a class: full, auto or diagonal.")
    ] = "full",
    variances: Annotated[bool, typer.Option(help="Give each class its own covariance.")] = False,
    restarts: Annotated[int, typer.Option(help="Starts for each number of classes.")] = 3,
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Find how many classes of subjects there are, and who is in each."""
    from cohortfit.groups import find_classes

    result = find_classes(
        store,
        model,
        max_classes=max_classes,
        classes=classes,
        covariance=covariance,
        variances=variances,
        restarts=restarts,
        seed=seed,
        threads=threads,
    )
    deliver(result, out, as_json)
