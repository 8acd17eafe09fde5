"""A search may end early on a maximum that is known, but must not hide a higher one."""

import numpy as np

from cohortfit.inference import Gaussians
from cohortfit.inference.optimisation import newton_ascent


def spike_on_a_plain(points, rows):
    return 8 * np.exp(-(((points[..., 0] - 1) / 0.1) ** 2) / 2)


def test_searches_end_on_a_known_maximum_unless_they_are_on_a_higher_one():
    starts, evaluated = np.array([[-0.8], [0.3], [0.9]]), []
    prior, scale = Gaussians(np.zeros((3, 1)), np.eye(1)), np.ones(1)
    wide = newton_ascent(spike_on_a_plain, np.zeros((3, 1)), prior, scale, tolerance=0.05)

    def watched(points, rows):
        evaluated.append(list(rows))
        return spike_on_a_plain(points, rows)

    found = newton_ascent(watched, starts, prior, scale, tolerance=0.05, known=wide)
    np.testing.assert_allclose(found.point[:, 0], [0, 0, 1], atol=0.02)
    assert evaluated[1:] and all(rows == [2] for rows in evaluated[1:])
