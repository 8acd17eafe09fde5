"""The report: conclusions and warnings first, then each result, then the methods."""

import base64
import dataclasses
import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from cohortfit._base.errors import Error
from cohortfit._base.names import listed
from cohortfit._base.parallel import thread_count
from cohortfit._base.progress import track
from cohortfit._base.randomness import generator
from cohortfit.display import sample
from cohortfit.display.sections import Section, cell
from cohortfit.fitting.view import Fit
from cohortfit.registry import of_kind
from cohortfit.stores.files import PathLike, as_path
from cohortfit.stores.ownership import check_ours, writing
from cohortfit.workflows.report.contents import Item, collect
from cohortfit.workflows.report.methods import methods
from cohortfit.workflows.summaries import figures_of, summarise

MAX_ROWS = 1000


class Image(NamedTuple):
    caption: str
    source: str  # a data URI, or "" if the figure could not be drawn


@dataclass(frozen=True)
class Chapter:
    entry: Item
    sections: list[Section]
    images: list[Image]

    @property
    def title(self) -> str:
        fit = self.entry.kind == "fit"
        return f"Fit of {self.entry.result.attrs['model']}" if fit else self.sections[0].title

    def lines(self, role: str) -> list[str]:
        return [line for section in self.sections for line in getattr(section, role)]


def report(
    folder: PathLike | list[Path],
    out: PathLike | None = None,
    *,
    title: str | None = None,
    checks: bool = True,
    replace: bool = False,
    seed: int = 0,
    threads: int | None = None,
) -> Path:
    """Write one self-contained HTML page on every store in a folder.

    Parameters
    ----------
    folder
        A folder of stores, searched to any depth, or one store, or a list of them.
    out
        By default, ``report.html`` in the folder.
    title
        By default, the folder's name.
    checks
        Run the generative and link checks on each cohort's best fit, unless the folder holds
        them. Where a model's plugin is missing, the page says so.
    replace
        Displace even a file that cohortfit did not write.
    seed, threads
        For those checks.

    Returns
    -------
    pathlib.Path
        The page.
    """
    source = as_path(folder[0]).parent if isinstance(folder, list) else as_path(folder)
    beside = source.with_suffix(".html") if source.is_file() else source / "report.html"
    path = beside if out is None else as_path(out)
    if path.suffix.lower() not in (".html", ".htm"):
        raise Error(f"A report is a web page, so {path} must end in .html.")
    check_ours(path, replace)
    generator(seed), thread_count(threads)  # refused now, and not as a check that could not run
    contents = collect(folder, checks, seed, threads)
    order = [*(each.kind for each in of_kind("analysis") if each.leads), "fit"]
    entries = sorted(contents.entries, key=lambda each: (*order, each.kind).index(each.kind))
    chapters = [_chapter(each) for each in track(entries, "Drawing")]
    page = _template().render(
        title=title or source.resolve().name,
        simulated=_simulated(entries),
        problems=contents.omissions,
        leading=[each for each in chapters if each.entry.leading],
        others=[each for each in chapters if not each.entry.leading],
        samples=_samples(contents.of("fit")),
        methods=methods(contents),
    )
    with writing(path, replace) as sibling:
        sibling.write_text(page, "utf-8", errors="replace")
    return path


def _chapter(entry: Item) -> Chapter:
    return Chapter(entry, summarise(entry.result), images(entry.result) if entry.leading else [])


def _samples(fits: list[Item]) -> list[Chapter]:
    """How each distinct cohort came from its files."""
    alike = defaultdict(list)
    for each in fits:
        if (fit := Fit.of(each.result)).has_trials and "record" in fit.cohort.attrs:
            alike[fit.cohort.attrs["record"], fit.cohort.sizes["obs"]].append(each)
    chapters = []
    for own in alike.values():
        cohort = Fit.of(own[0].result).cohort
        (steps,) = sample.sections(cohort)
        whose = f", for {listed(each.name for each in own)}" * (len(alike) > 1)
        sections = [dataclasses.replace(steps, title=steps.title + whose), *sample.files(cohort)]
        chapters.append(Chapter(Item(own[0].name, cohort), sections, []))
    return chapters


def _simulated(entries: list[Item]) -> list[str]:
    cohorts = [getattr(each.result, "children", {}).get("cohort", each.result) for each in entries]
    return list(dict.fromkeys(c.attrs["simulated"] for c in cohorts if "simulated" in c.attrs))


def _table(frame: pd.DataFrame) -> dict[str, Any]:
    numeric = [dtype.kind in "iuf" for dtype in frame.dtypes]
    rows = frame.head(MAX_ROWS).itertuples(index=False)
    return {
        "head": list(zip(map(str, frame.columns), numeric, strict=True)),
        "body": [list(zip(map(cell, row), numeric, strict=True)) for row in rows],
        "more": max(len(frame) - MAX_ROWS, 0),
    }


def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    text = Path(__file__).with_suffix(".html").read_text("utf-8")
    return environment.from_string(text, {"table_of": _table})


def images(result: Any) -> list[Image]:
    return [_image(result, *each) for each in figures_of(result).items()]


def _image(result: Any, caption: str, draw: Callable[[Any], Any]) -> Image:
    """An SVG inside an <img> can run no script and fetch nothing, whatever its labels hold."""
    from cohortfit.display.canvas import to_svg  # it imports matplotlib

    try:
        figure = draw(result)
    except Error as error:
        return Image(f"{caption} Not drawn: {error}", "")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
        svg = to_svg(figure)
    return Image(caption, f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}")
