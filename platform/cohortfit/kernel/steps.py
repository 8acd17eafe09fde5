"""The trial loop that the likelihood, the simulator and the tracer share.

Each builder returns a plain function, which `compiler.dispatcher` compiles with its caller.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numba import types

from cohortfit.kernel.attendance import NOTHING, SKIP
from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.packing import Trials
from cohortfit.kernel.records import Record, as_record, as_table, scratch
from cohortfit.kernel.structs import TERM, WEIGHT, parameter_type, state_type, trial_type
from cohortfit.specs.parameter import to_natural, to_unconstrained
from cohortfit.specs.state import State

Step = Callable[..., Any]
plain = types.float64


def idle(*arguments: Any) -> None:
    """Stands in for a step that a model does not have."""


def in_turn(steps: Sequence[Step]) -> Step:
    """One function that calls each of these with its arguments, for their effects."""

    def both(first: Step, second: Step) -> Step:
        def call(*arguments: Any) -> None:
            first(*arguments)
            second(*arguments)

        return call

    return reduce(both, steps) if steps else idle


@dataclass(frozen=True)
class Steps:
    """A model's functions, bound to one cohort's dimensions and one number type.

    Memory holds `copies` of the state, and then the state as `start` leaves it at each level.
    """

    blueprint: Blueprint
    trials: Trials
    number: types.Type
    copies: int = 1

    @cached_property
    def state(self) -> tuple[Record, np.ndarray]:
        states = self.blueprint.model.state | ({WEIGHT: State()} if self.blueprint.noisy else {})
        return state_type(self.blueprint, states, self.trials.sizes, self.number)

    def cells_of(self, kind: str) -> tuple[tuple[int, int], ...]:
        """Where each state of a kind starts and stops. An empty span gives the tuple a type."""
        states, fields = self.blueprint.model.state, self.state[0].fields
        own = [fields[name] for name, state in states.items() if state.kind == kind]
        return (0, 0), *((field.offset, field.stop) for field in own)

    def room(self, sources: np.ndarray) -> int:
        """How many floats of memory `walk` needs."""
        return len(self.state[1]) * (self.copies + max(len(sources), 2))

    def known_before(self, stage: int) -> Record:
        return trial_type(self.blueprint, self.trials.fields, stage, self.trials.gaps)

    def hooks(self, steps: Sequence[Step | None]) -> tuple[Step, Step]:
        """What a model or its observer does before and after a trial's responses.

        Both are functions of `(p, state, row)`.
        """
        prepare, learn, missed = (each or (lambda p, state, trial: None) for each in steps)
        inputs, whole = self.known_before(0), self.known_before(len(self.blueprint.links))

        def after(p: Any, state: Any, row: Any) -> None:
            if row[0] > NOTHING:
                learn(p, state, as_record(whole, row, 0))
            elif row[0] < NOTHING:
                missed(p, state, as_record(whole, row, 0))

        return lambda p, state, row: prepare(p, state, as_record(inputs, row, 0)), after

    def trial(
        self, visits: Sequence[Step], enter: Step | None = None, leave: Step | None = None
    ) -> Step:
        """`trial(p, memory, row, carry)`: one trial, for the state at the front of that memory.

        Each stage's `visit(p, state, row, carry)` returns the next carry. So do
        `enter(state, row, carry)` before the trial, and `leave`, after it.
        """
        model, states = self.blueprint.model, self.state[0]
        before, after = self.hooks((model.prepare, model.learn, model.missed))
        opened, closed = (each or (lambda state, row, carry: carry) for each in (enter, leave))
        visit = reduce(_then, [self._unless_skipped(each, k) for k, each in enumerate(visits)])

        def trial(p: Any, memory: Any, row: Any, carry: Any) -> Any:
            state = as_record(states, memory, 0)
            carry = opened(state, row, carry)
            before(p, state, row)
            carry = visit(p, state, row, carry)
            after(p, state, row)
            return closed(state, row, carry)

        return trial

    def _unless_skipped(self, visit: Step, index: int) -> Step:
        """Where no trial skips the stage, and no missed deadline can, the loop need not ask."""
        deadlines = any(stage.deadline for stage in self.blueprint.task.stages[:index])
        if not (deadlines or (self.trials.status[:, index] == SKIP).any()):
            return visit
        return lambda p, state, row, carry: (
            carry if row[1 + index] == SKIP else visit(p, state, row, carry)
        )

    def walk(self, trial: Step, restart: Step = idle) -> Step:
        """`walk(natural, memory, initial, segments, sources, trials, carry)`: one subject's trials.

        It calls `restart(carry)` when learning starts afresh. Parameters that follow no column are
        constant within a segment, so whatever depends on them alone is computed once.
        """
        blueprint, number, copies = self.blueprint, self.number, self.copies
        parameters, count = parameter_type(blueprint.declared, number), len(blueprint.declared)
        columns, (anchor, regress) = self.trials.matrix.shape[1], self._regression()
        begin, follow = self._origins()
        moving = blueprint.start_reads(slope.parameter for slope in blueprint.slopes)
        levelled = blueprint.start_reads(blueprint.split) and not moving
        if not (moving or levelled):
            follow = lambda memory, size, old, new: new  # noqa: E731

        def walk(
            natural: Any, memory: Any, initial: Any, segments: Any,
            sources: Any, trials: Any, carry: Any
        ) -> Any:  # fmt: skip
            current, centres = scratch(number, count), scratch(number, count)
            p, size = as_record(parameters, current, 0), len(initial)
            origin = np.int64(0)
            for level in range(len(sources) if levelled else min(len(sources), 1)):
                for k in range(count):
                    current[k] = natural[sources[level, k]]
                begin(p, memory, initial, level)
            for segment in range(len(segments)):
                level = segments[segment, 2]
                for k in range(count):
                    current[k] = natural[sources[level, k]]
                anchor(current, centres)
                if segments[segment, 3]:
                    origin = level * levelled
                    fresh = as_table(plain, memory, (copies + origin) * size, size)
                    for copy in range(copies):
                        _copy(as_table(plain, memory, copy * size, size), fresh)
                    restart(carry)
                elif levelled and level != origin:
                    origin = follow(memory, size, origin, level)
                for t in range(segments[segment, 0], segments[segment, 1]):
                    row = as_table(plain, trials, t * columns, columns)
                    regress(current, centres, row)
                    if moving:
                        begin(p, memory, initial, int(origin == 0))
                        origin = follow(memory, size, origin, int(origin == 0))
                    carry = trial(p, memory, row, carry)
            return carry

        return walk

    def _origins(self) -> tuple[Step, Step]:
        """What `start` computed follows the parameters, until learning changes it."""
        start, states, copies = self.blueprint.model.start or idle, self.state[0], self.copies

        def begin(p: Any, memory: Any, initial: Any, origin: int) -> None:
            at = (copies + origin) * len(initial)
            _copy(
                as_table(plain, memory, at, len(initial)), as_table(plain, initial, 0, len(initial))
            )
            start(p, as_record(states, memory, at))

        def follow(memory: Any, size: int, old: int, new: int) -> int:
            was = as_table(plain, memory, (copies + old) * size, size)
            now = as_table(plain, memory, (copies + new) * size, size)
            for copy in range(copies):
                own = as_table(plain, memory, copy * size, size)
                for k in range(size):
                    own[k] = now[k] if own[k] == was[k] else own[k]
            return new

        return begin, follow

    def _regression(self) -> tuple[Step, Step]:
        """`anchor(current, centres)` for each segment, and `move(current, centres, row)`."""
        blueprint, slots = self.blueprint, list(self.blueprint.declared)
        pairs = []
        for slot, source in enumerate(blueprint.sources.values()):
            if own := [slope.name for slope in blueprint.slopes if slope.parameter == source]:
                terms = [(slots.index(n), self.trials.fields[TERM + n].offset) for n in own]
                pairs.append(_regressed(slot, terms, *blueprint.free[str(source)].bounds))
        return in_turn([anchor for anchor, _ in pairs]), in_turn([move for _, move in pairs])


def _regressed(
    slot: int, terms: Sequence[tuple[int, int]], lower: float, upper: float
) -> tuple[Step, Step]:
    def plus(earlier: Step, term: tuple[int, int]) -> Step:
        slope, at = term
        return lambda current, row: earlier(current, row) + current[slope] * row[at]

    shift = reduce(plus, terms, lambda current, row: 0.0)

    def anchor(current: Any, centres: Any) -> None:
        centres[slot] = to_unconstrained(current[slot], lower, upper)

    def move(current: Any, centres: Any, row: Any) -> None:
        current[slot] = to_natural(centres[slot] + shift(current, row), lower, upper)

    return anchor, move


def _copy(target: Any, source: Any) -> None:
    for k in range(len(target)):
        target[k] = source[k]


def _then(first: Step, second: Step) -> Step:
    return lambda p, state, row, carry: second(p, state, row, first(p, state, row, carry))
