"""A figure that a notebook or a page can show, without pyplot."""

import io

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text


class Canvas(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows only pyplot's figures unasked."""
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def rendered(figure: Figure, form: str = "svg") -> bytes:
    """As "svg" or "pdf", with text as text, and the same bytes each time."""
    undated = {"Date" if form == "svg" else "CreationDate": None}
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cohortfit", "pdf.fonttype": 42}):
        figure.savefig(buffer := io.BytesIO(), format=form, dpi=150, metadata=undated)
    return buffer.getvalue()


def narrowed(figure: Figure, width: float) -> None:
    """Give a figure this width in inches. Its layout stays, with lettering of at least 6 pt."""
    factor = width / figure.get_figwidth()
    figure.set_size_inches(width, factor * figure.get_figheight())
    for text in figure.findobj(Text):
        text.set_fontsize(max(6.0, min(factor, 1) * float(text.get_fontsize())))
    for axes in figure.axes:  # ticks are made anew as the layout changes
        axes.tick_params(labelsize=max(6.0, 8 * min(factor, 1)))
