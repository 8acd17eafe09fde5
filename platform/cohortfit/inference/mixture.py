"""EM for a mixture of group priors, whether of one model (classes) or of several (`hbi`).

Frequencies have a flat Dirichlet prior and the variational update of Stephan et al. (2009). Each
group prior is fitted to the subjects in proportion to their responsibility for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from cohortfit.inference.draws import Draws, draw
from cohortfit.inference.group import Group
from cohortfit.inference.marginal import Barrier, Iterate, maximise, refitted_proposal

LEAST_WEIGHT = 1e-6  # keeps the fit of a prior that nobody uses well posed
ENOUGH_DRAWS = 150  # effective ones for the typical subject, at which reweighting is trusted
MOST_REDRAWS = 6  # each one unsettles EM a little, so they must end
TOLERANCE = 0.02  # in log marginal likelihood


@dataclass(frozen=True)
class Component:
    """A group prior with its draws. Classes that share a covariance are one component, whose
    rows list every subject once for each class."""

    draws: Draws
    iterate: Iterate
    barrier: Barrier
    fresh: np.ndarray  # the effective draws under the prior that they were made for
    redraws: int = 0
    discount_noise: bool = False

    @classmethod
    def of(cls, group: Group, draws: Draws, barrier: Barrier) -> "Component":
        iterate = Iterate.of(group, draws)
        return cls(draws, iterate, barrier, iterate.effective)

    def refitted(self, weights: np.ndarray, rng: np.random.Generator) -> "Component":
        """The M-step, with new draws if the old ones no longer cover the posteriors."""
        iterate = maximise(
            self.draws, self.iterate, self.barrier, weights, TOLERANCE, self.discount_noise
        )[0]
        now, before = (
            np.exp(np.average(np.log(each), weights=weights))
            for each in (iterate.effective, self.fresh)
        )
        if now > min(ENOUGH_DRAWS, before / 2) or self.redraws == MOST_REDRAWS:
            return replace(self, iterate=iterate)
        return replace(self, iterate=iterate).redrawn(rng)

    def redrawn(self, rng: np.random.Generator) -> "Component":
        group, old = self.iterate.group, self.draws
        draws = draw(
            old.problem, refitted_proposal(old, group.prior, rng), group.prior, old.count, rng
        )
        iterate = Iterate.of(group, draws)
        return replace(
            self, draws=draws, iterate=iterate, fresh=iterate.effective, redraws=self.redraws + 1
        )


class Mixture(NamedTuple):
    components: Sequence[Component]
    responsibility: np.ndarray  # (class or model, subject)
    converged: bool = False

    @property
    def log_evidence(self) -> np.ndarray:
        """(class or model, subject)."""
        rows = np.concatenate([each.iterate.log_evidence for each in self.components])
        return rows.reshape(self.responsibility.shape)

    @property
    def counts(self) -> np.ndarray:
        """Of the Dirichlet posterior over frequencies."""
        return 1 + self.responsibility.sum(axis=1)

    @property
    def frequency(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def log_marginal_likelihood(self) -> float:
        return float(special.logsumexp(self.log_evidence, 0, self.frequency[:, None]).sum())

    @property
    def weights(self) -> np.ndarray:
        """(component, row): how far each row counts in the fit of its prior."""
        return np.maximum(self.responsibility, LEAST_WEIGHT).reshape(len(self.components), -1)

    def assigned(self, costs: np.ndarray | float) -> "Mixture":
        """The E-step, taken to its fixed point because that needs no draws."""
        mixture, log_evidence = self, self.log_evidence
        for _ in range(20):
            log_share = special.digamma(mixture.counts) - costs / mixture.counts
            responsibility = special.softmax(log_evidence + log_share[:, None], axis=0)
            mixture = mixture._replace(responsibility=responsibility)
        return mixture


def fit_mixture(
    mixture: Mixture, rng: np.random.Generator, iterations: int, costs: np.ndarray | float = 0.0
) -> Mixture:
    """Iterate from these responsibilities until they and the evidence settle.

    A subject's log evidence under a prior is lowered by `costs` over that prior's count of users,
    for the doubt about a prior that rests on few (Piray et al. 2019).
    """
    for _ in range(iterations):
        pairs = zip(mixture.components, mixture.weights, strict=True)
        components = [each.refitted(weights, rng) for each, weights in pairs]
        before, mixture = mixture, Mixture(components, mixture.responsibility).assigned(costs)
        gain = abs(mixture.log_marginal_likelihood - before.log_marginal_likelihood)
        if gain < TOLERANCE and np.abs(mixture.frequency - before.frequency).max() < 0.002:
            return mixture._replace(converged=True)
    return mixture
