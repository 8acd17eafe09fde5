"""Each subject's best parameters, under a prior or under none."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cohortfit.inference.draws import adapt
from cohortfit.inference.gaussian import Gaussians
from cohortfit.inference.optimisation import (
    Objective,
    Optimum,
    best_of,
    differential_evolution,
    newton_ascent,
)
from cohortfit.inference.problem import Problem
from cohortfit.inference.proposal import PEAKS, Proposal

ROWS = 512  # searches in one piece of work
HEAT = 6  # steps that every search for a bare maximum takes
SAME, BEHIND = 1e-3, 10  # it then stops if it trails another by so little, or by so much
CANDIDATES = 32  # draws from which each restart takes the likeliest


def search(
    objective: Callable[..., np.ndarray],
    problem: Problem,
    prior: Gaussians,
    weight: float,
    restarts: int,
    tolerance: float,
    known: np.ndarray | None = None,
    attempt: tuple[int, ...] = (),
) -> Optimum:
    """The optima (row, restart) from several starts, for each row of the prior, highest first.

    `objective` takes what `Problem.log_likelihood` does. Starts are the same for every seed, so
    that no seed finds a mode that another misses, but each `attempt` has its own. Any `known`
    points (row, point, parameter) are further starts. A search then ends once it is on the slope of
    the first one's peak, which may hide a close neighbour, but none that draws would not reach.
    """
    count, size = prior.mean.shape
    rng = problem.steady_rng("restarts", *attempt)
    precision = "single" if tolerance >= 0.01 else "double"

    def repeated(times: int, precision: str = "double") -> Objective:
        return lambda points, rows: objective(points, rows // times, precision)

    spread = np.linspace(1.25, 2.25, restarts)[:, None, None]
    normals = np.tile(spread * rng.standard_normal((restarts, size, CANDIDATES)), (count, 1, 1))
    each = prior[np.repeat(np.arange(count), restarts)]
    start = _feasible(repeated(restarts, precision), each, normals, rng)
    if known is not None:
        start = np.hstack([known, start.reshape(count, restarts, size)]).reshape(-1, size)
        restarts += known.shape[1]
        each = prior[np.repeat(np.arange(count), restarts)]
    exact, scale = repeated(restarts), problem.declared_prior.sd[0]
    if problem.smooth and not weight:
        found = _raced(exact, start, each, scale, tolerance, restarts)
    elif problem.smooth:
        climb = partial(newton_ascent, scale=scale, weight=weight, tolerance=tolerance)
        first = None
        if known is not None:  # most searches lead where the first does
            first = climb(repeated(1), start[::restarts], prior, glance=repeated(1, precision))
            first = first.at(np.repeat(np.arange(count), restarts))
            start[::restarts] = first.point[::restarts]
        found = climb(exact, start, each, glance=repeated(restarts, precision), known=first)
    else:
        found = differential_evolution(exact, start, each, rng, weight=weight)
    order = np.argsort(-found.log_target.reshape(count, restarts), axis=1, kind="stable")
    return found.at(order + restarts * np.arange(count)[:, None])


def _raced(
    objective: Objective, start: np.ndarray, prior: Gaussians, scale: np.ndarray,
    tolerance: float, restarts: int,
) -> Optimum:  # fmt: skip
    """With no prior, searches creep for long towards the bounds. Only those that may win finish.

    A faint prior keeps early steps off the plateaus near those bounds.
    """
    start = newton_ascent(objective, start, prior, scale, weight=0.02, tolerance=0.01).point
    climb = partial(newton_ascent, scale=scale, weight=0, tolerance=tolerance)
    found = climb(objective, start, prior, steps=HEAT)
    heights = found.log_target.reshape(-1, restarts)
    ahead = heights[:, None] - heights[..., None]  # (subject, search, rival)
    shadowed = ((ahead > 0) & (ahead < SAME)).any(axis=2) | (ahead > BEHIND).any(axis=2)
    rows = np.flatnonzero(~shadowed.ravel() & ~found.converged)
    if len(rows):
        final = climb(
            lambda points, own: objective(points, rows[own]), found.point[rows], prior[rows]
        )
        found.put(rows, final)
    return found


def _feasible(
    objective: Objective, prior: Gaussians, normals: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The likeliest candidate of each row. A row with no finite one looks further afield."""
    start, log_target = best_of(objective, prior.colour(normals), np.arange(len(normals)))
    for spread in (1, 2, 4, 8, 32):
        if not len(lost := np.flatnonzero(~np.isfinite(log_target))):
            break
        wider = prior[lost].colour(spread * rng.standard_normal((1, start.shape[1], 512)))
        start[lost], log_target[lost] = best_of(objective, wider, lost)
    return start


