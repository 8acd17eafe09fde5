"""Maximises the sampled marginal likelihood over the group prior, by Newton's method."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cohortfit.inference.draws import Draws, Integral, adapt, draw
from cohortfit.inference.gaussian import Gaussians, from_eigen
from cohortfit.inference.group import Curvature, Group, Moments
from cohortfit.inference.problem import Problem
from cohortfit.inference.proposal import Proposal

SIGNAL_TO_NOISE = 3  # a slope counts once its square is this many times its Monte Carlo variance
LONGEST_SHIFT, LONGEST_STRETCH = 1.5, 0.7  # of a step, in group sds and in log sd

RIDGE = 0.005  # the penalty on each parameter's variance inflation factor


@dataclass(frozen=True)
class Barrier:
    """weight * Σ log(sd / (1 + (sd / scale)²)), which keeps a group sd off 0 and off infinity.

    At a weight of 1 it is the boundary-avoiding penalty of Chung et al. (2013), under which error
    bars stay honest. Near 0 it leaves the maximum of the marginal likelihood. Each group with its
    own spread has a term, and correlations have ½ log det R.

    Two more terms count at any weight: the prior on the ratios of spreads, and -RIDGE tr R⁻¹, which
    stops correlations short of about 0.99, where draws could no longer turn the prior.
    """

    weight: float
    scale: np.ndarray

    @classmethod
    def of(cls, problem: Problem, weight: float) -> "Barrier":
        return cls(weight, 2 * problem.declared_prior.sd[0])

    def at(self, group: Group) -> tuple[float, np.ndarray, np.ndarray]:
        """Its value, score and information."""
        size, spreads = len(group.root), group.spreads
        subjects = len(group.jacobian) if spreads else 1
        sd, slopes = group.prior.sd[:subjects], group.jacobian[:subjects, size : 2 * size]
        counted = self.weight * (spreads.leverage if spreads else 1.0)
        share, slopes = sd**2 / (sd**2 + self.scale**2), slopes.reshape(-1, group.count)
        value = (counted * np.log(sd * (1 - share))).sum()
        score = (counted * (1 - 2 * share)).ravel() @ slopes
        information = slopes.T * (counted * 4 * share * (1 - share)).ravel() @ slopes
        _, _, own, ratios = group.parts
        if len(group.basis) > size:
            basis, whitener = group.basis[size:], group.standard.whitener
            inflation = whitener @ whitener.T
            pull = 2 * np.tensordot(basis, inflation)
            value += self.weight * np.log(np.diag(group.standard.root)).sum()
            value -= RIDGE * (np.trace(inflation) - size)
            score[own] += self.weight * np.trace(basis, axis1=1, axis2=2) + RIDGE * pull
            information[own, own] += RIDGE * np.outer(pull, pull) / np.trace(inflation)
        if spreads:
            gaps = spreads.coefficients[spreads.active]
            value -= gaps @ spreads.precision @ gaps / 2
            score[ratios] -= spreads.precision @ gaps
            information[ratios, ratios] += spreads.precision
        return float(value), score, information


class Iterate(NamedTuple):
    """A group prior, and what some draws say about it."""

    group: Group
    integral: Integral
    moments: Moments
    curvature: Curvature

    @classmethod
    def of(cls, group: Group, draws: Draws) -> "Iterate":
        integral, moments = group.sampled_moments(draws)
        return cls(group, integral, moments, group.curvature(moments))

    @property
    def log_evidence(self) -> np.ndarray:
        return self.integral.log_evidence

    @property
    def effective(self) -> np.ndarray:
        return self.integral.effective

    @property
    def noise(self) -> np.ndarray:
        """(subject, coordinate): the Monte Carlo scatter of the score."""
        return (self.moments.scatter[:, None] @ self.group.jacobian)[:, 0]

    def log_target(self, barrier: Barrier, weights: Any = 1.0) -> float:
        return float(np.sum(weights * self.log_evidence)) + barrier.at(self.group)[0]

    def slope(self, barrier: Barrier, weights: Any = 1.0) -> tuple[np.ndarray, np.ndarray]:
        """The score and information of the whole cohort, with the barrier's."""
        weights = weights * np.ones(len(self.log_evidence))
        _, score, information = barrier.at(self.group)
        own = np.einsum("s,sjk->jk", weights, self.curvature.information)
        return score + weights @ self.curvature.score, information + own


def noise_floor(draws: Draws) -> float:
    """The share of information that these draws can tell from none."""
    return 1 / np.sqrt(draws.counts.sum())


