import pytest

import cohortfit as cf
import cohortfit_datasets


@pytest.fixture(scope="session")
def example_fit():
    cohort = cf.read(cohortfit_datasets.path("gonogo.csv"), "gonogo").isel(subject=slice(10))
    return cf.fit(cohort, "gonogo.rw", engine="em-laplace", keep="group", threads=1)


@pytest.fixture
def orphan(example_fit, tmp_path):
    """The store of a model whose plugin is not installed."""
    fit = example_fit.copy()
    spec = fit.attrs["model_spec"].replace("gonogo.rw", "lab.secret").replace('"q":', '"secret":')
    fit.attrs = fit.attrs | {
        "model": "lab.secret",
        "definition": "0" * 16,
        "model_spec": spec.replace(fit.attrs["definition"], "0" * 16),
    }
    return cf.save(fit, tmp_path / "orphan.nc")
