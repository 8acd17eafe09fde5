"""How far one 30 ms guess, in every other subject of Fontanesi et al. 2019, moves the group means.

Usage: python benchmarks/fast_guesses.py
"""

import numpy as np
from common import standard_fits

import cohortfit as cf

for _, cohort, model in standard_fits(["rlddm_fontanesi2019"]):
    starts, sizes = (cohort[name].values[::2] for name in ("row_start", "row_size"))
    for variant in (model, f"{model} fix:contaminant_share=0"):
        clean, shifts = cf.fit(cohort, variant)["group"], []
        for seed in range(3):
            rt = cohort["rt"].values.copy()
            rt[starts + np.random.default_rng(seed).integers(sizes)] = 0.03
            messy = cf.fit(cohort.assign(rt=("obs", rt)), variant)["group"]
            shifts.append(
                abs(messy["coefficient"] - clean["coefficient"]) / clean["coefficient_se"]
            )
        print(f"{variant}: at most {np.max(shifts):.2f} standard errors; iBIC {clean['ibic']:.1f}")
