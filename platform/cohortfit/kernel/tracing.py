"""Replays a subject, and reports what the model computed and expected on each trial."""

import math
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from cohortfit.kernel.attendance import SCORE, SKIP
from cohortfit.kernel.binding import Bound, for_each_subject
from cohortfit.kernel.compiler import dispatcher
from cohortfit.kernel.filtering import add_to_weight, filtered
from cohortfit.kernel.records import as_table
from cohortfit.kernel.stages import StageSteps
from cohortfit.kernel.steps import Step, Steps, idle, plain
from cohortfit.kernel.structs import WEIGHT

# A stage's part of a traced row: these, then values, probabilities and parameters that vary.
LOG_LIKELIHOOD, BELOW, TIED, VALUES = range(4)


class Tracer:
    """A traced row has a part for each stage, the state before the trial, and the state after."""

    def __init__(self, bound: Bound) -> None:
        self.bound, self.steps = bound, bound.steps(plain)
        self.stages, self.size = StageSteps.each(self.steps), len(self.steps.state[1])
        widths = [VALUES + 2 * each.options + len(each.varying) for each in self.stages]
        *self.starts, self.before = np.cumsum([0, *widths]).tolist()
        self._loop = cache(self._compile)

    def __call__(
        self, values: np.ndarray, draws: int, rng: np.random.Generator
    ) -> dict[str, np.ndarray]:
        """See `Likelihood.trace`."""
        trials, copies = self.bound.trials, self.steps.copies
        output = np.full((len(trials.rows), self.before + 2 * self.size), np.nan)
        each = -(-draws // copies)
        if self.bound.blueprint.noisy:
            for i in np.unique(trials.subject):
                own = trials.subject == i
                particles = np.full((own.sum() * copies, output.shape[1]), np.nan)
                self._fill(particles, values, each, rng, slice(i, i + 1))
                by_trial = particles.reshape(own.sum(), copies, -1)
                output[own] = self._averaged(by_trial, trials.status[own] == SCORE)
        else:
            self._fill(output, values, each, rng, slice(None))
        found = dict(self._named(output, draws, rng))
        return {name: self.bound.on_every_row(cells) for name, cells in found.items()}

    def _fill(self, output: Any, values: Any, draws: int, rng: Any, subjects: slice) -> None:
        forecasts = bool(draws) and any(each.stage.observes != "choice" for each in self.stages)
        matrix = self.bound.trials.matrix.copy() if forecasts else self.bound.trials.matrix
        carry = output, 0, draws, rng
        self.bound.run(self._loop(forecasts), self.steps, values, carry, matrix, subjects)

    def _averaged(self, particles: np.ndarray, scored: np.ndarray) -> np.ndarray:
        """Over (trial, particle, column), each part weighted by all the responses before it."""
        result = np.empty((len(particles), particles.shape[2]))
        log_weights = particles[..., self.before + self.steps.state[0].fields[WEIGHT].offset]

        def average(start: int, stop: int) -> np.ndarray:
            total = np.logaddexp.reduce(log_weights, axis=1)
            weights = np.exp(log_weights - total[:, None])
            result[:, start:stop] = np.einsum("tn,tnc->tc", weights, particles[..., start:stop])
            return total

        with np.errstate(invalid="ignore"):
            average(self.before, self.before + self.size)
            for k, start in enumerate(self.starts):
                total = average(start, [*self.starts, self.before][k + 1])
                log_weights = log_weights + np.where(scored[:, [k]], particles[..., start], 0)
                result[:, start] = np.logaddexp.reduce(log_weights, axis=1) - total
            average(self.before + self.size, result.shape[1])
        return result

    def _named(self, output: np.ndarray, draws: int, rng: Any) -> Iterator[tuple[str, np.ndarray]]:
        trials, model = self.bound.trials, self.bound.blueprint.model
        for steps, start in zip(self.stages, self.starts, strict=True):
            stage, options, status = steps.stage, steps.options, trials.status[:, steps.index]
            own = np.where((status == SKIP)[:, None], np.nan, output[:, start:])
            scores = np.where((status == SCORE)[:, None], own[:, :VALUES], np.nan)
            yield f"{stage.name}.log_likelihood", scores[:, LOG_LIKELIHOOD]
            yield f"{stage.name}.value", own[:, VALUES : VALUES + options]
            if stage.decision == "choice" or (draws and stage.time):
                yield f"{stage.name}.probability", own[:, VALUES + options : VALUES + 2 * options]
            if draws and stage.observes != "choice":
                # Ties are broken at random, so that a right model's quantiles are uniform.
                quantile = scores[:, BELOW] + scores[:, TIED] * rng.random(len(own))
                if not stage.repeats:
                    quantile = (quantile * draws + 0.5) / (draws + 1)
                yield f"{stage.time or stage.name}.quantile", quantile
            for k, name in enumerate(steps.varying.values()):
                yield f"{stage.name}.{name}", own[:, VALUES + 2 * options + k]
        for name, state in model.state.items():
            field = self.steps.state[0].fields[name]
            at = self.before + self.size * (state.kind in ("latent", "noise"))
            yield name, output[:, at + field.offset : at + field.stop].reshape(-1, *field.shape)
        for name in model.observer.reports if model.observer else ():
            yield name, trials.cells(name).reshape(-1, *trials.fields[name].shape)

    def _compile(self, forecasts: bool) -> Any:
        """Carries (output, its next row, the number of draws, rng)."""
        steps, before, size, starts = self.steps, self.before, self.size, tuple(self.starts)
        latents, noisy = steps.cells_of("latent"), steps.blueprint.noisy
        weigh = add_to_weight(steps) if noisy else idle

        def enter(state: Any, row: Any, carry: Any) -> Any:
            output, t, memory = carry[0], carry[1], as_table(plain, state, 0, size)
            for k in range(size):
                output[t, before + k] = memory[k]
            for first, stop in latents:
                for k in range(first, stop):
                    memory[k] = math.nan
            for start in starts:
                for k in range(VALUES):
                    output[t, start + k] = 0.0
            return carry

        def leave(state: Any, row: Any, carry: Any) -> Any:
            output, t, draws, rng = carry
            memory = as_table(plain, state, 0, size)
            for k in range(size):
                output[t, before + size + k] = memory[k]
            for k in range(len(starts)):
                if row[1 + k] == SCORE:
                    weigh(state, output[t, starts[k]])
            return output, t + 1, draws, rng

        trial = steps.trial(
            [_visit(*each, forecasts) for each in zip(self.stages, starts, strict=True)],
            enter,
            leave,
        )
        return dispatcher(
            for_each_subject(_filtering(steps, trial) if noisy else steps.walk(trial))
        )


def _filtering(steps: Steps, trial: Step) -> Step:
    run = filtered(steps, trial)
    return lambda *arguments: run(*arguments, 0)[0]


def _visit(steps: StageSteps, at: int, forecasts: bool) -> Step:
    score, on_offer, options, link = (
        steps.score(),
        steps.on_offer(),
        steps.options,
        steps.link.score,
    )
    slots, count = (-1, *steps.varying), len(steps.link_parameters.fields)
    worth = (lambda value, k: value) if steps.stage.observes == "number" else lambda v, k: v[k]
    forecast = _forecast(steps, at) if forecasts else idle

    def chance(p: Any, values: Any, position: int) -> float:
        factor, exponent = link(p, values, position)
        return factor * math.exp(exponent)

    probability = chance if steps.stage.decision == "choice" else lambda p, values, position: 0.0

    def record(p: Any, values: Any, row: Any, carry: Any) -> Any:
        output, t, position = carry[0], carry[1], 0
        factor, exponent = score(p, values, row)
        for option in range(options):
            output[t, at + VALUES + options + option] = 0.0
            if on_offer(row, option):
                output[t, at + VALUES + option] = worth(values, position)
                output[t, at + VALUES + options + option] = probability(p, values, position)
                position += 1
        for k in range(1, len(slots)):
            output[t, at + VALUES + 2 * options + k - 1] = as_table(plain, p, 0, count)[slots[k]]
        forecast(p, values, row, carry)
        output[t, at + LOG_LIKELIHOOD] += np.log(factor) + exponent
        return carry

    return steps.recorded(record)


def _forecast(steps: StageSteps, at: int) -> Step:
    """Fills in the chance of a number below the subject's, and of one equal to it."""
    stage, first, respond = steps.stage, steps.at, idle if steps.stage.repeats else steps.respond()
    last, timed, chances = first + bool(stage.time), bool(stage.time), at + VALUES + steps.options
    no_go = steps.no_go

    def exactly(p: Any, values: Any, row: Any, carry: Any) -> None:
        output, t = carry[0], carry[1]
        reached = math.exp(output[t, at + LOG_LIKELIHOOD])
        output[t, at + BELOW] += reached * output[t, chances] * row[first]
        output[t, at + TIED] = reached * output[t, chances + int(row[first])]

    def by_drawing(p: Any, values: Any, row: Any, carry: Any) -> None:
        """No response counts as the slowest of all."""
        output, t, draws, rng = carry
        choice, number = row[first], row[last]
        seen = math.inf if math.isnan(number) else number
        for _ in range(draws):
            respond(p, values, row, rng)
            drawn = math.inf if math.isnan(row[last]) else row[last]
            output[t, at + BELOW] += (drawn < seen) / draws
            output[t, at + TIED] += (drawn == seen) / draws
            if timed and row[first] >= 0:
                output[t, chances + int(row[first])] += 1 / draws
        row[first], row[last] = choice, number
        if timed and math.isnan(number) and choice >= 0 and choice != no_go:  # the time was lost
            output[t, at + BELOW] = math.nan

    return {"choice": idle, "count": exactly}.get(stage.observes, by_drawing)
