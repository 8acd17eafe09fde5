"""Options that bring in a lab's own code, or vary a model without any."""

from pathlib import Path
from typing import Annotated

import typer

Plugins = Annotated[
    list[Path] | None, typer.Option("--plugin", help="A Python file of plugins. Repeatable.")
]
