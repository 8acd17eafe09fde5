"""A search may end early on a maximum that is known, unless it has already risen above it."""

import numpy as np
import pytest

from cohortfit.inference import Gaussians
from cohortfit.inference.optimisation import newton_ascent


def spike_on_a_plain(points, rows):
    return 8 * np.exp(-(((points[..., 0] - 1) / 0.1) ** 2) / 2)


@pytest.mark.parametrize("on_the_spike", [0.77, 0.9])
def test_searches_end_on_a_known_maximum_unless_they_are_higher(on_the_spike):
    starts, evaluated = np.array([[-0.8], [0.3], [on_the_spike]]), []
    prior, scale = Gaussians(np.zeros((3, 1)), np.eye(1)), np.ones(1)
    wide = newton_ascent(spike_on_a_plain, np.zeros((3, 1)), prior, scale, tolerance=0.05)

    def watched(points, rows):
        evaluated.append(list(rows))
        return spike_on_a_plain(points, rows)

    found = newton_ascent(watched, starts, prior, scale, tolerance=0.05, known=wide)
    np.testing.assert_allclose(found.point[:, 0], [0, 0, 1], atol=0.05)
    assert evaluated[1:] and all(rows == [2] for rows in evaluated[1:])
