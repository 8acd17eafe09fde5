import numpy as np
import pandas as pd
import pytest

import cohortfit as cf
from cohortfit.kernel.likelihood import Likelihood


@pytest.fixture(scope="session")
def one_subject():
    """`one_subject(task, column=values, ...)`: a cohort of those trials."""

    def read(task, **columns):
        frame = pd.DataFrame(columns)
        return cf.read(frame.assign(subject="a", trial=np.arange(len(frame)) + 1), task)

    return read


@pytest.fixture(scope="session")
def scored():
    """`scored(cohort, model, values)`: log-likelihoods from lanes, which the trace must sum to."""

    def score(cohort, model, values):
        likelihood = Likelihood(cohort, model, 1)
        assert likelihood.why_not_lanes is None
        found = cf.log_likelihood(cohort, model, values).values
        point = [values[name] for name in likelihood.parameters]
        traced = likelihood.trace(np.tile(np.array(point, float), (len(found), 1)))
        by_trial = sum(np.nansum(traced[f"{name}.log_likelihood"]) for name in likelihood.scored)
        assert by_trial == pytest.approx(found.sum(), rel=1e-9)
        return found

    return score
