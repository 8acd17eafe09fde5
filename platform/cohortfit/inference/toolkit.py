"""What engines need from the layers below."""

from cohortfit._base.results import cohort_digest, described
from cohortfit.kernel.compiler import compiled
from cohortfit.kernel.fingerprints import fingerprints
from cohortfit.kernel.records import borrowed
from cohortfit.kernel.strips import STRIP, largest, load, store, total
from cohortfit.specs.parameter import plain_name

__all__ = [
    "STRIP", "borrowed", "cohort_digest", "compiled", "described", "fingerprints", "largest",
    "load", "plain_name", "store", "total",
]  # fmt: skip
