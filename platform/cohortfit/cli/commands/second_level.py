from pathlib import Path
from typing import Annotated, Any

import typer

from cohortfit.cli import options
from cohortfit.cli.output import Json, Out, deliver


def command(
    store: Annotated[Path, typer.Argument(help="A fit by engine map or ml.")],
    predictors: Annotated[
        options.Texts,
        typer.Option(
            metavar="[PARAMETER] ~ FORMULA",
            help="Covariates: '~ group + age', or 'pavlovian ~ group'. Repeatable.",
        ),
    ] = None,
    method: Annotated[str, typer.Option(help="weighted or summary.")] = "weighted",
    subjects: Annotated[Path | None, typer.Option(help="A table of further covariates.")] = None,
    exclude: Annotated[
        options.Texts, typer.Option(metavar="SUBJECT", help="Leave out a subject. Repeatable.")
    ] = None,
    out: Out = None,
    as_json: Json = False,
) -> None:
    """Regress subjects' independent estimates on their covariates."""
    import cohortfit as cf

    settings: dict[str, Any] = {"method": method, "subjects": subjects, "exclude": exclude or ()}
    result = cf.second_level(store, options.predictors_from(predictors), **settings)
    deliver(result, out, as_json)
