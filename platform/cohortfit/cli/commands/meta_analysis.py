from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Json, print_result


def command(
    studies: Annotated[list[Path], typer.Argument(help="Stores, or folders of them.")],
    model: Annotated[str | None, typer.Option(help="Needed where there are several.")] = None,
    term: Annotated[str, typer.Option(help="The coefficient to pool.")] = "Intercept",
    method: Annotated[str, typer.Option(help="reml or dersimonian-laird.")] = "reml",
    as_json: Json = False,
) -> None:
    """Pool a group mean or effect over studies."""
    from cohortfit.studies import meta_analysis

    print_result(meta_analysis(studies, model, term=term, method=method), as_json)
