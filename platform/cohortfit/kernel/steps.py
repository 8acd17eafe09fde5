"""The parts of a trial loop that the likelihood, the simulator and the tracer share.

Each builder returns a plain function, which `compiler.dispatcher` compiles with its caller.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any

import numpy as np
from numba import types

from cohortfit.kernel.blueprint import Blueprint
from cohortfit.kernel.records import Field, Record, as_record, as_table, scratch
from cohortfit.kernel.structs import parameter_type, state_type, trial_type
from cohortfit.specs.columns import dimension_of

Step = Callable[..., Any]


@dataclass(frozen=True)
class Steps:
    """A model's functions, bound to one cohort's dimensions and one number type."""

    blueprint: Blueprint
    sizes: Mapping[str, int]
    fields: Mapping[str, Field]
    number: types.Type

    @cached_property
    def state(self) -> tuple[Record, np.ndarray]:
        return state_type(self.blueprint, self.blueprint.model.state, self.sizes, self.number)

    def options(self, index: int) -> int:
        """How many options a stage has in all. A response that is a number has one value."""
        stage = self.blueprint.task.stages[index]
        if stage.observes == "number":
            return 1
        return self.sizes[dimension_of(stage.name, stage.response[stage.name])]

    def response_offset(self, index: int) -> int:
        return self.fields[self.blueprint.task.stages[index].name].offset

    def on_offer(self, index: int) -> Step:
        """`on_offer(row, option)`."""
        offered = self.blueprint.task.stages[index].offered
        if offered is None:
            return lambda row, option: True
        offset = self.fields[offered].offset
        return lambda row, option: row[offset + option] != 0

    def appraise(self, index: int) -> Step:
        """`appraise(p, state, row, table)`: the values that the stage's link takes.

        For a choice, these are the options on offer, packed into the front of the table.
        """
        value, options = self.blueprint.values[index], self.options(index)
        kind, number = trial_type(self.blueprint.task, self.fields, index), self.number
        on_offer = self.on_offer(index)

        def predict(p: Any, state: Any, row: Any, table: Any) -> Any:
            table[0] = value(p, state, as_record(kind, row, 0))
            return table[0]

        def appraise(p: Any, state: Any, row: Any, table: Any) -> Any:
            count = 0
            for option in range(options):
                if on_offer(row, option):
                    table[count] = value(p, state, as_record(kind, row, 0), option)
                    count += 1
            return as_table(number, table, 0, count)

        return predict if self.blueprint.task.stages[index].observes == "number" else appraise

    def score(self, index: int) -> Step:
        """`score(p, values, row)`: the link's pair for the response that the row holds."""
        stage, link = self.blueprint.task.stages[index], self.blueprint.links[index].score
        at, on_offer = self.response_offset(index), self.on_offer(index)

        def rank(row: Any) -> int:
            position = 0
            for option in range(int(row[at])):
                position += on_offer(row, option)
            return position

        chosen = rank if stage.offered else lambda row: int(row[at])
        return {
            "number": lambda p, value, row: link(p, value, row[at]),
            "choice": lambda p, values, row: link(p, values, chosen(row)),
            "choice_and_time": lambda p, values, row: link(p, values, chosen(row), row[at + 1]),
        }[stage.observes]

    def walk(
        self, visits: Sequence[Step], begin: Step | None = None, finish: Step | None = None
    ) -> Step:
        """`walk(natural, memory, initial, segments, sources, trials, carry)`: one subject's trials.

        Each stage's `visit(p, state, row, carry)` returns the next carry. So do `begin(carry)`,
        when learning starts afresh, and `finish(state, carry)`, after each trial. Parameters are
        constant within a segment, so whatever depends on them alone is computed once.
        """
        model, task, number = self.blueprint.model, self.blueprint.task, self.number
        start, learn = model.start or (lambda p, state: None), model.learn or (lambda p, s, t: None)
        restart, visit = begin or (lambda carry: carry), reduce(_then, visits)
        close = finish or (lambda state, carry: carry)
        parameters, count = parameter_type(self.blueprint, number), len(self.blueprint.declared)
        states, whole = self.state[0], trial_type(task, self.fields, len(task.stages))
        columns, plain = max(field.stop for field in self.fields.values()), types.float64

        def walk(
            natural: Any, memory: Any, initial: Any, segments: Any,
            sources: Any, trials: Any, carry: Any
        ) -> Any:  # fmt: skip
            state, current = as_record(states, memory, 0), scratch(number, count)
            p = as_record(parameters, current, 0)
            for segment in range(len(segments)):
                for k in range(count):
                    current[k] = natural[sources[segments[segment, 2], k]]
                if segments[segment, 3]:
                    for k in range(len(initial)):
                        memory[k] = initial[k]
                    start(p, state)
                    carry = restart(carry)
                for t in range(segments[segment, 0], segments[segment, 1]):
                    row = as_table(plain, trials, t * columns, columns)
                    carry = visit(p, state, row, carry)
                    if row[0]:
                        learn(p, state, as_record(whole, row, 0))
                    carry = close(state, carry)
            return carry

        return walk


def _then(first: Step, second: Step) -> Step:
    return lambda p, state, row, carry: second(p, state, row, first(p, state, row, carry))
