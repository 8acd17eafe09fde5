import numpy as np
import pytest

import cohortfit as cf


@pytest.fixture(scope="session")
def biased():
    """Simulated subjects with a strong Pavlovian bias, who missed a few trials."""
    rng = np.random.default_rng(0)
    truth = {"learning_rate": rng.uniform(0.1, 0.4, 12), "sensitivity": 4, "lapse": 0.1}
    cohort = cf.simulate("gonogo.pavlovian", truth | {"go_bias": 0.8, "pavlovian": 0.8}, trials=120)
    frame = cf.to_frame(cohort).drop(columns="condition")
    missed = rng.random(len(frame)) < 0.03
    return frame.assign(
        go=frame["go"].mask(missed),
        outcome=frame["outcome"].mask(missed),
        onset=rng.random(len(frame)),
        group=np.where(frame["subject"] < "s007", "a", "b"),
    )


@pytest.fixture(scope="session")
def wrong_and_right(biased):
    cohort = cf.read(biased, "gonogo")
    models = "gonogo.rw", "gonogo.pavlovian"
    return [cf.fit(cohort, each, engine="em-laplace", threads=1) for each in models]
