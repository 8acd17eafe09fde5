"""The posterior of r ~ Dirichlet(prior), where each subject's model is drawn from r."""

from dataclasses import replace

import numpy as np

from cohortfit.authoring import Error
from cohortfit.selection import Families, generator
from cohortfit_builtin.selectors.frequencies import enumeration, sampling, variational
from cohortfit_builtin.selectors.frequencies.posterior import Mixture, Posterior
from cohortfit_builtin.selectors.options import FrequencyOptions

__all__ = ["MAX_CELLS", "MAX_MODELS", "Posterior", "infer"]

MAX_MODELS = 2_048
MAX_CELLS = 5_000_000


def infer(
    log_evidence: np.ndarray, families: Families, options: FrequencyOptions, purpose: str = ""
) -> Posterior:
    """The posterior, given log evidence (subject, model). No order of subjects changes it."""
    if log_evidence.shape[1] > MAX_MODELS or log_evidence.size > MAX_CELLS:
        raise Error(
            f"Random effects take at most {MAX_MODELS:,} models, and {MAX_CELLS:,} subjects times "
            f"models. This evidence has the shape {log_evidence.shape}."
        )
    rng = generator(options.seed, "frequencies", purpose)
    peaks = log_evidence.max(1)
    relative = log_evidence - peaks[:, None]
    # Sorting makes the order canonical. Shuffling then keeps enumeration from underflowing.
    rows = np.ascontiguousarray(relative).view(f"V{8 * relative.shape[1]}").ravel()
    order = np.argsort(rows, kind="stable")[rng.permutation(len(peaks))]
    mixture = Mixture(np.exp(relative[order]), options.prior_count * families.share, families)
    if options.method == "variational":
        found = variational.solve(mixture, options.tolerance)
    elif enumeration.is_cheap(mixture):
        found = enumeration.solve(mixture, rng)
    else:
        found = sampling.solve(mixture, options.target_error, rng)
    back, offset = np.argsort(order), np.sort(peaks).sum()
    return replace(
        found,
        attribution=found.attribution[back],
        log_evidence=found.log_evidence + offset,
        log_null=found.log_null + offset,
        without=lambda: found.without()[back],
        slopes=lambda contrast: found.slopes(contrast)[back],
    )
