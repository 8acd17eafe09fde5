from typing import Annotated

import typer

from cohortfit.cli import options, simulating
from cohortfit.cli.output import Json, Out, Scheduler, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    sources: simulating.Sources,
    subjects: Annotated[
        list[int] | None, typer.Option(help="In all. Repeatable. By default, 20, 40 and 80.")
    ] = None,
    trials: Annotated[
        list[int] | None, typer.Option(help="On the task's default design. Repeatable.")
    ] = None,
    effect: simulating.Effect = None,
    selector: Annotated[str, typer.Option(help="For several models, rfx or ffx.")] = "rfx",
    alpha: Annotated[float, typer.Option(help="The level of the test.")] = 0.05,
    mean: simulating.Mean = None,
    sd: simulating.Sd = None,
    design: simulating.Design = None,
    engine: simulating.Engine = None,
    option: options.EngineOptions = None,
    replicates: simulating.Replicates = 100,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Find how often each size of study detects a group effect, or the true model."""
    import cohortfit as cf
    from cohortfit.recovery.sample_size import SUBJECTS

    result = cf.power(
        sources,
        subjects=subjects or SUBJECTS,
        trials=trials or None,
        effect=options.named_values(effect) or None,
        selector=selector,
        alpha=alpha,
        engine=engine,
        replicates=replicates,
        seed=seed,
        threads=threads,
        executor=scheduler,
        **simulating.population(mean, sd, design, option),
    )
    deliver(result, out, as_json)
