from typing import Annotated

import typer

from cohortfit.cli import groups
from cohortfit.cli.output import Json, Out, Scheduler, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    store: groups.Store,
    model: groups.CohortModel = None,
    by: groups.Group = "group",
    subjects: groups.SubjectTable = None,
    exclude: groups.Exclude = None,
    folds: Annotated[int, typer.Option(help="Folds of the cross-validation.")] = 5,
    permutations: Annotated[int, typer.Option(help="Shuffles of the labels.")] = 199,
    seed: Seed = 0,
    threads: Threads = None,
    scheduler: Scheduler = None,
    out: Out = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Classify held-out subjects into known groups, with a permutation test."""
    from cohortfit.groups import classify

    result = classify(
        store,
        model,
        by=by,
        subjects=subjects,
        exclude=exclude or (),
        folds=folds,
        permutations=permutations,
        seed=seed,
        threads=threads,
        executor=scheduler,
    )
    deliver(result, out, as_json)
