"""What would give a plausible, wrong result is refused, at the author's line."""

import random
from random import gauss as jitter

import numpy as np
import pytest
from numpy import random as npr

import cohortfit as cf
from cohortfit.authoring import Link, Model, real
from cohortfit.registry import registry

GENERATOR = np.random.default_rng(0)
TRUTH = {"learning_rate": 0.2, "sensitivity": 3}


def at(function, offset=1):
    return f"{__file__}, line {function.__code__.co_firstlineno + offset}:"


def refusal(**parts):
    parts = {"value": lambda p, state, trial, go: go * p.bias} | parts
    with pytest.raises(cf.Error) as caught:
        model = Model(name="m", task="gonogo", parameters={"bias": real()}, **parts)
        cf.simulate(model, {"bias": 0}, subjects=1)
    return str(caught.value)


def by_numpy():
    return np.random.normal()  # noqa: NPY002


def by_python():
    return random.random()


def by_module_alias():
    return npr.normal()  # noqa: NPY002


def by_function_alias():
    return jitter(0, 1)


def by_local_alias():
    return (library := np) and library.random.normal()


def by_default(draw=np.random.normal):
    return draw()


def by_generator():
    return GENERATOR.normal()


@pytest.mark.parametrize(
    "helper", [each for name, each in globals().copy().items() if name.startswith("by_")]
)
def test_a_step_that_draws_at_random(helper):
    message = refusal(value=lambda p, state, trial, go: go * p.bias + helper())
    assert "draws random numbers of its own" in message and at(helper) in message


def test_a_step_without_a_file_is_refused_too():
    value = eval("lambda p, state, trial, go: go * p.bias + random.random()")
    assert "draws random numbers of its own" in refusal(value=value)


def test_an_environment_that_ignores_its_rng():
    def react(trial, world, rng):
        trial.outcome = by_python() < 0.5

    task = cf.get("task", "gonogo").model_copy(update={"environment": (react,)})
    with pytest.raises(cf.Error, match="uses its `rng`") as caught:
        cf.simulate(
            cf.get("model", "gonogo.rw").model_copy(update={"task": task}),
            TRUTH,
        )
    assert at(by_python) in str(caught.value)


def test_a_pair_from_value():
    def value(p, state, trial, go):
        return go * p.bias, 1.0

    message = refusal(value=value)
    assert "`link_parameters`" in message and at(value) in message


def test_a_link_with_an_extra_argument():
    def score(p, values, choice, trial):
        return 0.5, 0.0

    message = refusal(link=Link(name="greedy", score=score))
    assert "(p, values, choice)" in message and at(score, 0) in message


def without_environment(**changes):
    task = cf.get("task", "gonogo").model_copy(update={"environment": (), **changes})
    return cf.get("model", "gonogo.rw").model_copy(update={"name": "unanswered", "task": task})


def test_outcomes_that_would_ignore_the_choices_are_not_simulated(tmp_path):
    model, cohort = without_environment(), cf.simulate("gonogo.rw", TRUTH, subjects=6)
    fit = cf.fit(cohort, model, engine="map")
    for attempt in (
        lambda: cf.simulate(model, TRUTH),
        lambda: cf.simulate(model, TRUTH, like=cohort),
        lambda: cf.check_generative(fit),
        lambda: cf.recover_parameters(fit),
    ):
        with pytest.raises(cf.Error, match="no `environment` to set 'outcome' after 'go'"):
            attempt()
    page = cf.report(cf.save(fit, tmp_path / "fit.nc"), tmp_path / "report.html").read_text("utf-8")
    assert "cannot be simulated" in page and "misses the data" not in page
    findings = cf.check(model, recovery=False).to_dataframe().set_index("check")
    assert findings.index[findings["status"] != "pass"].tolist() == ["simulation"]
    assert "`environment`" in findings.loc["simulation", "detail"]


def test_a_fit_finds_its_own_task_after_a_namesake_without_an_environment(monkeypatch):
    monkeypatch.setattr(registry(), "fitted", {})
    cohort, namesake = cf.simulate("gonogo.rw", TRUTH, subjects=4), {"name": "gonogo.rw"}
    for model in ("gonogo.rw", without_environment().model_copy(update=namesake), "gonogo.rw"):
        fit = cf.fit(cohort, model, engine="map")
    assert cf.check_generative(fit, replicates=20)["coverage"].item() > 0.5


def test_a_split_by_what_a_simulation_makes_is_not_simulated():
    with pytest.raises(cf.Error, match="split by 'outcome', which a simulation makes anew"):
        cf.simulate("gonogo.rw split:learning_rate=outcome", TRUTH)


def test_outcomes_that_no_choice_changes_are_kept():
    cohort = cf.simulate("gonogo.rw", TRUTH, subjects=2)
    stage = cf.get("task", "gonogo").stages[0].model_copy(update={"fixed_outcomes": True})
    shown = {"design": lambda rng, subjects, trials: {"stimulus": 1, "outcome": 1}}
    for changes in ({"stages": (stage,)}, shown):
        again = cf.simulate(without_environment(**changes), TRUTH, like=cohort, seed=1)
        assert again["outcome"].equals(cohort["outcome"]) and not again["go"].equals(cohort["go"])
