"""The search among the marginal likelihood's maxima: along ridges, and over correlations to fit."""

from dataclasses import dataclass, field, replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import special

from cohortfit.inference.correlations import HOPEFUL, additions, price, removals
from cohortfit.inference.draws import Draws, adapt
from cohortfit.inference.gaussian import Gaussians
from cohortfit.inference.group import Group
from cohortfit.inference.integration import extended
from cohortfit.inference.marginal import (
    Barrier,
    Iterate,
    maximise,
    noise_floor,
    refitted_proposal,
    sample_and_maximise,
)
from cohortfit.inference.mixture import ENOUGH_DRAWS
from cohortfit.inference.modes import covering_modes
from cohortfit.inference.problem import Problem
from cohortfit.inference.proposal import Proposal

TOLERANCE = 0.02
VARIANCE = 0.01  # of a subject's log evidence, above which it gets more draws
FLAT = 4  # times the noise floor: a share of information so low that slopes are no guide
GENTLE = 0.03  # a share of information below which a climb may have stopped short
CLEARLY = 0.3  # how much higher a distant maximum must be, for the search to move there
NEARLY = 2.0  # how far short of its price a correlation may fall, and still be tried with others
MOST_JUMPS = 5
NEAR = 0.5  # a divergence between priors, within which new correlations bring no new modes


class Maximum(NamedTuple):
    at: Iterate
    draws: Draws

    @property
    def merit(self) -> float:
        """Minus half of iBIC."""
        return float(self.at.log_evidence.sum()) - price(self.draws) * self.at.group.count

    @property
    def error(self) -> float:
        """The Monte Carlo error of that."""
        return float(np.linalg.norm(self.at.integral.error))


