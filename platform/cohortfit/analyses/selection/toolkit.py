"""What selectors share: families, the words for a Bayes factor, and the robustness checks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import xarray as xr

from cohortfit._base.errors import Error, unknown
from cohortfit._base.results import described

BAYES_FACTORS = (3.2, 10, 100)  # between the strengths
STRENGTHS = np.array(["barely worth a mention", "substantial", "strong", "decisive"], object)
# A gap counts as within its Monte Carlo error up to this many standard errors.
ERROR_MARGIN = 2.0
ROUNDING = 1e-9


def strength(log_bayes_factor: Any) -> Any:
    """Kass and Raftery's (1995) label for a Bayes factor, whichever side it favours."""
    return STRENGTHS[np.searchsorted(np.log(BAYES_FACTORS), np.abs(log_bayes_factor))]


def standard_errors(evidence: xr.DataArray) -> np.ndarray:
    """The Monte Carlo error of each log evidence: zero where none is known."""
    if "standard_error" not in evidence.coords:
        return np.zeros(evidence.shape)
    return evidence["standard_error"].values


def robustness(
    winner: str, gap: float, error: float, gaps_without: np.ndarray
) -> dict[str, xr.Variable]:
    """Whether a winner's lead survives its Monte Carlo error, and the loss of any one subject.

    `gaps_without` is the lead over the best rival with each subject left out in turn.
    """
    ahead = gap > ROUNDING
    decides = (gaps_without <= ROUNDING) & ahead
    flags = {
        "survives_dropping": (ahead & ~decides.any(), "the winner leads without any one subject"),
        "survives_error": (
            ahead & (gap >= ERROR_MARGIN * error),
            "the lead is beyond twice its Monte Carlo error",
        ),
    }
    return {
        "winner": described((), np.array(winner, object), "what the comparison favours"),
        "decides": described("subject", decides, "the winner loses its lead without this subject"),
        **{name: described((), flag, text) for name, (flag, text) in flags.items()},
    }


@dataclass(frozen=True)
class Families:
    """A partition of the models. Without families, each model is its own."""

    dim: str
    names: np.ndarray
    index: np.ndarray
    """Each model's family, as a position in `names`."""

    @classmethod
    def of(cls, evidence: xr.DataArray, families: Mapping[str, Sequence[Any]] | None) -> Self:
        models = list(evidence["model"].values)
        if families is None:
            return cls("model", np.array(models, object), np.arange(len(models)))
        owner = _owners(families, models)
        names = list(families)
        return cls(
            "family", np.array(names, object), np.array([names.index(owner[m]) for m in models])
        )

    @property
    def share(self) -> np.ndarray:
        """Each model's part of its family's prior weight."""
        return 1 / np.bincount(self.index)[self.index]

    @property
    def coords(self) -> dict[str, Any]:
        if self.dim == "model":
            return {}
        return {"family": self.names, "family_of": ("model", self.names[self.index])}

    def total(self, values: np.ndarray) -> np.ndarray:
        """Values (..., model) summed within each family."""
        if self.dim == "model":
            return values
        return values @ np.eye(len(self.names))[self.index]


def _owners(families: Mapping[str, Sequence[Any]], models: list[str]) -> dict[str, str]:
    rule = "Families must partition the models"
    owner: dict[str, str] = {}
    for family, members in families.items():
        if not members:
            raise Error(f"{rule}, but the family {family!r} is empty.")
        for model in map(str, members):
            if model not in models:
                raise Error(f"In the family {family!r}: {unknown('model', model, models)}")
            if model in owner:
                raise Error(f"{rule}, but {model!r} is in both {owner[model]!r} and {family!r}.")
            owner[model] = family
    if left := [model for model in models if model not in owner]:
        raise Error(f"{rule}, but no family holds {', '.join(map(repr, left))}.")
    if len(families) < 2:
        raise Error("Comparing families needs at least two of them.")
    return owner


def totals_without(evidence: xr.DataArray) -> np.ndarray:
    """Totals with each subject left out. The whole of a group-level penalty stays."""
    impossible = np.isinf(evidence.values)
    finite = np.where(impossible, 0.0, evidence.values)
    share = evidence["penalty"].values if "penalty" in evidence.coords else 0.0
    return np.where(impossible.sum(0) > impossible, -np.inf, finite.sum(0) - finite - share)
