"""Sections as plain text."""

import re

from rich import box
from rich.console import Console
from rich.table import Column, Table

from cohortfit.display.sections import Section, cells


def print_sections(sections: list[Section]) -> None:
    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    if not console.is_terminal:
        console.width = 240
    for section in sections:
        console.print(_printable(section.title), style="bold")
        if section.table is not None:
            columns = [
                Column(
                    _printable(name),
                    justify="right" if kind.kind in "if" else "left",
                    overflow="fold",
                )
                for name, kind in section.table.dtypes.items()
            ]
            table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, collapse_padding=True)
            for row in cells(section.table):
                table.add_row(*map(_printable, row))
            console.print(table, soft_wrap=False)
        for lines, prefix, style in (
            (section.conclusions, "", "bold"),
            (section.warnings, "Warning: ", "yellow"),
            (section.notes, "", ""),
        ):
            for line in lines:
                console.print(prefix + _printable(line), style=style)
        console.print()


def _printable(text: object) -> str:
    """A label from a file must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", str(text))
