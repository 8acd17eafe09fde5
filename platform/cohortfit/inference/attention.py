"""Who is not doing the task: a mixture of the group prior with a class that has only habits.

The log odds of being careless are linear in the predictors, so that an effect cannot leak from
that class into the other through subjects who could be in either.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import special

from cohortfit._base.results import described
from cohortfit.inference.draws import Draws
from cohortfit.inference.group import Group
from cohortfit.inference.habits import habit_evidence
from cohortfit.inference.marginal import Barrier, Iterate, maximise, noise_floor
from cohortfit.inference.mixture import LEAST_WEIGHT, TOLERANCE, Component
from cohortfit.inference.problem import Problem
from cohortfit.inference.regression import GRID, t_tests
from cohortfit.inference.uncertainty import Information

TYPICAL_LOG_ODDS, PRIOR_SD = -2.5, 2.0  # that sd is also of the effect of one sd of a predictor
ITERATIONS = 40


@dataclass(frozen=True)
class Carelessness:
    """The logistic regression of a class that is seen only through its Bayes factors."""

    matrix: np.ndarray  # (subject, term), standardised
    log_factors: np.ndarray  # for habits, against the model

    @classmethod
    def of(cls, matrix: np.ndarray, log_factors: np.ndarray) -> "Carelessness":
        centred = (matrix - matrix.mean(axis=0))[:, 1:]
        spread = np.where(np.ptp(centred, axis=0) > 0, centred.std(axis=0), np.inf)
        return cls(np.column_stack([matrix[:, 0], centred / spread]), log_factors)

    @cached_property
    def gaps(self) -> np.ndarray:
        """The coefficients less their prior mean, by EM with one Newton step for each M-step."""
        gaps, unit = np.zeros(self.matrix.shape[1]), np.eye(self.matrix.shape[1])
        for _ in range(200):
            odds = TYPICAL_LOG_ODDS + self.matrix @ gaps
            prior, posterior = special.expit([odds, odds + self.log_factors])
            score = (posterior - prior) @ self.matrix - gaps / PRIOR_SD**2
            bend = self.matrix.T * (prior * (1 - prior)) @ self.matrix + unit / PRIOR_SD**2
            step = np.linalg.solve(bend, score)
            gaps += step / max(1, np.abs(step).max())
            if np.abs(step).max() < 1e-4:
                break
        return gaps

    @property
    def log_odds(self) -> np.ndarray:
        return TYPICAL_LOG_ODDS + self.matrix @ self.gaps

    @property
    def probability(self) -> np.ndarray:
        return special.expit(self.log_odds + self.log_factors)

    @property
    def log_target(self) -> float:
        odds = self.log_odds
        evidence = np.logaddexp(0, odds + self.log_factors) - np.logaddexp(0, odds)
        return float(evidence.sum() - self.gaps @ self.gaps / PRIOR_SD**2 / 2)

    @property
    def information(self) -> np.ndarray:
        """What the coefficients would have, were the classes known."""
        prior, unit = special.expit(self.log_odds), np.eye(len(self.gaps))
        return self.matrix.T * (prior * (1 - prior)) @ self.matrix + unit / PRIOR_SD**2

    def p_values(self) -> np.ndarray:
        """A likelihood-ratio test of each term after the intercept."""
        others = (np.delete(self.matrix, term, axis=1) for term in range(1, len(self.gaps)))
        losses = [self.log_target - replace(self, matrix=each).log_target for each in others]
        return special.chdtrc(1, 2 * np.maximum(losses, 0))


def careless_probability(carelessness: Carelessness) -> dict[str, xr.Variable]:
    meaning = "probability that the responses ignore cues and outcomes"
    return {"careless_probability": described("subject", carelessness.probability, meaning)}


@dataclass(frozen=True)
class Attention:
    """The mixture, fitted by EM from the maximum for everybody."""

    problem: Problem
    carelessness: Carelessness
    shift: np.ndarray  # (term, parameter): how the coefficients change without the careless
    information: Information | None  # None if too few subjects attend

    @classmethod
    def near(cls, group: Group, draws: Draws) -> "Attention":
        """From a prior that was not fitted on these draws."""
        start, barrier = Iterate.of(group, draws), Barrier.of(draws.problem, 1.0)
        return cls.of(maximise(draws, start, barrier, None, TOLERANCE, True)[0], draws)

    @classmethod
    def of(cls, at: Iterate, draws: Draws) -> "Attention":
        problem, design, barrier = draws.problem, at.group.design, Barrier.of(draws.problem, 1.0)
        habits, rng = habit_evidence(problem), problem.steady_rng("attention")
        component = Component(draws, at, barrier, at.effective, discount_noise=True)
        for _ in range(ITERATIONS):
            before = component.iterate
            carelessness = Carelessness.of(design.matrix, habits - before.log_evidence)
            weights = np.maximum(1 - carelessness.probability, LEAST_WEIGHT)
            attending = replace(design, matrix=design.matrix[weights > 0.5])
            if len(attending.matrix) < len(design.terms) + 2 or not attending.estimable:
                return cls(problem, carelessness, np.full(design.active.shape, np.nan), None)
            component = component.refitted(weights, rng)
            if component.iterate is before:
                break
        shift = component.iterate.group.coefficients - at.group.coefficients
        return cls(problem, carelessness, shift, _information(component, carelessness, weights))

    @property
    def probability(self) -> dict[str, xr.Variable]:
        return careless_probability(self.carelessness)

    def effects(
        self, coefficients: np.ndarray, doubt: np.ndarray | float = 0.0
    ) -> dict[str, xr.Variable]:
        """With predictors: a fit's coefficients without the careless, and who those tend to be."""
        design, known = self.problem.design, self.information
        if len(design.terms) == 1:
            return {}
        se, freedom = np.full(design.active.shape, np.nan), np.ones(design.active.shape)
        if known is not None:
            known = replace(known, doubt=doubt)
            se[design.active] = np.sqrt(np.diag(known.coefficient_covariance))
            se[design.active & known.uninformed(self.problem.declared_prior.sd[0])] = np.inf
            freedom = known.coefficient_freedom
        estimate = coefficients + self.shift
        tests = t_tests(estimate, se, freedom)
        slopes = self.carelessness.gaps[1:] / design.matrix[:, 1:].std(axis=0)
        return {
            "attentive_coefficient": described(
                GRID, estimate, "the coefficient among subjects who are doing the task"
            ),
            **{
                f"attentive_{end}": described(
                    GRID, tests[f"coefficient_{end}"].values, f"its {meaning}"
                )
                for end, meaning in ATTENTIVE.items()
            },
            "careless_coefficient": described(
                "term", np.append(np.nan, slopes), "effect on the log odds of being careless"
            ),
            "careless_p_value": described(
                "term", np.append(np.nan, self.carelessness.p_values()), "test that it is 0"
            ),
        }


ATTENTIVE = {
    "se": "standard error",
    "lower": "lower 95% limit",
    "upper": "upper 95% limit",
    "p_value": "two-sided test against 0",
    "p_adjusted": "test, by Holm's method over the parameters with this term",
}


def _information(
    component: Component, carelessness: Carelessness, weights: np.ndarray
) -> Information:
    """Less what is lost by not knowing who attends (Louis 1982), nor how that is predicted."""
    at, terms = component.iterate, carelessness.matrix
    doubt, score = weights * (1 - weights), at.curvature.score
    cross = score.T * doubt @ terms
    own = carelessness.information - terms.T * doubt @ terms
    lost = score.T * doubt @ score + cross @ np.linalg.solve(own, cross.T)
    matrix = at.slope(component.barrier, weights)[1] - lost
    return Information(at.group, matrix, noise_floor(component.draws), weights)
