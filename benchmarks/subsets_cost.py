"""`differing_parameters` from a fit of the Albrecht cohort, with 6 parameters and with 12."""

import time

import numpy as np
from common import real_cohort

import cohortfit as cf

cohort = real_cohort("gonogo_albrecht2016")
cohort["half"] = "obs", np.where(cohort["trial"] > cohort["trial"].median(), "late", "early")
six = cf.get("model", "gonogo.full")
names = cf.fit(cohort.isel(subject=[0]), six, engine="map")["subjects/parameter"].values
for model in (six, six.variant(split=dict.fromkeys(names, "half"))):
    start = time.process_time()
    fit = cf.fit(cohort, model, threads=1)
    fitted = time.process_time()
    subsets = cf.differing_parameters(fit, threads=1).sizes["subset"]
    print(
        f"{subsets} subsets: {time.process_time() - fitted:.1f} s; the fit {fitted - start:.1f} s"
    )
