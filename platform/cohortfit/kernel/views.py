"""Names for annotating a step. The compiler builds the real types from each model's spec."""

from typing import Any, TypeAlias

Real: TypeAlias = Any  # one float, or one in each SIMD lane
Numbers: TypeAlias = Any  # a table of them, with checked indices and `len`
Parameters: TypeAlias = Any  # the model's parameters, as attributes
States: TypeAlias = Any  # the model's state, as attributes
Trial: TypeAlias = Any  # the columns that the subject has seen so far, as attributes
