from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Json, Scheduler, Threads, print_result
from cohortfit.cli.plugins import Plugins


def command(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
    out: Annotated[Path | None, typer.Option(help="By default, results/STUDY.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace stores that the study would now make anew.")
    ] = False,
    plugin: Plugins = None,
    threads: Threads = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
) -> None:
    """Carry out a study file, skipping what is already done."""
    from cohortfit.studies import run_study

    print_result(
        run_study(study, out, replace=replace, threads=threads, executor=scheduler), as_json
    )
