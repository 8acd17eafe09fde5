"""A straight line with known noise, for which every integral over a subject has a closed form."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import cohortfit as cf
from cohortfit.authoring import Model, Number, Stage, Task, real

TRIALS = 16


def value(p, state, trial):
    return p.level + p.slope * trial.x


TASK = Task(name="line", inputs={"x": Number()}, stages=(Stage(response={"y": Number()}),))
LINE = Model(
    name="line",
    task=TASK,
    parameters={"level": real(), "slope": real()},
    value=value,
    link="gaussian",
).variant("line", fix={"noise_sd": 1})


def frame(truth, rng, **columns):
    """Simulated trials whose least-squares estimates are independent, of variance 1 / TRIALS."""
    x = np.resize([-1.0, 1.0], TRIALS)
    y = truth[:, :1] + truth[:, 1:] * x + rng.standard_normal((len(truth), TRIALS))
    subjects = np.repeat([f"s{k}" for k in range(len(truth))], TRIALS)
    own = {name: np.repeat(values, TRIALS) for name, values in columns.items()}
    trials = {"subject": subjects, "x": np.resize(x, y.size), "y": y.ravel()}
    estimates = np.column_stack([y.mean(axis=1), (y * x).mean(axis=1)])
    return pd.DataFrame(trials | {"trial": np.arange(y.size) % TRIALS} | own), estimates


@pytest.fixture(scope="session")
def line():
    def cohort(truth, rng, **columns):
        trials, estimates = frame(truth, rng, **columns)
        return cf.read(trials, TASK), estimates

    return SimpleNamespace(model=LINE, task=TASK, frame=frame, cohort=cohort, noise=1 / TRIALS)


@pytest.fixture(scope="session")
def patients(line):
    """Simulated: 20 controls, and 20 patients whose level is higher."""
    rng, codes = np.random.default_rng(1), np.arange(40) % 2
    truth = 0.5 * rng.standard_normal((40, 2)) + np.outer(codes, [0.8, 0])
    labels = np.array(["control", "patient"])[codes]
    cohort, estimates = line.cohort(truth, rng, group=labels, age=rng.normal(30, 5, 40))
    fit = cf.fit(cohort, line.model, keep="group", threads=1)
    return SimpleNamespace(cohort=cohort, estimates=estimates, codes=codes, fit=fit)
