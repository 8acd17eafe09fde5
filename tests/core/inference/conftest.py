import numpy as np
import pytest
from scipy import special

import cohortfit as cf


@pytest.fixture(scope="module")
def planted():
    """Simulated patients whose log sensitivity is lower by 1."""
    rng, patient = np.random.default_rng(1), np.arange(24) % 2
    values = {
        "learning_rate": special.expit(rng.normal(-1, 0.8, 24)),
        "sensitivity": np.exp(rng.normal(1.8 - patient, 0.4)),
    }
    return cf.simulate("gonogo.rw", values, trials=200).assign(
        group=("subject", np.array(["control", "patient"], object)[patient]),
        age=("subject", rng.uniform(20, 60, 24)),
    )
