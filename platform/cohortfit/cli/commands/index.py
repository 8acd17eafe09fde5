from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Json, print_result


def command(
    folders: Annotated[list[Path], typer.Argument(help="Folders to search.")],
    as_json: Json = False,
) -> None:
    """List the stores under some folders."""
    from cohortfit.studies import index_stores

    print_result(index_stores(folders), as_json)
