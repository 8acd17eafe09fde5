import shutil

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import cohortfit as cf
from cohortfit.analyses.across.pooling import pool
from cohortfit.workflows.summaries import summarise

MODELS = ("gonogo.rw", "gonogo.bias")
QUICK = {"engine": "em-laplace", "threads": 1}


def simulated(seed, go_bias, subjects=10):
    rng = np.random.default_rng(seed)
    parameters = {
        "learning_rate": special.expit(rng.normal(-1, 0.7, subjects)),
        "sensitivity": np.exp(rng.normal(1.2, 0.5, subjects)),
        "lapse": 0.02,
        "go_bias": go_bias * rng.normal(1, 0.2, subjects),
    }
    return cf.simulate("gonogo.bias", parameters, trials=160, seed=seed)


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    """Three studies with the same ids. Only the last has a go bias."""
    root = tmp_path_factory.mktemp("archive")
    for seed, (study, go_bias) in enumerate({"east": 0, "north": 0, "south/2020": 2}.items()):
        fits = [cf.fit(simulated(seed, go_bias), model, **QUICK) for model in MODELS]
        for model, fit in zip(MODELS, fits, strict=True):
            cf.save(fit, root / study / f"{model}.nc")
        cf.save(cf.compare(fits), root / study / "comparison.nc")
    return root


@pytest.fixture
def east(archive):
    return cf.load(archive / "east" / "gonogo.rw.nc")


def test_the_index_reads_cards_alone_and_lists_bad_files(archive, tmp_path, cli):
    shutil.copytree(archive / "east", tmp_path, dirs_exist_ok=True)
    store = tmp_path / "gonogo.rw.nc"
    ibic, whole = cf.load(store)["group/ibic"].item(), store.read_bytes()
    end = whole.rindex(b'{"sha256"')
    store.write_bytes(whole[:100] + bytes(end - 100) + whole[end:])
    (tmp_path / "notes.nc").write_text("not a store")
    index = cf.index_stores(tmp_path).to_dataframe()
    assert index["kind"].tolist() == ["comparison", "fit", "fit", ""]
    assert index.loc[str(store), ["subjects", "trials", "ibic"]].tolist() == [10, 1600, ibic]
    assert "notes.nc is not a cohortfit store" in cli("index", tmp_path).out


def test_equal_ids_stay_different_people(archive, east, tmp_path):
    lined = cf.line_up(archive, "gonogo.rw")
    assert lined["study"].values.tolist() == ["east", "north", "south/2020"]
    assert len(set(lined["person"].values)) == 30 and len(set(lined["subject"].values)) == 10
    assert (lined["estimate"].sel(person="east/s002") == east["subjects/estimate"][1]).all()
    assert (lined["coefficient"].sel(study="east") == east["group/coefficient"]).all()
    xr.testing.assert_identical(cf.load(cf.save(lined, tmp_path / "lined.nc")), lined)
    assert summarise(lined) and cf.export(lined, tmp_path / "lined.xlsx")


def test_every_way_to_name_studies_agrees(archive, tmp_path):
    stores = sorted(archive.rglob("gonogo.rw.nc"))
    flat = [shutil.copy(store, tmp_path / f"{k}.nc") for k, store in enumerate(stores)]
    expected = cf.meta_analysis(archive, "gonogo.rw")["estimate"]
    named = dict(zip("abc", flat, strict=True))
    for studies in (
        stores,
        tmp_path,
        named,
        map(cf.load, flat),
        cf.line_up(flat),
        cf.index_stores(flat),
    ):
        xr.testing.assert_equal(cf.meta_analysis(studies)["estimate"], expected)


def test_meta_analysis_pools_the_stored_coefficients(archive, cli):
    groups = [cf.load(p)["group"].sel(parameter="go_bias") for p in archive.rglob("*bias.nc")]
    y, se = (np.array([g[n].item() for g in groups]) for n in ("coefficient", "coefficient_se"))
    found = cf.meta_analysis(archive, "gonogo.bias").sel(parameter="go_bias")
    for name, value in pool(y, se**2, "reml").items():
        assert found[name].item() == pytest.approx(value, rel=1e-5)
    assert found["i_squared"] > 0.9
    assert "differ in go_bias" in cli("meta-analysis", archive, "--model", "gonogo.bias").out


