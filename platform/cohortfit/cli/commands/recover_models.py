from cohortfit.cli import options, simulating
from cohortfit.cli.output import Json, Out, Scheduler, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    sources: simulating.Sources,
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
    """Simulate cohorts from each model, and see which model wins them."""
    import cohortfit as cf

    result = cf.recover_models(
        sources,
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
