"""What engines need from the layers below."""

from cohortfit._base.results import described
from cohortfit.kernel.compiler import compiled
from cohortfit.kernel.fingerprints import digest, fingerprints
from cohortfit.specs.parameter import plain_name

__all__ = ["compiled", "described", "digest", "fingerprints", "plain_name"]


def definition_now(fit: object) -> str:
    from cohortfit.fitting import identity

    return identity.definition_now(fit)