def test_model_frequencies_differ_only_where_they_were_made_to(archive, cli):
    goer, studies = cf.get("model", "gonogo.bias").variant("goer", fix={"go_bias": 2}), {}
    for store in sorted(archive.rglob("gonogo.rw.nc")):
        studies[store.parent.name] = [store, cf.fit(cf.load(store)["cohort"], goer, **QUICK)]
    alike = cf.compare_studies({name: studies[name] for name in ("east", "north")})
    different = cf.compare_studies(studies)
    assert alike["probability_same"] > 0.5
    assert different["probability_same"] < 0.01 and different.sizes["subject"] == 30
    assert "south/2020" in cli("compare-studies", archive).out


def test_one_name_with_two_definitions_is_never_pooled(archive, east):
    impostor = cf.get("model", "gonogo.noise").variant("gonogo.rw", fix={"lapse": 0.2})
    other = [cf.fit(simulated(9, 0), model, **QUICK) for model in (impostor, "gonogo.bias")]
    studies = {"east": archive / "east", "other": other}
    for analysis in (cf.line_up, cf.meta_analysis):
        with pytest.raises(cf.Error, match="one definition in the study 'east'"):
            analysis(studies, "gonogo.rw")
    with pytest.raises(cf.Error, match="one definition"):
        cf.compare_studies(studies)


def test_what_cannot_be_pooled_is_refused(archive, east):
    alone = cf.fit(simulated(9, 0), "gonogo.rw", engine="map", threads=1)
    for studies, options, cause in [
        (archive, {}, "Name the model"),
        (archive, {"model": "gonogo.full"}, "Unknown fit"),
        (archive, {"model": "gonogo.rw", "term": "age"}, "Unknown term 'age'"),
        (archive, {"method": "fixed"}, "Unknown method"),
        ([east], {}, "at least two"),
        ({"a": east, "b": east}, {}, "count twice"),
        ([east, alone], {}, "no group prior"),
    ]:
        with pytest.raises(cf.Error, match=cause):
            cf.meta_analysis(studies, **options)
    with pytest.raises(cf.Error, match=r"Not every study has a fit of gonogo\.bias"):
        cf.compare_studies({"east": archive / "east", "other": alone})


def test_new_subjects_match_quadrature_under_the_archived_prior(east):
    cohort, z = simulated(7, 0, subjects=3), np.linspace(-6, 6, 241)
    mean, sd = east["group/coefficient"].values[0], east["group/sd"].values
    grid = {
        "learning_rate": xr.DataArray(special.expit(mean[0] + sd[0] * z), dims="a"),
        "sensitivity": xr.DataArray(np.exp(mean[1] + sd[1] * z), dims="b"),
    }
    mass = stats.norm.pdf(z) * (z[1] - z[0])
    joint = np.exp(cf.log_likelihood(cohort, "gonogo.rw", grid).values) * np.outer(mass, mass)
    scored = cf.score_cohort(cohort, east, threads=1)
    assert scored["subjects/log_evidence"].values == pytest.approx(
        np.log(joint.sum((1, 2))), abs=0.08
    )
    assert scored["group/parameter_count"] == 0

    placed = cf.place_subject(cohort, east, "s002", threads=1)
    posterior = joint[1].sum(1) / joint[1].sum()
    rate = placed.sel(subject="s002", parameter="learning_rate")
    ends = 100 * special.ndtr(np.interp([0.025, 0.975], posterior.cumsum() - posterior / 2, z))
    assert rate["z"] == pytest.approx(posterior @ z, abs=0.05)
    assert [rate["percentile_lower"], rate["percentile_upper"]] == pytest.approx(ends, abs=2)
    assert rate["information"] == pytest.approx(1 - np.cov(z, aweights=posterior, ddof=0), abs=0.05)
    assert "s002" in summarise(placed)[0].table["subject"].values


def test_a_subject_whom_the_model_cannot_explain_is_flagged(east):
    cohort = simulated(7, 0, subjects=1)
    perverse = cohort.assign(outcome=-cohort["outcome"])
    assert "may not apply" in summarise(cf.place_subject(perverse, east))[0].warnings[-1]
