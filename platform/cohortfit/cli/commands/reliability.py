from typing import Annotated

import typer

from cohortfit.cli import groups
from cohortfit.cli.output import Json, Out, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    store: groups.Store,
    model: groups.CohortModel = None,
    by: groups.Session = "session",
    parameter: groups.Parameters = None,
    separate_engine: Annotated[str, typer.Option(help="The engine behind the ICC.")] = "map",
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Estimate test-retest reliability jointly, beside the ICC of separate fits."""
    from cohortfit.groups import reliability

    result = reliability(
        store,
        model,
        by=by,
        parameters=parameter,
        separate_engine=separate_engine,
        seed=seed,
        threads=threads,
    )
    deliver(result, out, as_json)
