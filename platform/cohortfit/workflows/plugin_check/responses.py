"""Whether a model's probabilities are probabilities, and whether its simulations follow them."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import types

from cohortfit._base.location import defined_at
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.compiler import dispatcher
from cohortfit.kernel.diagnosis import blaming, written_at
from cohortfit.kernel.records import as_record, as_table
from cohortfit.kernel.structs import parameter_type
from cohortfit.workflows.plugin_check.bench import Bench
from cohortfit.workflows.plugin_check.findings import Finding

DRAWS = 8000
MAX_GAP = 0.035  # between 8,000 right draws and their distribution, passed once in 10**8
MAX_Z = 6.0
plain = types.float64


class Distribution(NamedTuple):
    """One trial's density, summed, and the largest gap between it and the link's own draws."""

    total: float
    gap: float


def sums_to_one(bench: Bench) -> Finding:
    for index, stage in enumerate(bench.blueprint.task.stages):
        if stage.observes == "choice":
            chances, tolerance = bench.trace[f"{stage.name}.probability"], 1e-8
            if np.isnan(bench.trace[f"{stage.name}.value"][np.isnan(chances)]).any():
                where = defined_at(bench.blueprint.values[index])
                return Finding("fail", f"A value for {stage.name!r} is NaN.{where}")
            totals = np.where((chances < 0).any(axis=1), np.nan, chances.sum(axis=1))
        else:
            totals, tolerance = np.array([d.total for d in _distributions(bench, index)]), 0.01
        if len(wrong := totals[~(abs(totals - 1) <= tolerance)]):
            fault = "are negative or NaN" if np.isnan(wrong[0]) else f"sum to {wrong[0]:.9g}, not 1"
            where = defined_at(bench.blueprint.links[index].score)
            return Finding("fail", f"The probabilities of {stage.name!r} {fault}.{where}")
    return Finding("pass", "They sum to one.")


def simulation_agrees(bench: Bench) -> Finding:
    stages, played = bench.blueprint.task.stages, bench.played
    by_trial = sum(bench.trace[f"{stage.name}.log_likelihood"] for stage in stages)
    totals = np.bincount(played.trials.subject, by_trial, len(bench.truth))
    whole = played(bench.truth[:, None])[:, 0]
    if not np.isfinite(whole).all():
        where = defined_at(*(f for link in bench.blueprint.links for f in (link.score, link.draw)))
        return Finding("fail", f"The likelihood rules out what the model simulated.{where}")
    if not np.allclose(totals, whole, rtol=1e-8, atol=1e-8):
        return Finding(
            "fail",
            "The trial-wise log-likelihoods do not sum to the whole. A Latent lasts one trial: "
            f"keep what the next trial reads in a State.{written_at(bench.blueprint)}",
        )
    for index, (stage, link) in enumerate(zip(stages, bench.blueprint.links, strict=True)):
        if stage.observes == "choice":
            agrees = _surprise(bench, stage.name) < MAX_Z
        else:
            agrees = all(each.gap < MAX_GAP for each in _distributions(bench, index))
        if not agrees:
            where = defined_at(link.draw, link.score)
            return Finding("fail", f"Simulated {stage.name!r} departs from the likelihood.{where}")
    return Finding("pass", "Simulated responses follow the likelihood.")


def _surprise(bench: Bench, response: str) -> float:
    """The largest z-score among the count of each option and of choices of the likeliest one."""
    chances, trials = bench.trace[f"{response}.probability"], bench.played.trials
    chosen = trials.matrix[:, trials.fields[response].offset]
    hits = np.column_stack(
        [chosen[:, None] == np.arange(chances.shape[1]), chosen == chances.argmax(axis=1)]
    )
    expected = np.column_stack([chances, chances.max(axis=1)])
    variance = abs(expected * (1 - expected)).sum(axis=0) + 1  # the 1 allows for rare options
    return float(np.max(abs((hits - expected).sum(axis=0)) / np.sqrt(variance)))


def _distributions(bench: Bench, index: int) -> Iterator[Distribution]:
    """For a response that holds a number, at a few of the simulated trials."""
    played, stage, rng = bench.played, bench.blueprint.task.stages[index], bench.rng("draws")
    probe, schedule = _link_probe(bench.blueprint, index), played.schedule
    natural = schedule.with_constants(played.natural(bench.truth))
    for trial in rng.integers(len(played.trials.rows), size=4):
        level = schedule.segments[np.searchsorted(schedule.segments[:, 1], trial, "right"), 2]
        p = natural[played.trials.subject[trial], schedule.sources[level]]
        values = bench.trace[f"{stage.name}.value"][trial]
        with blaming(bench.blueprint):
            found = _compare(probe, (p, values[~np.isnan(values)], rng))
        yield found


def _compare(probe: Any, setting: tuple[Any, ...]) -> Distribution:
    choices, numbers = np.zeros(DRAWS, np.int64), np.empty(DRAWS)
    probe(*setting, True, choices, numbers)
    edges, total, gap = _cell_edges(numbers), 0.0, 0.0
    for choice in range(len(setting[1])):
        density = (edges[1:] + edges[:-1]) / 2
        unseen = (density < numbers.min()) | (density > numbers.max())
        probe(*setting, False, np.full(len(density), choice), density)
        density[unseen & np.isnan(density)] = 0  # a link need not define impossible responses
        expected = np.cumsum(density * np.diff(edges))
        drawn = np.searchsorted(np.sort(numbers[choices == choice]), edges[1:], "right") / DRAWS
        total, gap = total + expected[-1], np.maximum(gap, abs(expected - drawn).max())
    return Distribution(total, gap)


def _cell_edges(draws: np.ndarray) -> np.ndarray:
    """Cells that are narrow where draws are dense, and reach far into both tails."""
    low, high = draws.min(), draws.max()
    if (draws == np.round(draws)).all() and high - low < 1e5:  # a count, or a rating scale
        return np.arange(low - 0.5, high + 1)
    tail = (high - low) * np.geomspace(1e-9, 100, 2000)
    return np.unique(np.concatenate([low - tail, draws, np.linspace(low, high, 2000), high + tail]))


def _link_probe(blueprint: Blueprint, index: int) -> Any:
    """A link on its own: it fills in draws, or replaces each response with its density."""
    link: Any = blueprint.links[index]
    kind, score, draw = parameter_type(blueprint, plain), link.score, link.draw
    sample, weigh = {
        "number": (lambda p, v, rng: (0, draw(p, v[0], rng)), lambda p, v, _, x: score(p, v[0], x)),
        "choice_and_time": (draw, score),
    }[link.observes]

    def probe(
        natural: Any, worth: Any, rng: Any, drawing: bool, choices: Any, numbers: Any
    ) -> None:
        p, values = as_record(kind, natural, 0), as_table(plain, worth, 0, len(worth))
        for k in range(len(numbers)):
            if drawing:
                choices[k], numbers[k] = sample(p, values, rng)
            else:
                factor, exponent = weigh(p, values, choices[k], numbers[k])
                numbers[k] = factor * math.exp(exponent)

    return dispatcher(probe)