def shortened(group: Group, steps: np.ndarray) -> np.ndarray:
    """Local steps (..., coordinate), cut to a length over which reweighting can be trusted."""
    size, (fitted, _, _, ratios) = len(group.root), group.parts
    shifts = group.jacobian[:, :size, fitted].reshape(-1, fitted.stop)
    metric = shifts.T @ shifts / len(group.jacobian)
    shift = np.sqrt(((steps[..., fitted] @ metric) * steps[..., fitted]).sum(axis=-1))
    stretches = np.linalg.eigvalsh(
        np.tensordot(steps[..., fitted.stop : ratios.start], group.basis, 1)
    )
    stretch = np.abs(stretches).max(axis=-1)
    if group.spreads:
        reach = np.abs(group.spreads.jacobian).max(axis=0)
        stretch = np.maximum(stretch, (np.abs(steps[..., ratios]) @ reach.T).max(axis=-1))
    return (
        steps
        / np.maximum(1, np.maximum(shift / LONGEST_SHIFT, stretch / LONGEST_STRETCH))[..., None]
    )


def maximise(
    draws: Draws,
    start: Iterate,
    barrier: Barrier,
    weights: np.ndarray | None = None,
    tolerance: float = 0.005,
    discount_noise: bool = False,
) -> tuple[Iterate, bool]:
    """The best group prior on fixed draws, and whether they still cover it well enough to say so.

    `weights` counts each subject in part, as a mixture does. `discount_noise` follows no slope
    lost in Monte Carlo noise: where the data say little, chasing it would collapse a variance.
    """
    weights = np.ones(len(draws.points)) if weights is None else weights

    def retained(at: Iterate) -> float:
        return np.exp(np.log(at.effective / start.effective) @ weights / weights.sum())

    here, height = start, start.log_target(barrier, weights)
    for _ in range(30):
        score, information = here.slope(barrier, weights)
        shares, directions = here.group.axes(information, weights)
        floor, slopes, gain = noise_floor(draws), score @ directions, 0.0
        if discount_noise:
            noise = (((weights[:, None] * here.noise) @ directions) ** 2).sum(axis=0)
            slopes *= np.maximum(1 - SIGNAL_TO_NOISE * noise / (slopes**2 + 1e-300), 0)
        promised = (slopes**2 / np.maximum(shares, floor)).sum() / 2
        if promised < tolerance:
            break
        while gain <= 0 and floor < 10:  # damp towards the step of plain EM
            step = directions @ (slopes / np.maximum(shares, floor))
            cut = shortened(here.group, step)
            if floor > 0.1 or cut @ score > 0.4 * (step @ score):
                there = Iterate.of(here.group.moved(cut), draws)
                gain = there.log_target(barrier, weights) - height
            floor *= 4
        if not gain > 0:
            break
        here, height = there, height + gain
        stalled = gain < tolerance and promised < 10 * tolerance  # not merely an overshoot
        if stalled or retained(here) < 0.4:
            break
    return here, retained(here) > 0.6


def sample_and_maximise(
    problem: Problem,
    group: Group,
    proposal: Proposal,
    barrier: Barrier,
    count: int,
    rng: np.random.Generator,
    rounds: int = 15,
) -> tuple[Iterate, Draws]:
    """Draw `count` a subject and maximise, until the draws cover the prior that they lead to."""
    while True:
        draws = draw(problem, proposal, group.prior, count, rng)
        start = Iterate.of(group, draws)
        iterate, covered = maximise(
            draws, start, barrier, tolerance=10 / count, discount_noise=True
        )
        if covered or not (rounds := rounds - 1):
            return iterate, draws
        group, proposal = iterate.group, refitted_proposal(draws, iterate.group.prior, rng)
        del draws  # before the next lot takes as much memory again


def refitted_proposal(draws: Draws, prior: Gaussians, rng: np.random.Generator) -> Proposal:
    """A proposal for the posterior under a prior, adapted further where few draws speak for it."""
    proposal, effective = draws.adapted(prior)
    poor = np.flatnonzero(effective < 3 * prior.mean.shape[1])
    return adapt(draws.problem, proposal, prior, rng, poor, rounds=6)


def leave_one_out(draws: Draws, group: Group, curvature: Curvature, floor: float) -> np.ndarray:
    """How each subject's log evidence changes under the prior fitted to everyone else.

    That prior is one Newton step from this one, and reweighted draws give the evidence under it.
    """
    root = np.linalg.cholesky(group.inverse(curvature.information.sum(axis=0), floor))
    shares, directions = np.linalg.eigh(root.T @ curvature.information @ root)
    # One step overshoots where a single subject holds most of the information.
    without = from_eigen(1 / np.maximum(1 - shares, 1 / 3), root @ directions)
    steps = -(without @ curvature.score[..., None])[..., 0]
    others = group.moved_for_each(shortened(group, steps))
    return draws.log_evidence(others) - draws.log_evidence(group.prior)


def refit_influential(
    draws: Draws, best: Iterate, barrier: Barrier, change: np.ndarray
) -> np.ndarray:
    """`leave_one_out`'s changes, with a full refit for the few subjects who move the prior far."""
    change, subjects = change.copy(), len(change)
    # In a large cohort nobody moves the prior far, and one step is as good as a refit.
    for row in np.argsort(change)[: min(6, 600 // subjects)]:
        if change[row] < -1:
            others = maximise(
                draws, best, barrier, np.arange(subjects) != row, 0.01, discount_noise=True
            )[0]
            change[row] = others.log_evidence[row] - best.log_evidence[row]
    return change
