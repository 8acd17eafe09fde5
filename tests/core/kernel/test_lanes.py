import numpy as np
import pytest

from cohortfit._base.maths import (
    exp,
    expm1,
    log,
    log1p,
    maximum,
    minimum,
    sigmoid,
    sqrt,
    tanh,
    where,
)
from cohortfit.kernel.compiler import dispatcher
from cohortfit.kernel.lanes import lanes
from cohortfit.kernel.records import as_table
from cohortfit.kernel.vector import WIDTH

EDGES = [0, 1, -1, 2, 3, -3, 0.5, 709.7, 709.9, -740, -746, 1e-320, 1e308, np.inf, -np.inf, np.nan]


def formulas(a, b):
    return (
        exp(a), expm1(a), log(a), log1p(a), tanh(a), sqrt(a), sigmoid(a),
        a**3, abs(a) ** b, 2.0**b, maximum(a, b), minimum(a, b),
        where((a < b) | (b > 2), a, -b), (a >= b) * b,
    )  # fmt: skip


def on_lanes(x, y, out):
    count = len(x) // WIDTH
    a, b = as_table(lanes, x, 0, count), as_table(lanes, y, 0, count)
    for i in range(count):
        results = formulas(a[i], b[i])
        for k in range(len(results)):
            as_table(lanes, out, k * len(x), count)[i] = results[k]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_lane_functions_match_numpy_over_the_whole_range():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 4096)) * 10 ** rng.uniform(-9, 3, (2, 4096))
    x[:256], y[:256] = np.repeat(EDGES, 16), np.tile(EDGES, 16)
    expected = np.array(formulas(x, y))
    found = np.empty_like(expected)
    dispatcher(on_lanes)(x, y, found)
    np.testing.assert_allclose(found, expected, rtol=3e-13, atol=1e-322)
