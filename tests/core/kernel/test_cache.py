"""The compile cache never gives an old answer, and never stands in the way of a new one."""

import enum
import json
import logging
import math
import os
import re
import subprocess
import sys

import cloudpickle
import numba
import numpy as np
import pandas as pd
import pytest

import cohortfit as cf
from cohortfit import registry
from cohortfit._base.closure import fingerprint, source
from cohortfit.kernel import compiler
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.likelihood import Likelihood

PLUGIN = """
import cache_helpers
from cohortfit.authoring import Model, real

SCALE = 1.0

def value(p, state, trial, go):
    return go * (SCALE * p.bias + cache_helpers.bonus())

MODEL = Model(name="cached", task="gonogo", parameters={"bias": real()}, value=value)
"""
ONE_GO = {"subject": "a", "trial": [1], "stimulus": 1, "go": 1, "outcome": 0}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORTFIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(compiler, "_dispatchers", {})
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # Python's own cache counts in seconds
    (tmp_path / "plugin.py").write_text(PLUGIN)
    (tmp_path / "cache_helpers.py").write_text("def bonus():\n    return 0.5\n")
    yield tmp_path
    registry._installed.cache_clear()


def log_odds(model):
    """The value of going, recovered from the likelihood of one go."""
    cohort = cf.read(pd.DataFrame(ONE_GO), task="gonogo")
    return -math.log(math.expm1(-cf.log_likelihood(cohort, model, {"bias": 1}, threads=1).item()))


def afresh(function):
    """As in a new process: only the disk remembers."""
    compiler._dispatchers.clear()
    return compiler.dispatcher(function)(1.0)


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def test_each_edit_changes_the_next_result_and_the_definition(folder):
    definitions = set()
    for file, old, new, expected in [
        ("plugin.py", "", "", 1.5),
        ("plugin.py", "p.bias +", "p.bias -", 0.5),
        ("cache_helpers.py", "0.5", "0.7", 0.3),
        ("plugin.py", "SCALE = 1.0", "SCALE = 3.0", 2.3),
    ]:
        (folder / file).write_text((folder / file).read_text().replace(old, new))
        compiler._dispatchers.clear()
        cf.register(folder / "plugin.py")
        assert log_odds("cached") == pytest.approx(expected)
        definitions.add(Blueprint.of("cached").spec().definition)
    assert len(definitions) == 4


def test_a_second_process_compiles_nothing(folder, caplog):
    cf.register(folder / "plugin.py")
    with caplog.at_level(logging.INFO, "cohortfit"):
        log_odds("cached")
    assert "Compiled" in caplog.text
    script = f"""
import logging, sys, pandas as pd, cohortfit as cf
logging.basicConfig(level=logging.INFO)
cf.register(sys.argv[1])
print(cf.log_likelihood(cf.read(pd.DataFrame({ONE_GO}), "gonogo"), "cached", dict(bias=1)).item())
"""
    second = python(script, folder / "plugin.py")
    assert "Compiled" not in second.stderr
    assert float(second.stdout) == pytest.approx(-math.log1p(math.exp(-1.5)))


def test_closures_are_told_apart_and_are_cached(folder, caplog):
    def adding(amount):
        return lambda x: x + amount

    assert [afresh(adding(1.0)), afresh(adding(2.0))] == [2.0, 3.0]
    with caplog.at_level(logging.INFO, "cohortfit"):
        caplog.clear()
        assert afresh(adding(1.0)) == 2.0
    assert "Compiled" not in caplog.text


@pytest.mark.parametrize(
    ("setup", "use"),
    [
        ("def helper(x): return x + N", "helper(x)"),
        ("helper = numba.njit(lambda x: x + N)", "helper(x)"),
        ("helper = numba.vectorize(lambda x: x + N)", "helper(x)"),
        ("def helper(x, amount=N): return x + amount", "helper(x)"),
        ("TABLE = np.array([0.0, N])", "x + TABLE[1]"),
        ("PAIR = (0.0, N)", "x + PAIR[1]"),
        ("Amount = enum.Enum('Amount', dict(ONE=N))", "x + Amount.ONE.value"),
    ],
)
@pytest.mark.parametrize("module", ["__main__", "statistics"])
def test_redefinition_in_a_notebook(folder, setup, use, module):
    """Only the helper's cell is run again. A lab's module may share a standard module's name."""
    notebook = {"__name__": module, "__file__": "lab.py", "numba": numba, "np": np, "enum": enum}
    exec(f"def step(x): return {use}", notebook)
    for amount in (1.0, 2.0):
        exec(re.sub(r"\bN\b", str(amount), setup), notebook)
        assert compiler.dispatcher(notebook["step"])(1.0) == 1 + amount


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:-9] + bytes(9)]
)
def test_a_damaged_entry_is_replaced(folder, damage):
    def double(x):
        return 2 * x

    afresh(double)
    (entry,) = (folder / "cache").iterdir()
    entry.write_bytes(damaged := damage(entry.read_bytes()))
    assert afresh(double) == 2.0
    assert entry.read_bytes() != damaged


