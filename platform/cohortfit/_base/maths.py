"""Functions for model steps. Each works on plain numbers and, once compiled, on SIMD lanes."""

from typing import Any

import numpy as np

exp, expm1, log, log1p, sqrt, tanh = np.exp, np.expm1, np.log, np.log1p, np.sqrt, np.tanh
maximum, minimum = np.maximum, np.minimum


def where(condition: Any, if_true: Any, if_false: Any) -> Any:
    """Choose by a condition that may depend on parameters. Both sides are computed."""
    return np.where(condition, if_true, if_false)[()]


def anywhere(condition: Any) -> bool:
    """Whether the condition holds in any lane: lets a step skip work that no lane needs."""
    return bool(np.any(condition))


def sigmoid(x: Any) -> Any:
    """The logistic function."""
    return 1.0 / (1.0 + exp(-x))
