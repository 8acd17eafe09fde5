from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Json, print_result


def command(
    studies: Annotated[list[Path], typer.Argument(help="Stores, or folders of them.")],
    model: Annotated[list[str] | None, typer.Option(help="Repeatable. By default, all.")] = None,
    as_json: Json = False,
) -> None:
    """Test whether the models are equally frequent in every study."""
    from cohortfit.studies import compare_studies

    print_result(compare_studies(studies, model), as_json)
