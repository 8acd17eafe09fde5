"""Regression of independent estimates (subject, parameter), with equal or Hessian weights."""

from typing import NamedTuple

import numpy as np

from cohortfit.inference.design import Design
from cohortfit.inference.gaussian import from_eigen
from cohortfit.inference.regression import Regression

ROUNDS = 200


class Solution(NamedTuple):
    """Generalised least squares, over the coefficients that are fitted."""

    coefficients: np.ndarray  # (term, parameter)
    residuals: np.ndarray  # (subject, parameter)
    jacobian: np.ndarray  # (subject, parameter, coefficient)
    inverse: np.ndarray  # of the normal equations


def solve(design: Design, points: np.ndarray, weights: np.ndarray) -> Solution:
    """With a weight matrix (subject, parameter, parameter) for each subject."""
    terms, parameters = np.nonzero(design.active)
    jacobian = design.matrix[:, None, terms] * np.eye(points.shape[1])[:, parameters]
    weighted = (weights @ jacobian).reshape(-1, len(terms))
    unit = np.linalg.inv(np.linalg.cholesky(weighted.T @ jacobian.reshape(weighted.shape)))
    coefficients, inverse = np.zeros(design.active.shape), unit.T @ unit
    coefficients[design.active] = inverse @ (points.ravel() @ weighted)
    return Solution(coefficients, points - design.matrix @ coefficients, jacobian, inverse)


def least_squares(design: Design, points: np.ndarray) -> tuple[Regression, np.ndarray]:
    """Each parameter's ordinary regression. With two groups, that is Student's t-test."""
    coefficients, residuals, jacobian, inverse = solve(design, points, np.eye(points.shape[1]))
    freedom = len(points) - design.active.sum(axis=0)
    scatter = residuals.T @ residuals / np.sqrt(np.outer(freedom, freedom))
    covariance = inverse @ (jacobian.mT @ scatter @ jacobian).sum(axis=0) @ inverse
    return Regression(design, coefficients, covariance, freedom), np.ones(points.shape)


def regularised_hessians(design: Design, points: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """W = (S + Σ)⁻¹, for each subject's covariance S and a diagonal Σ between subjects.

    Σ is the fixed point of restricted maximum likelihood, where (W r)² matches its expectation.
    """
    typical = np.median(np.diagonal(errors, axis1=1, axis2=2), axis=0)
    least = 1e-4 * np.minimum(typical, 1)
    between = least + points.var(axis=0)
    for _ in range(ROUNDS):
        weights = np.linalg.inv(errors + np.diag(between))
        _, residuals, jacobian, inverse = solve(design, points, weights)
        pull = weights @ jacobian
        expected = np.einsum("spp->p", weights) - ((pull @ inverse) * pull).sum(axis=(0, 2))
        ratio = ((weights @ residuals[..., None]) ** 2).sum(axis=(0, 2)) / expected
        before, between = between, np.maximum(between * ratio, least)
        if np.allclose(between, before, rtol=1e-6, atol=0):
            break
    return weights


def weighted_least_squares(
    design: Design, points: np.ndarray, errors: np.ndarray
) -> tuple[Regression, np.ndarray]:
    """Weighted by regularised Hessians, with each subject's weight for each parameter.

    Hessians describe precision only roughly, so the covariance is a sandwich, corrected for
    leverage (Kauermann and Carroll 2001). Its degrees of freedom count the effective subjects.
    """
    weights = regularised_hessians(design, points, errors)
    coefficients, residuals, jacobian, inverse = solve(design, points, weights)
    root = np.linalg.cholesky(inverse)
    rows = jacobian @ root
    own = rows.mT @ weights @ rows
    leverage, directions = np.linalg.eigh(own)
    correction = from_eigen(np.maximum(1 - leverage, 1e-6) ** -0.5, directions)
    influence = (root @ correction @ rows.mT @ weights @ residuals[..., None])[..., 0]
    shares = ((root @ own) * root).sum(axis=2)  # of each coefficient's variance
    freedom = np.full(design.active.shape, np.nan)
    freedom[design.active] = shares.sum(axis=0) ** 2 / (shares**2).sum(axis=0)
    freedom = np.maximum(freedom * (1 - design.active.sum(axis=0) / len(points)), 1)
    regression = Regression(design, coefficients, influence.T @ influence, freedom)
    return regression, np.diagonal(weights, axis1=1, axis2=2)
