from cohortfit.cli import groups
from cohortfit.cli.output import Json, Out, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    store: groups.Store,
    model: groups.CohortModel = None,
    by: groups.Session = "session",
    parameter: groups.Parameters = None,
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Test how parameters change between sessions or conditions."""
    from cohortfit.groups import compare_sessions

    result = compare_sessions(store, model, by=by, parameters=parameter, seed=seed, threads=threads)
    deliver(result, out, as_json)
