from typing import Annotated

import typer

from cohortfit.cli.output import Json, print_json, print_result, print_sections
from cohortfit.cli.plugins import Plugins


def command(
    what: Annotated[
        str,
        typer.Argument(
            metavar="STORE|NAME", help="A store, or a task, model, link, engine or selector."
        ),
    ],
    plugin: Plugins = None,
    as_json: Json = False,
) -> None:
    """Summarise a store, or describe something that is installed."""
    from os.path import isfile

    if isfile(what) or what.endswith(".nc") or "/" in what:  # noqa: PTH113 (never raises)
        from cohortfit.stores import load

        print_result(load(what), as_json)
        return
    from cohortfit.describing import describe, sections_of

    if as_json:
        print_json(describe(what))
    else:
        print_sections(sections_of(what))
