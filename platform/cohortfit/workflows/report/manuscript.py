"""A report's figures, tables, methods and references, as files to put in a paper."""

import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from cohortfit.display.sections import cells
from cohortfit.stores.spreadsheets import csv_text
from cohortfit.workflows.report.chapters import Chapter, Image
from cohortfit.workflows.report.markup import latex, latex_table, markdown, markdown_table
from cohortfit.workflows.report.methods import Passage

COLUMN, PAGE = 85 / 25.4, 180 / 25.4  # the widths that most journals ask for, in inches
MOST_ROWS = 200
# Such as "Huys et al. 2011, PLoS Comput Biol 7:e1002028", or "Ahn and Kim 2020, doi:10.1/x".
NAME = r"(?:(?:de|den|der|van|von) )*[A-Z][\w'’-]+"
CITATION = re.compile(
    rf"(?P<author>{NAME}(?:(?:, | and ){NAME})*(?: et al\.)?) (?P<year>(?:19|20)\d\d)"
    r"(?:, (?:doi:(?P<doi>[^\s;)]+)|(?P<journal>[A-Z][\w .&]*?) (?P<volume>\d+):(?P<pages>\w+)))?"
)


def manuscript_files(
    folder: Path, chapters: list[Chapter], methods: list[Passage]
) -> dict[Path, str | bytes]:
    files: dict[str, str | bytes] = {}
    captions = ["# Figures and tables"]
    images = [(c, image) for c in chapters for image in c.images if image.figure]
    for number, (chapter, image) in enumerate(images, 1):
        name = f"figures/{number:02}-{_slug(chapter.title)}"
        files |= {f"{name}.{form}": content for form, content in _at_journal_width(image)}
        captions.append(f"`{name}`: {markdown(f'{chapter.title}. {image.caption}')}")
    tables = [(c, s) for c in chapters for s in c.sections if s.table is not None and len(s.table)]
    for number, (chapter, section) in enumerate(tables, 1):
        name, table = f"tables/{number:02}-{_slug(section.title)}", pd.DataFrame(section.table)
        titles = dict.fromkeys(
            [chapter.title, *[section.title] * (section.title not in chapter.title)]
        )
        caption = " ".join([*(f"{each.rstrip('.')}." for each in titles), *section.notes])
        files[f"{name}.csv"] = csv_text(table)
        if len(table) <= MOST_ROWS:
            files[f"{name}.tex"] = latex_table(table, cells(table), caption)
        captions.append(f"`{name}`: {markdown(caption)}")
    files["captions.md"] = "\n\n".join(captions) + "\n"
    files["methods.md"] = "\n\n".join(["# Methods", *_as_markdown(methods)]) + "\n"
    files["methods.tex"] = "\n\n".join([r"\section{Methods}", *_as_latex(methods)]) + "\n"
    files["references.bib"] = "\n".join(_references(" ".join(each.text for each in methods)))
    return {folder / name: content for name, content in files.items()}


def _slug(title: str) -> str:
    return re.sub("[^a-z0-9]+", "-", title.lower())[:60].strip("-")


def _at_journal_width(image: Image) -> Iterator[tuple[str, bytes]]:
    """One panel takes a column, and several the page. The lettering keeps its size."""
    from cohortfit.display.canvas import narrowed, rendered  # it imports matplotlib

    figure = image.figure
    narrowed(figure, COLUMN if figure.get_figwidth() < 5 else PAGE)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")
        yield from ((form, rendered(figure, form)) for form in ("pdf", "svg"))


def _as_markdown(methods: list[Passage]) -> Iterator[str]:
    for each in methods:
        yield from [f"## {each.heading}"] * bool(each.heading)
        yield markdown(each.text)
        if each.equations:
            yield "\n".join(f"    {line}" for line in each.equations)
        if each.table is not None:
            yield markdown_table(each.table, cells(each.table))


def _as_latex(methods: list[Passage]) -> Iterator[str]:
    for each in methods:
        yield from [rf"\subsection{{{each.heading}}}"] * bool(each.heading)
        yield latex(each.text)
        if each.equations:
            lines = "\\par\n".join(latex(line.strip()) for line in each.equations)
            yield f"\\begin{{quote}}\\raggedright\n{lines}\n\\end{{quote}}"
        if each.table is not None:
            yield latex_table(each.table, cells(each.table))


def _references(text: str) -> Iterator[str]:
    """An entry for each work that the text cites, with as much as its citation says."""
    works: dict[tuple[str, str], dict[str, str]] = {}
    for found in CITATION.finditer(text):
        fields = {name: value for name, value in found.groupdict().items() if value}
        works[found["author"], found["year"]] = (
            works.get((found["author"], found["year"]), {}) | fields
        )
    keys: list[str] = []
    for (author, year), fields in sorted(works.items()):
        names = re.split(", | and ", author.replace(" et al.", " and others"))
        fields["author"] = " and ".join(names)
        stem = re.sub("[^a-z]", "", names[0].lower()) + year
        keys.append(stem)
        key = stem + ("" if keys.count(stem) == 1 else chr(96 + keys.count(stem)))
        lines = "".join(f"  {name} = {{{latex(value)}}},\n" for name, value in fields.items())
        yield f"@{'article' if 'journal' in fields else 'misc'}{{{key},\n{lines}}}\n"
