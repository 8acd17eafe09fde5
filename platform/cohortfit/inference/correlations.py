"""Which correlations may pay their price in iBIC, forecast from the draws at hand."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from cohortfit.inference.draws import Draws
from cohortfit.inference.group import relative_axes
from cohortfit.inference.marginal import Barrier, Iterate, noise_floor

CANDIDATES = 28  # new correlations whose curvature is measured at each step
TRIES = 3  # of those, the most that are fitted
HOPEFUL = 0.5  # of its price: what a forecast must promise, for a fit to be worth trying
FLOOR = 0.02  # the least share of information that a forecast supposes, lest noise inflate it


def price(draws: Draws) -> float:
    """What iBIC charges for one more quantity, in log marginal likelihood."""
    return float(np.log(draws.problem.response_counts.sum()) / 2)


def removals(
    at: Iterate, draws: Draws, barrier: Barrier, kept: np.ndarray, share: float = 1.0
) -> Iterator[np.ndarray]:
    """Without each correlation for which this `share` of its worth is under its price."""
    group = at.group
    variance = np.diag(group.inverse(at.slope(barrier)[1], noise_floor(draws)))[group.parts[2]]
    losses = group.standard.covariance[group.pairs] ** 2 / variance / 2  # Wald's test
    pairs = np.column_stack(group.pairs)
    for j, k in pairs[np.argsort(losses)[: (share * losses < price(draws)).sum()]]:
        if not kept[j, k]:
            yield group.coupled & ~_between(*np.eye(len(kept), dtype=bool)[[j, k]])


def additions(at: Iterate, draws: Draws, barrier: Barrier) -> Iterator[np.ndarray]:
    """With each further correlation that is most promising by Rao's score test."""
    if (coupled := at.group.coupled).all():
        return
    wider = Iterate.of(at.group.recoupled(coupled | _steepest(at)), draws)
    group, (score, information) = wider.group, wider.slope(barrier)
    known, cost = group.complete_information(), price(draws)

    def forecast(choice: np.ndarray) -> float:
        own = np.ones(group.count, bool)
        own[group.parts[2]] = choice[group.pairs]
        shares, directions = relative_axes(information[own][:, own], known[own][:, own])
        return ((score[own] @ directions) ** 2 / np.maximum(shares, FLOOR)).sum() / 2

    choices = [coupled | each for each in _links(coupled) if not (each & ~group.coupled).any()]
    gains = np.array([forecast(each) for each in choices]) - forecast(coupled)
    costs = cost * np.array([(each & ~coupled).sum() / 2 for each in choices])
    order = [n for n in np.argsort(costs - gains) if gains[n] > costs[n] - (1 - HOPEFUL) * cost]
    yield from (choices[n] for n in order[:TRIES])


def _links(coupled: np.ndarray) -> Iterator[np.ndarray]:
    """Each unfitted correlation, and all of those between two sets of linked parameters.

    A parameter cannot follow just one of two that go closely together.
    """
    unit = np.eye(len(coupled), dtype=bool)
    for j, k in np.argwhere(np.tril(~coupled)):
        yield _between(unit[j], unit[k])
    for first, second in combinations(np.unique(linked(coupled), axis=0), 2):
        if first.sum() + second.sum() > 2:
            yield _between(first, second)


def linked(coupled: np.ndarray) -> np.ndarray:
    """Which parameters some chain of fitted correlations joins."""
    return np.linalg.matrix_power(coupled, len(coupled))


def _between(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.outer(first, second) | np.outer(second, first)


def _steepest(at: Iterate) -> np.ndarray:
    """The unfitted correlations on whose sign subjects' scores agree most. It takes no draws."""
    size, whitener = len(at.group.root), at.group.standard.whitener
    mean = at.moments.mean[:, :size]
    square = at.moments.covariance[:, :size, :size] + mean[:, :, None] * mean[:, None]
    scores = whitener.T @ (square - np.eye(size)) @ whitener
    agreement = np.tril(scores.sum(axis=0) ** 2 / (scores**2).sum(axis=0) * ~at.group.coupled)
    chosen = np.tril(agreement >= np.sort(agreement, axis=None)[-CANDIDATES:][0])
    return chosen | chosen.T
