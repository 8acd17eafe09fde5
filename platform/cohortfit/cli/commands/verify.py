from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Json, Threads, print_result
from cohortfit.cli.plugins import Plugins


def command(
    stores: Annotated[list[Path], typer.Argument(help="Stores, or folders of them.")],
    plugin: Plugins = None,
    threads: Threads = None,
    as_json: Json = False,
) -> None:
    """Check stores' checksums, and recompute their likelihoods."""
    from cohortfit.stores import verify

    print_result(verify(stores, threads=threads), as_json)
