import arviz as az
import numpy as np
import pytest
from scipy import signal

from cohortfit.inference.diagnostics import Diagnostics, split_r_hat


def chains(seed, count, length):
    """Independent, slow, antithetic, heavy-tailed, tied, and with a chain apart or wider."""
    noise = np.random.default_rng(seed).standard_normal((7, count, length))
    noise[1], noise[2] = (signal.lfilter([1], [1, -rho], noise[1]) for rho in (0.9, -0.6))
    noise[3], noise[4] = noise[3] / noise[0], noise[4].round(1)
    noise[5, 0] += 1
    noise[6, 0] *= 3
    return np.moveaxis(noise, 0, -1)


@pytest.mark.parametrize(("count", "length"), [(4, 1000), (2, 301), (8, 64)])
def test_agrees_with_arviz(count, length):
    draws = chains(length, count, length)
    found, theirs = Diagnostics.of(draws), az.convert_to_dataset(draws)
    np.testing.assert_allclose(found.r_hat, az.rhat(theirs)["x"], rtol=1e-10)
    np.testing.assert_allclose(split_r_hat(draws), az.rhat(theirs, method="split")["x"], rtol=1e-10)
    np.testing.assert_allclose(found.ess_bulk, az.ess(theirs, method="bulk")["x"], rtol=0.01)
    np.testing.assert_allclose(
        found.ess_tail, az.ess(theirs, method="tail", prob=(0.05, 0.95))["x"], rtol=0.01
    )


def test_a_quantity_that_never_varies_has_no_diagnostics():
    assert np.isnan(Diagnostics.of(np.ones((4, 50, 1)))).all()