@dataclass(frozen=True)
class Search:
    """Finds maxima under a barrier, and remembers each one with its merit."""

    problem: Problem
    barrier: Barrier
    count: int  # draws a subject
    rng: np.random.Generator
    seen: list[tuple[float, Group]] = field(default_factory=list)

    def sampled(self, group: Group, proposal: Proposal) -> Maximum:
        """The nearest maximum, on new draws."""
        start = self.problem, group, proposal, self.barrier, self.count, self.rng
        return self._evened(*sample_and_maximise(*start))

    def reweighted(self, start: Iterate, draws: Draws) -> Maximum:
        """The nearest maximum: on these draws, while enough of them count."""
        at, covered = self._maximised(start, draws)
        while not covered and np.exp(np.log(at.effective).mean()) > ENOUGH_DRAWS:
            at, covered = self._maximised(at, draws)
        if covered:
            return Maximum(at, draws)
        return self.sampled(at.group, refitted_proposal(draws, at.group.prior, self.rng))

    def resampled(self, best: Maximum) -> Maximum:
        """Subjects' modes come and go with the prior, so look for them again under this one."""
        group = best.at.group
        proposal = refitted_proposal(best.draws, group.prior, self.rng)
        return self.sampled(group, covering_modes(self.problem, proposal, group.prior, self.rng))

    def _evened(self, at: Iterate, draws: Draws) -> Maximum:
        """With more draws for the few subjects whose weights are very uneven."""
        for _ in range(2):
            excess = np.where(at.integral.error**2 > VARIANCE, at.integral.error**2, 0)
            if excess.sum() < VARIANCE * max(10, len(excess) / 10):
                break
            draws = extended(draws, at.group.prior, excess, excess.sum() / 3, self.rng)
            at = self._maximised(Iterate.of(at.group, draws), draws)[0]
        return Maximum(at, draws)

    def _maximised(self, start: Iterate, draws: Draws) -> tuple[Iterate, bool]:
        return maximise(draws, start, self.barrier, None, TOLERANCE, discount_noise=True)

    def with_correlations(self, best: Maximum, kept: np.ndarray) -> Maximum:
        """Add or drop correlations step by step, while that lowers iBIC. Those in `kept` stay."""
        tried, searched = {best.at.group.coupled.tobytes()}, best.at.group.prior
        while True:
            best = self._climbed(best, kept, tried)
            group = best.at.group
            if group.prior.divergence(searched).mean() < NEAR:
                return self._pruned(best, kept)
            before, searched, best = best.merit, group.prior, self.resampled(best)
            if best.merit < before + max(1, 2 * best.error):
                return self._pruned(best, kept)
            if self._flattest(best)[0] < GENTLE:
                best = self._onward(best, -best.at.group.step_to(group))

    def _climbed(self, best: Maximum, kept: np.ndarray, tried: set[bytes]) -> Maximum:
        """Two correlations may pay only together, so one that nearly pays is tried with others."""
        origins = [best]
        while origins:
            origin = origins.pop(0)
            fewer = removals(*best, self.barrier, kept, HOPEFUL) if origin is best else ()
            for coupled in chain(fewer, additions(*origin, self.barrier)):
                if coupled.tobytes() in tried:
                    continue
                tried.add(coupled.tobytes())
                if self._prefers(found := self._recoupled(origin, coupled), best, 0.0):
                    best, origins = found, [found]
                    break
                larger = coupled.sum() > best.at.group.coupled.sum()
                if origin is best and larger and found.merit > best.merit - NEARLY:
                    origins.append(found)
        return best

    def _recoupled(self, best: Maximum, coupled: np.ndarray) -> Maximum:
        start = Iterate.of(best.at.group.recoupled(coupled), best.draws)
        return self.reweighted(start, best.draws)

    def _pruned(self, best: Maximum, kept: np.ndarray) -> Maximum:
        """A correlation may have got in only because its fit climbed further than its rival's."""
        for coupled in removals(*best, self.barrier, kept):
            if self._prefers(found := self._recoupled(best, coupled), best, 0.0):
                return self._pruned(found, kept)
        return best

    def along_ridge(self, best: Maximum) -> Maximum:
        """Look each way along the flattest direction, if there is one.

        There the slope is lost in Monte Carlo noise, but a difference over a long way is not.
        """
        (share, direction), floor = self._flattest(best), noise_floor(best.draws)
        if share > FLAT * floor:
            return best
        step = 2 * direction / np.sqrt(max(share, floor))
        step *= np.copysign(1, step @ best.at.slope(self.barrier)[0])
        found = self._onward(best, step)
        return self._onward(best, -step) if found is best else found

    def _flattest(self, best: Maximum) -> tuple[float, np.ndarray]:
        """The least share of information, and its direction."""
        information = best.at.slope(replace(self.barrier, weight=1.0))[1]
        shares, directions = best.at.group.axes(information)
        return shares.min(), directions[:, shares.argmin()]

    def _onward(self, best: Maximum, step: np.ndarray) -> Maximum:
        """Restart a step away and, while that finds higher maxima, twice as far again as it led."""
        for _ in range(MOST_JUMPS):
            group = best.at.group
            found = self._from_afar(best, group.moved(_within_reach(self.problem, group, step)))
            if not self._prefers(found, best, max(CLEARLY, found.error)):
                break
            best, step = found, -2 * found.at.group.step_to(group)
        return best

    def _from_afar(self, origin: Maximum, group: Group) -> Maximum:
        """Along a ridge, subjects keep their places within the group, so proposals move with it."""
        old, new, peaks = origin.at.group.prior, group.prior, origin.draws.proposal.peaks
        change = (new.root @ old.whitener)[..., None, :, :]
        proposal = Proposal(
            Gaussians(new.colour(old.whiten(peaks.mean.mT)).mT, change @ peaks.root)
        )
        proposal = adapt(self.problem, proposal, new, self.rng, rounds=4)
        return self.sampled(group, proposal)

    def _prefers(self, found: Maximum, best: Maximum, margin: float) -> bool:
        better = found.merit > best.merit + margin
        loser = best if better else found
        self.seen.append((loser.merit, loser.at.group))
        return better

    def doubt(self, best: Maximum) -> np.ndarray:
        """What the other maxima add to the coefficients' covariance, each weighted by its merit.

        That is the second term of a model average's variance (Buckland et al. 1997).
        """
        merits, groups = zip((best.merit, best.at.group), *self.seen, strict=True)
        active = best.at.group.design.active
        gaps = np.array([(each.coefficients - groups[0].coefficients)[active] for each in groups])
        return gaps.T * special.softmax(merits) @ gaps


def _within_reach(problem: Problem, group: Group, step: np.ndarray) -> np.ndarray:
    """Cut, so that no mean moves by over its declared prior's sd, nor any log sd by over 1."""
    fitted = group.parts[0]
    shifts = group.moved(step * (np.arange(len(step)) < fitted.stop)).prior.mean - group.prior.mean
    reach = np.abs(shifts / problem.declared_prior.sd).max()
    local = group.jacobian[:, len(group.root) :] @ step
    stretch = np.abs(np.linalg.eigvalsh(np.tensordot(local, group.basis, 1))).max()
    return step / max(1, reach, stretch)
