"""What the commands that check fits or simulate studies share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from cohortfit.cli.options import Texts, named_values


def _pairs(flag: str, meaning: str) -> Any:
    return typer.Option(flag, metavar="NAME=VALUE", help=f"{meaning} Repeatable.")


Fits = Annotated[list[Path], typer.Argument(metavar="STORE...", help="Fits, or a folder of them.")]
Sources = Annotated[
    list[str],
    typer.Argument(metavar="STORE|MODEL...", help="Fits, a folder of them, or models with --mean."),
]
Mean = Annotated[Texts, _pairs("--mean", "A stated group's median, on the natural scale.")]
Sd = Annotated[Texts, _pairs("--sd", "Its sd, on the unconstrained scale. By default, 0.5.")]
Effect = Annotated[Texts, _pairs("--effect", "A group difference, on the unconstrained scale.")]
Design = Annotated[Texts, _pairs("--design", "An option of the task's default design.")]
Subjects = Annotated[int | None, typer.Option(help="By default, as many as the fit has, or 30.")]
Trials = Annotated[int | None, typer.Option(help="Use the task's default design, at this length.")]
Engine = Annotated[str | None, typer.Option(help="By default, that of the fit, or em.")]
Replicates = Annotated[int, typer.Option(help="Cohorts to simulate.")]


def population(mean: Texts, sd: Texts, design: Texts, option: Texts) -> dict[str, Any]:
    given = {"mean": mean, "sd": sd, "design": design, "options": option}
    return {name: named_values(texts) for name, texts in given.items() if texts}
