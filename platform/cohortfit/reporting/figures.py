"""The figures that suit each kind of result, as images that a page can hold."""

import base64
import json
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from cohortfit import plots
from cohortfit._base.errors import Error

Drawing = tuple[str, Callable[[Any], Any]]  # a caption, and how to draw the result

FIXED = {
    "link_check": {"link": "Larger dots hold more trials. Bars are the 95% bands."},
    "overfitting_check": {"overfitting": "How well each model predicts held-out responses."},
    "parameter_recovery": {
        "parameter_recovery": "Estimates against true values, with their rank correlation.",
        "trade_offs": "How the errors of two parameters go together.",
    },
    "model_recovery": {"model_recovery": "Which model wins the cohorts that each model made."},
    "power": {"power": "Power at each size of study."},
    "meta_analysis": {"forest": "Each study's estimate and the pooled one, with 95% intervals."},
}


class Image(NamedTuple):
    caption: str
    source: str  # a data URI, or "" if the figure could not be drawn


def images(result: Any) -> list[Image]:
    return [_image(result, *each) for each in _drawings(result)]


def _drawings(result: Any) -> Iterator[Drawing]:
    kind = result.attrs.get("kind")
    for name, caption in FIXED.get(kind, {}).items():
        yield caption, getattr(plots, name)
    if kind == "generative_check":
        for name, about in json.loads(result.attrs["summaries"]).items():
            caption = f"{about['description'] or name}. Dots are the data, and bands the model."
            yield caption, partial(plots.generative, summary=name)
    elif kind == "comparison":
        yield "Each model's score for the whole group. Shorter is better.", plots.evidence
        if "frequency" in result and result["frequency"].ndim <= 2:
            unit = result["frequency"].dims[-1]
            yield (
                f"Each {unit}'s share of subjects, and how surely it is the largest.",
                plots.frequencies,
            )
        if "frequency" in result and "attribution" in result and result["attribution"].ndim == 2:
            yield "The probability that each subject uses each model.", plots.attributions
    elif kind == "fit":
        yield "Subjects' estimates, on the natural scale.", plots.estimates
        if "group" in result.children and result["group"].sizes.get("term", 1) > 1:
            yield "The effects of the predictors, with 95% intervals.", plots.effects
        if "posterior" in result.children:
            yield "The sampler's chains, on the unconstrained scale.", plots.convergence


def _image(result: Any, caption: str, draw: Callable[[Any], Any]) -> Image:
    """An SVG inside an <img> can run no script and fetch nothing, whatever its labels hold."""
    try:
        figure = draw(result)
    except Error as error:
        return Image(f"{caption} Not drawn: {error}", "")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its own fonts
        svg = figure.to_svg()
    return Image(caption, f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}")