def test_an_unwritable_cache_only_costs_a_compile(folder):
    (folder / "cache").write_text("a file in the folder's place, which stops even root")
    assert afresh(lambda x: 3 * x) == 3.0


def test_the_definition_ignores_layout_and_describes_the_code_that_runs(tmp_path):
    def digest(text, then=None):
        (file := tmp_path / f"{len(list(tmp_path.iterdir()))}.py").write_text(text)
        exec(compile(text, file, "exec"), scope := {"__name__": "lab"})
        file.write_text(then or text)
        return fingerprint(scope["f"], source)

    plain, other = "def f(x):\n    return x + 1\n", "def f(x):\n    return x - 1\n"
    assert digest(plain) == digest('\ndef f(x: int):\n    "Doc."\n    return (x+1)  # one\n')
    assert digest(plain) == digest("f = lambda x: x + 1")
    assert digest(plain, then=other) != digest(other)


def test_a_scripts_model_task_and_link_reach_another_process(folder):
    (folder / "script.py").write_text("""
from cohortfit.authoring import *
import cohortfit as cf

def value(p, state, trial, go):
    return go * p.bias

TASK = cf.get("task", "gonogo").model_copy(update={"name": "mine"})
LINK = Link(name="own", score=lambda p, v, k: (sigmoid(v[k] - v[1 - k]), 0.0))
MODEL = Model(name="sent", task="mine", link="own", parameters={"bias": real()}, value=value)
""")
    cf.register(folder / "script.py")
    cohort = cf.read(pd.DataFrame(ONE_GO), task="mine")
    (folder / "sent").write_bytes(cloudpickle.dumps((cohort, cf.get("model", "sent"))))
    here = [
        cf.log_likelihood(cohort, "sent", {"bias": 1}).item(),
        Blueprint.of("sent").spec().definition,
    ]
    (folder / "script.py").unlink()
    script = """
import json, pickle, sys, cohortfit as cf
from cohortfit.kernel.blueprint import Blueprint
cohort, model = pickle.load(open(sys.argv[1], "rb"))
score = cf.log_likelihood(cohort, model, {"bias": 1}).item()
print(json.dumps([score, Blueprint.of(model).spec().definition]))
"""
    assert json.loads(python(script, folder / "sent").stdout) == here


def test_a_branching_step_gives_the_same_numbers_as_float64():
    def value(p, state, trial, go):
        q = state.q[trial.stimulus, go]
        if p.pavlovian > 0:
            return q + go * (p.go_bias + p.pavlovian * state.v[trial.stimulus])
        return q + go * (p.go_bias - abs(p.pavlovian) * state.v[trial.stimulus])

    cohort = cf.simulate("gonogo.rw", {"learning_rate": 0.2, "sensitivity": 2}, subjects=3)
    lanes = Likelihood(cohort, "gonogo.full", 1)
    floats = Likelihood(cohort, lanes.blueprint.model.model_copy(update={"value": value}), 1)
    points = np.random.default_rng(0).normal(size=(3, 40, 6))
    np.testing.assert_allclose(floats(points), lanes(points), rtol=1e-12)
    assert lanes.why_not_lanes is None
    assert "if p.pavlovian > 0" in floats.why_not_lanes


@pytest.mark.parametrize("method", ["_rebuild", "_reduce"])
@pytest.mark.parametrize("fate", ["missing", "changed"])
def test_without_numbas_private_methods_it_compiles_uncached(folder, monkeypatch, method, fate):
    from numba.core.compiler import CompileResult

    def triple(x):
        return 3 * x

    if method == "_rebuild":
        afresh(triple)
    if fate == "missing":
        monkeypatch.delattr(CompileResult, method)
    else:
        monkeypatch.setattr(CompileResult, method, lambda: None)
    assert [afresh(triple), afresh(triple)] == [3.0, 3.0]


def test_an_entry_goes_once_it_has_long_been_unused(folder):
    def double(x):
        return 2 * x

    compiler.dispatcher(double)(1.0)
    (used,) = (folder / "cache").glob("*.kernel")
    unused, other = used.with_stem("unused"), used.with_name("notes.txt")
    for each in (used, unused, other):
        each.touch()
        os.utime(each, (0, 0))
    compiler._dispatchers.clear()
    compiler._prune.cache_clear()
    compiler.dispatcher(double)(1.0)
    compiler.dispatcher(lambda x: 3 * x)(1.0)
    assert [each.exists() for each in (used, unused, other)] == [True, False, True]


def test_a_shared_helper_keeps_the_array_that_it_was_known_by(tmp_path, monkeypatch):
    monkeypatch.setenv("COHORTFIT_CACHE", str(tmp_path))

    def scaled_by(weights):
        def helper(x):
            return x * weights[0][0]

        return lambda x: helper(x)

    changed = np.array([1.5])
    assert compiler.dispatcher(scaled_by((changed,)), (numba.float64,))(2.0) == 3
    changed[0] = 100
    assert compiler.dispatcher(scaled_by((np.array([1.5]),)), (numba.int64,))(2) == 3
