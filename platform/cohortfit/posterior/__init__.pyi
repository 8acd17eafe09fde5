from .diagnostics import Diagnostics as Diagnostics
from .pointwise import add_pointwise as add_pointwise
