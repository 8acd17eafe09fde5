from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Replace, Seed, Threads
from cohortfit.cli.plugins import Plugins


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder of stores.")],
    out: Annotated[Path | None, typer.Option(help="By default, DIR/report.html.")] = None,
    title: Annotated[str | None, typer.Option(help="By default, the folder's name.")] = None,
    checks: Annotated[bool, typer.Option(help="Check the best fit, if DIR has not.")] = True,
    seed: Seed = 0,
    threads: Threads = None,
    replace: Replace = False,
    plugin: Plugins = None,
) -> None:
    """Write one self-contained HTML page on a folder's results."""
    from cohortfit.reporting import report

    print(
        report(folder, out, title=title, checks=checks, replace=replace, seed=seed, threads=threads)
    )
