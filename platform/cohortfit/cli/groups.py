"""What the commands about groups, sessions and classes share."""

from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.options import Texts

Store = Annotated[Path, typer.Argument(help="The store of a fit, or of a cohort with --model.")]
CohortModel = Annotated[str | None, typer.Option("--model", help="Needed only for a cohort.")]
Group = Annotated[str, typer.Option(help="The covariate that holds each subject's group.")]
Session = Annotated[str, typer.Option(help="The trial column that holds the session or condition.")]
SubjectTable = Annotated[
    Path | None, typer.Option("--subjects", help="A table with that covariate, if not archived.")
]
Exclude = Annotated[Texts, typer.Option(metavar="SUBJECT", help="Leave one out. Repeatable.")]
Parameters = Annotated[
    Texts, typer.Option("--parameter", help="One that may differ. Repeatable. By default, all.")
]
