from .pointwise import add_pointwise as add_pointwise
