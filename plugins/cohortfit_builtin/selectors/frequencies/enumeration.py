"""The exact posterior, by summing over how many subjects use each model.

Given those counts the frequencies are Dirichlet, and subjects join them as in a Pólya urn. A table
has one axis for each model but the last, whose count is what remains.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from cohortfit.selection import exceedance
from cohortfit_builtin.selectors.frequencies.posterior import (
    Draws,
    Mixture,
    Posterior,
    log_dirichlet_draws,
)

MAX_CELLS = 1_200_000
NEGLIGIBLE = 1e-14


def is_cheap(mixture: Mixture) -> bool:
    subjects, models = mixture.weights.shape
    return models <= 12 and (subjects + 1) ** models <= MAX_CELLS


def solve(mixture: Mixture, rng: np.random.Generator) -> Posterior:
    tables, log_evidence = _forward(mixture)
    cells = np.argwhere(tables[-1] > NEGLIGIBLE)
    chances = tables[-1][tuple(cells.T)]
    chances /= chances.sum()
    counts = mixture.prior + np.column_stack([cells, len(mixture.weights) - cells.sum(1)])
    frequency = chances @ counts / counts[0].sum()
    largest = chances @ exceedance(mixture.families.total(counts))
    chosen = rng.choice(counts, mixture.affordable_draws(4096), p=chances)
    draws = Draws(mixture, np.exp(log_dirichlet_draws(chosen, rng)), frequency)
    return Posterior(
        frequency,
        largest,
        _backward(mixture, tables),
        log_evidence,
        mixture.log_null,
        draws.without,
        draws.slopes,
    )


def _moves(mixture: Mixture, subject: int) -> Iterator[tuple[Any, np.ndarray]]:
    """For each model: the cells of the next table that it leads to, and its weight from each."""
    axes = len(mixture.prior) - 1
    counts = list(np.ogrid[(slice(subject + 1),) * axes])
    for model, count in enumerate([*counts, np.maximum(subject - sum(counts), 0)]):
        cells = tuple(slice(1, None) if axis == model else slice(-1) for axis in range(axes))
        scale = mixture.weights[subject, model] / (mixture.prior.sum() + subject)
        yield cells, (mixture.prior[model] + count) * scale


def _forward(mixture: Mixture) -> tuple[list[np.ndarray], float]:
    """The posterior over counts after each subject, and the log evidence."""
    axes = len(mixture.prior) - 1
    tables, log_evidence = [np.ones((1,) * axes)], 0.0
    for subject in range(len(mixture.weights)):
        table = np.zeros((subject + 2,) * axes)
        for cells, weight in _moves(mixture, subject):
            table[cells] += tables[-1] * weight
        log_evidence += np.log(table.sum())
        tables.append(table / table.sum())
    return tables, log_evidence


def _backward(mixture: Mixture, tables: list[np.ndarray]) -> np.ndarray:
    attribution, future = np.empty_like(mixture.weights), np.ones_like(tables[-1])
    for subject in reversed(range(len(attribution))):
        paths = [weight * future[cells] for cells, weight in _moves(mixture, subject)]
        attribution[subject] = [np.vdot(path, tables[subject]) for path in paths]
        future = np.where(tables[subject] > 1e-250, sum(paths), 0) / attribution[subject].sum()
    return attribution / attribution.sum(1, keepdims=True)
