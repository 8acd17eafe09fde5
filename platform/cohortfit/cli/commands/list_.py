from typing import Annotated

import typer

from cohortfit.cli.output import Json, print_json, print_sections
from cohortfit.cli.plugins import Plugins


def command(
    kind: Annotated[
        str | None, typer.Argument(help="tasks, models, links, engines or selectors.")
    ] = None,
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """List what is installed. JSON also gives each one's provider and citation."""
    import pandas as pd

    from cohortfit.presentation import Section
    from cohortfit.registry import catalogue

    entries = catalogue(kind)
    if as_json:
        print_json(entries)
        return
    kinds = pd.DataFrame(entries, columns=["kind", "name", "description"]).groupby(
        "kind", sort=False
    )
    print_sections([Section(f"{name}s", rows[["name", "description"]]) for name, rows in kinds])
