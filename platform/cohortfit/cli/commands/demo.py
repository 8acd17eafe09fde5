from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import print_fits


def command(
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("cohortfit-demo"),
) -> None:
    """Fit and compare six go/no-go models on a simulated cohort."""
    import cohortfit as cf
    import cohortfit_datasets

    print("A simulated go/no-go cohort.\n")
    cohort = cf.read(cohortfit_datasets.path("gonogo.csv"), task="gonogo")
    print_fits(*cf.fit_models(cohort, out=out), out)
