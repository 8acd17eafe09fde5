"""Random effects on 1,000 simulated subjects by 20 models, beside groupBMC and one baseline fit."""

import numpy as np
from common import side_by_side  # puts the baseline on the path

import baseline_em  # isort: skip
from groupBMC.groupBMC import GroupBMC

import cohortfit as cf

TOLERANCE = 1e-6


def measure(label, evidence, real_subjects, repeats):
    def peer():
        return GroupBMC(evidence.T, np.ones(20), max_iter=100_000, tolerance=TOLERANCE).get_result()

    def variational():
        return cf.compare(evidence, method="variational", tolerance=TOLERANCE)

    times = side_by_side(
        repeats,
        peer=peer,
        variational=variational,
        exact=lambda: cf.compare(evidence),
        baseline=lambda: baseline_em.fit(real_subjects),
    )
    gap = np.abs(variational()["frequency"].values - peer().frequency_mean).max()
    exact = cf.compare(evidence)
    error = max(exact[name].max().item() for name in exact if name.endswith(("nce_se", "risk_se")))
    print(
        f"{label}: variational is {times['peer'] / times['variational']:.1f} times as fast as "
        f"groupBMC (frequencies within {gap:.0e}); exact takes "
        f"{times['exact'] / times['baseline']:.2f} of a baseline fit, with errors to {error:.4f}"
    )


def main(repeats=3):
    rng, real_subjects = np.random.default_rng(0), baseline_em.real_subjects()
    for label, spread in (("weak evidence", 0.3), ("moderate", 1.5), ("strong", 5.0)):
        measure(label, rng.normal(-100, spread, (1_000, 20)), real_subjects, repeats)


if __name__ == "__main__":
    main()
