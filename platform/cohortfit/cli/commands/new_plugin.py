import shlex
from pathlib import Path
from typing import Annotated

import typer


def command(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Write an installable plugin package: a task, its models and a test."""
    from cohortfit.scaffold import new_plugin

    written, where = new_plugin(folder), shlex.quote(str(folder.resolve()))
    print(*written, sep="\n")
    print(f"\nNext:\n  pip install -e {where}\n  cohortfit check {where}")
