from pathlib import Path
from typing import Annotated, Any

import typer

from cohortfit.cli.output import Replace, Seed
from cohortfit.cli.plugins import Plugins
from cohortfit.cli.reading import takes_files


@takes_files
def command(
    request: dict[str, Any],
    fit: Annotated[Path, typer.Option(metavar="STORE", help="The fit of these files.")],
    out: Annotated[Path, typer.Option(help="The CSV file to write.")] = Path("regressors.csv"),
    seed: Seed = 0,
    replace: Replace = False,
    plugin: Plugins = None,
) -> None:
    """Add a fit's values, prediction errors and choice probabilities to your own rows."""
    import cohortfit as cf
    from cohortfit.stores.spreadsheets import write_csv

    rows = request.pop("source")
    print(write_csv(cf.regressors(fit, rows, seed=seed, **request), out, replace))
