from typing import Annotated

import typer

from cohortfit.cli import options, simulating
from cohortfit.cli.output import Json, Out, Scheduler, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    source: Annotated[
        str, typer.Argument(metavar="STORE|MODEL", help="A fit, or a model with --mean.")
    ],
    subjects: simulating.Subjects = None,
    trials: simulating.Trials = None,
    mean: simulating.Mean = None,
    sd: simulating.Sd = None,
    design: simulating.Design = None,
    engine: simulating.Engine = None,
    option: options.EngineOptions = None,
    replicates: simulating.Replicates = 20,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Simulate cohorts with known parameters, and see how well fits find them."""
    import cohortfit as cf

    result = cf.recover_parameters(
        source,
        subjects=subjects,
        trials=trials,
        engine=engine,
        replicates=replicates,
        seed=seed,
        threads=threads,
        executor=scheduler,
        **simulating.population(mean, sd, design, option),
    )
    deliver(result, out, as_json)
