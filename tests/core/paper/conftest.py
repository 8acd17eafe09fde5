import numpy as np
import pandas as pd
import pytest

import cohortfit as cf


@pytest.fixture(scope="session")
def cohort():
    """Simulated: the go bias rises with age, and patients learn more slowly."""
    rng, count = np.random.default_rng(0), 40
    age, patient = rng.uniform(10, 30, count), np.arange(count) % 2
    truth = {
        "learning_rate": 1 / (1 + np.exp(0.7 + patient + rng.normal(0, 0.3, count))),
        "sensitivity": np.exp(rng.normal(1.3, 0.2, count)),
        "go_bias": 0.08 * (age - 20) + rng.normal(0, 0.2, count),
        "lapse": 0.03,
    }
    frame = cf.to_frame(cf.simulate("gonogo.bias", truth, trials=160, seed=1))
    frame = frame.assign(onset=4.0 * ((frame["trial"] - 1) % 80), run=1 + (frame["trial"] > 80))
    groups = np.where(patient, "patient", "control")
    people = pd.DataFrame({"subject": frame["subject"].unique(), "age": age, "group": groups})
    return cf.read(frame, "gonogo", subjects=people)


@pytest.fixture(scope="session")
def fit(cohort):
    predictors = {"go_bias": "~ age", "learning_rate": "~ group"}
    return cf.fit(cohort, "gonogo.bias fix:lapse=0.03 name:bias", predictors=predictors, threads=1)
