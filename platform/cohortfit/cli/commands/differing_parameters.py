from typing import Annotated

import typer

from cohortfit.cli import groups
from cohortfit.cli.output import Json, Out, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    store: groups.Store,
    model: groups.CohortModel = None,
    by: groups.Group = "group",
    subjects: groups.SubjectTable = None,
    exclude: groups.Exclude = None,
    parameter: groups.Parameters = None,
    variances: Annotated[bool, typer.Option(help="Let sds differ as well as means.")] = False,
    effect_scale: Annotated[
        float, typer.Option(help="Prior sd of a difference, in cohort sds.")
    ] = 0.707,
    subset_prior: Annotated[str, typer.Option(help="uniform, or size.")] = "uniform",
    seed: Seed = 0,
    threads: Threads = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Find which parameters differ between groups, over all their subsets."""
    from cohortfit.groups import differing_parameters

    result = differing_parameters(
        store,
        model,
        by=by,
        subjects=subjects,
        exclude=exclude or (),
        parameters=parameter,
        variances=variances,
        effect_scale=effect_scale,
        subset_prior=subset_prior,
        seed=seed,
        threads=threads,
    )
    deliver(result, out, as_json)
