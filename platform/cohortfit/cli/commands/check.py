from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Json, Seed, Threads, deliver
from cohortfit.cli.plugins import Plugins


def command(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PLUGIN]...",
            help="A package, its folder, a Python file, or a task's or model's name. "
            "By default, all that is not bundled; if there is nothing else, all that is.",
        ),
    ] = None,
    plugin: Plugins = None,
    data: Annotated[
        Path | None, typer.Option(help="Trials to check on, in place of the default design.")
    ] = None,
    task: Annotated[str | None, typer.Option(help="The task of --data.")] = None,
    recovery: Annotated[bool, typer.Option(help="Run a quick parameter recovery.")] = True,
    out: Annotated[Path | None, typer.Option(help="Save the findings as this store.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Check a plugin against the contract. Exits 1 if a check fails."""
    import cohortfit as cf

    if (data is None) != (task is None):
        raise cf.Error("Give --data and --task together.")
    result = cf.check(
        *targets or (),
        cohort=cf.read(data, task=task) if data and task else None,
        recovery=recovery,
        strict=False,
        seed=seed,
        threads=threads,
    )
    deliver(result, out, as_json)
    if result.attrs["failures"]:
        raise typer.Exit(1)
