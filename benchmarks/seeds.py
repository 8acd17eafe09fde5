"""iBIC over ten seeds on the cohort of Guitart-Masip et al. 2012, beside the reference maximum.

python benchmarks/seeds.py
"""

import json

import numpy as np
from common import SHARED, real_cohort

import cohortfit as cf

cohort = real_cohort("gonogo_guitartmasip2012")
reference = json.loads((SHARED / "reference" / "gonogo_group_fits.json").read_text())

print("| Model | Mean iBIC | Largest gap to the reference | Sd over seeds | `ibic_se` |")
print("|---|---|---|---|---|")
for model, expected in reference.items():
    groups = [cf.fit(cohort, model, seed=seed)["group"] for seed in range(10)]
    ibic, error = (np.array([group[name] for group in groups]) for name in ("ibic", "ibic_se"))
    gap = np.abs(ibic - expected["ibic"]).max()
    print(
        f"| `{model}` | {ibic.mean():.1f} | {gap:.2f} | {ibic.std(ddof=1):.2f} "
        f"| {error.mean():.2f} |"
    )
