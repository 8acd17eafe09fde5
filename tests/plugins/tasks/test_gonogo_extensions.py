from collections import defaultdict

import pytest
from scipy.special import expit

import cohortfit as cf


def rewrite(
    rows, learning_rate, reward_sensitivity, punishment_sensitivity, go_bias, lapse,
    pavlovian=None, initial_go_bias=0, approach_bias=None, avoidance_bias=None,
):  # fmt: skip
    q, v = defaultdict(lambda: [0, initial_go_bias]), defaultdict(float)
    for row in rows:
        cue = row.stimulus
        pull = (approach_bias or pavlovian) * max(v[cue], 0)
        pull += (avoidance_bias or pavlovian) * min(v[cue], 0)
        go = (1 - lapse) * expit(q[cue][1] - q[cue][0] + go_bias + pull) + lapse / 2
        yield go if row.go else 1 - go
        felt = {1: reward_sensitivity, 0: 0, -1: -punishment_sensitivity}[row.outcome]
        q[cue][row.go] += learning_rate * (felt - q[cue][row.go])
        v[cue] += learning_rate * (felt - v[cue])


@pytest.mark.parametrize("name", ["initial_bias", "approach_avoid"])
def test_model_matches_its_rewrite(agrees, name):
    cohort = cf.simulate("gonogo.rw", {"learning_rate": 0.2, "sensitivity": 3}, subjects=3)
    agrees(cohort, f"gonogo.{name}", rewrite)
