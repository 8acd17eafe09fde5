from pathlib import Path
from typing import Annotated

import typer

from cohortfit.cli.output import Replace
from cohortfit.cli.plugins import Plugins


def command(
    stores: Annotated[list[Path], typer.Argument(help="Stores, or folders of them.")],
    out: Annotated[
        Path, typer.Option(help="A .xlsx file, a .csv file, or a folder for CSV files.")
    ],
    table: Annotated[
        list[str] | None, typer.Option(help="Such as estimates. Repeatable. By default, all.")
    ] = None,
    replace: Replace = False,
    plugin: Plugins = None,
) -> None:
    """Write results as tidy CSV files or a workbook."""
    from cohortfit.stores import export

    print(*export(stores, out, tables=table or (), replace=replace), sep="\n")