def find_modes(
    problem: Problem,
    prior: Gaussians,
    *,
    weight: float = 1.0,
    restarts: int | None = None,
    tolerance: float = 0.05,
) -> Optimum:
    """Local maxima (subject, restart) of log-likelihood + weight * log prior, highest first.

    A subject whose likelihood is nowhere finite has log_targets of minus infinity.
    """
    count = restarts or (max(6, 2 * prior.mean.shape[1]) if problem.smooth else 2)

    def work(piece: slice) -> Optimum:
        part = problem[piece]
        return search(part.log_likelihood, part, prior[piece], weight, count, tolerance)

    return Optimum(*problem.joined_pieces(work, len(problem), _piece_size(problem, count)))


def _piece_size(problem: Problem, restarts: int) -> int:
    """Even a small cohort has two pieces, for two threads."""
    return min(ROWS // restarts, -(-len(problem) // 2))


def follow_modes(
    problem: Problem, prior: Gaussians, start: np.ndarray, tolerance: float
) -> Optimum:
    """The modes under a prior, from those under a prior much like it."""
    scale = problem.declared_prior.sd[0]

    def work(piece: slice) -> Optimum:
        def objective(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
            return problem.log_likelihood(points, rows + piece.start)

        return newton_ascent(objective, start[piece], prior[piece], scale, tolerance=tolerance)

    return Optimum(*problem.joined_pieces(work, len(problem), 128))


def proposal_for(problem: Problem, modes: Optimum) -> Proposal:
    """A first proposal from the modes (subject, restart). With no Hessian, of three sizes."""
    best = modes.highest.gaussians
    if not problem.smooth:
        return Proposal.around(best, (0.5, 0.15, 0.04))
    return Proposal.around(best).covering(modes.gaussians, modes.log_target)


def covering_modes(
    problem: Problem, proposal: Proposal, prior: Gaussians, rng: np.random.Generator
) -> Proposal:
    """A proposal that also covers every mode found under this prior.

    The search starts from the proposal's peaks and from new places, so repeated ones add up.
    """
    restarts, attempt = max(3, prior.mean.shape[1]), (int(rng.integers(2**31)),)

    def work(piece: slice) -> Optimum:
        part, known = problem[piece], proposal.peaks.mean[piece]
        return search(part.log_likelihood, part, prior[piece], 1.0, restarts, 0.05, known, attempt)

    if not problem.smooth:
        return adapt(problem, proposal, prior, rng)
    modes = Optimum(
        *problem.joined_pieces(work, len(problem), _piece_size(problem, restarts + PEAKS))
    )
    rows = proposal.neglects(modes.gaussians, modes.log_target)
    peaks = proposal.covering(modes.gaussians, modes.log_target).peaks[rows]
    return adapt(problem, proposal.replaced(rows, peaks), prior, rng, rows)


def laplace_evidence(modes: Optimum, prior: Gaussians) -> np.ndarray:
    """log p(y, mode) + (P / 2) log 2π + ½ log det S."""
    return modes.log_target + prior.log_peak - modes.gaussians.log_peak
