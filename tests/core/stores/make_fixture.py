"""Makes the store that pins this format version. Run it once a version, and keep them all."""

from pathlib import Path

import cohortfit as cf
import cohortfit_datasets
from cohortfit.results import FORMAT_VERSION

if __name__ == "__main__":
    cohort = cf.read(cohortfit_datasets.path("gonogo.csv"), "gonogo", where=["trial<=40"])
    fit = cf.fit(cohort.isel(subject=slice(6)), "gonogo.rw", keep=["group"], threads=1)
    print(cf.save(fit, Path(__file__).with_name(f"simulated_format_{FORMAT_VERSION}.nc")))
