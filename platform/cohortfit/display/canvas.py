"""A figure that a notebook or a page can show, without pyplot."""

import io

from matplotlib import rc_context
from matplotlib.figure import Figure


class Canvas(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook shows only pyplot's figures unasked."""
        self.savefig(buffer := io.BytesIO(), format="png")
        return buffer.getvalue()


def to_svg(figure: Figure) -> bytes:
    """With text as text, and the same bytes each time."""
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "cohortfit"}):
        figure.savefig(buffer := io.BytesIO(), format="svg", dpi=150, metadata={"Date": None})
    return buffer.getvalue()
