from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import print_fits


def command(
    out: Annotated[Path, typer.Option(help="The folder for the results.")] = Path("cohortfit-demo"),
) -> None:
    """Fit, compare and check six go/no-go models on a simulated cohort, and write a report."""
    import cohortfit as cf
    import cohortfit_datasets

    print("A simulated go/no-go cohort.\n")
    cohort = cf.read(cohortfit_datasets.path("gonogo.csv"), task="gonogo")
    cohort.attrs["simulated"] = "The example cohort: agents of gonogo.pavlovian made its choices."
    print_fits(*cf.fit_models(cohort, out=out), out)
    print(f"Report: {cf.report(out, title='Go/no-go demo')}")
