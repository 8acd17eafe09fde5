"""Plain text and tables in LaTeX and Markdown, where they stay text."""

import re
import unicodedata

import pandas as pd
from pylatexenc.latexencode import UnicodeToLatexEncoder

_encoder = UnicodeToLatexEncoder(
    replacement_latex_protection="braces-all",
    unknown_char_policy="unihex",
    unknown_char_warning=False,
)


def _one_line(text: str) -> str:
    return "".join(" " if unicodedata.category(each)[0] in "CZ" else each for each in text)


def latex(text: str) -> str:
    # Left bare, a bar would set a dash, and a bracket or star would join the line break before it.
    plain = _encoder.unicode_to_latex(_one_line(text))
    return re.sub(
        r"[|\[\]*]", lambda found: "{\\textbar}" if found[0] == "|" else f"{{{found[0]}}}", plain
    )


def markdown(text: str) -> str:
    escaped = re.sub(
        r"[\\`*\[\]<>|$&#@]|~(?=\S)|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", _one_line(text).strip()
    )
    return re.sub(r"^(\d*)([-+=.)])(?= |$)", r"\1\\\2", escaped)  # else it would start a list


def markdown_table(table: pd.DataFrame, rows: list[list[str]]) -> str:
    lines = [[*map(markdown, row)] for row in ([*map(str, table.columns)], *rows)]
    lines.insert(1, ["---"] * table.shape[1])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def latex_table(table: pd.DataFrame, rows: list[list[str]], caption: str = "") -> str:
    """Numbers go to the right, and a column of sentences is wrapped."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    kinds = [
        "r" if dtype.kind in "iuf" else r"p{0.24\linewidth}" if width > 26 else "l"
        for dtype, width in zip(table.dtypes, widths, strict=True)
    ]
    head, *body = (
        " & ".join(map(latex, row)) + r" \\" for row in ([*map(str, table.columns)], *rows)
    )
    lines = [
        rf"\begin{{tabular}}{{{''.join(kinds)}}}",
        r"\hline",
        head,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
    ]
    if caption:
        lines = [
            r"\begin{table}",
            r"\centering\small",
            rf"\caption{{{latex(caption)}}}",
            *lines,
            r"\end{table}",
        ]
    else:
        lines = [r"\begin{center}\small", *lines, r"\end{center}"]
    return "\n".join(lines) + "\n"
