"""The manual's analysis and reader, loaded from outside the package, work everywhere."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest
import xarray as xr

import cohortfit as cf
import cohortfit_datasets
from cohortfit import registry
from cohortfit.authoring import Fit, Fits, analysis
from cohortfit.cli import PURPOSES
from cohortfit.cli.skimming import skimmed
from cohortfit.schemas import schemas

DOCS = Path(__file__).parents[2] / "docs"
ANALYSIS, READER, *_ = re.findall(
    r"^```python\n(.*?)^```", (DOCS / "extending.md").read_text("utf-8"), re.M | re.S
)
STUDY = """
task = "gonogo"
models = "gonogo.rw"
engine = "map"
data.files = "logs"
poor_fits.poor.cut_off = 0.6
exports.tables = {}
reports.page.checks = false
"""
PLUGIN = ("--plugin", "lab.py")


@pytest.fixture(autouse=True)
def trials(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("lab.py").write_text(f"{ANALYSIS}\n{READER}", "utf-8")
    Path("logs").mkdir()
    frame = pd.read_csv(cohortfit_datasets.path("gonogo.csv")).head(6 * 240)
    for subject, rows in frame.groupby("subject"):
        words = (" ".join(f"{k}={v}" for k, v in row.items()) for row in rows.to_dict("records"))
        Path(f"logs/{subject}.log").write_text("START\n" + "".join(f"TRIAL {w}\n" for w in words))
    yield frame
    registry._installed.cache_clear()


def poor(trials, cut_off):
    fit = cf.fit(cf.read(trials, "gonogo"), "gonogo.rw", engine="map")
    found = fit["subjects/predictive_probability"].values < cut_off
    assert 0 < found.sum() < 6
    return found.tolist()


def test_both_are_short():
    assert len(ANALYSIS.splitlines()) <= 30 and len(READER.splitlines()) <= 15


def test_from_python(trials):
    cf.register("lab.py")
    cohort = cf.read("logs", "gonogo")
    xr.testing.assert_equal(cohort, cf.read(trials, "gonogo"))
    store = cf.save(cf.fit(cohort, "gonogo.rw", engine="map"), "fit.nc")
    poor_fits = cf.get("analysis", "poor_fits").run
    assert poor_fits(store, cut_off=0.6)["poor"].values.tolist() == poor(trials, 0.6)
    with pytest.raises(cf.Error, match="Did you mean 'cut_off'"):
        poor_fits(store, cutoff=0.6)
    keys = json.loads(schemas()["study.json"])["$defs"]["poor_fits"]["properties"]
    assert keys["cut_off"]["description"].startswith("The predictive probability below")


def test_from_the_command_line(trials, cli):
    fit = ("fit", "logs", "--task", "gonogo", "--model", "gonogo.rw", "--engine", "map")
    assert cli(*fit).code == 2
    assert cli(*fit, *PLUGIN).code == 0
    done = cli("poor-fits", "results", "--cut-off", 0.6, "--out", "results/poor.nc", *PLUGIN)
    verdict = f"{sum(poor(trials, 0.6))} subjects are poorly predicted."
    assert verdict in done.out and verdict in cli("show", "results/poor.nc").out
    assert "below which a subject" in cli("poor-fits", *PLUGIN, "--help").out
    registry._installed.cache_clear()
    assert "accuracy" in cli("show", "results/poor.nc").out  # without the plugin, its table


def test_from_a_study_file_to_the_report_and_the_export(trials, cli):
    Path("study.toml").write_text(STUDY)
    assert cli("run", "study.toml", "--out", "out", *PLUGIN).code == 0
    assert pd.read_csv("out/tables/poor_fits_by_subject.csv")["poor"].tolist() == poor(trials, 0.6)
    page = Path("out/page.html").read_text("utf-8")
    assert "are poorly predicted." in page and "The cut-off was 0.6." in page
    assert "<figcaption>Accuracy." in page


def test_analyses_of_a_cohort_and_of_several_fits(trials, cli):
    @analysis()
    def count(cohort: xr.Dataset, *, least: int = 1):
        return xr.Dataset({"enough": cohort["row_size"] >= least})

    @analysis(least_fits=2)
    def ranks(fits: Fits):
        assert all(isinstance(fit, Fit) for fit in fits.values())
        return xr.Dataset({"deviance": ("model", [fit.deviance for fit in fits.values()])})

    cf.register("lab.py", count, ranks)
    done = cli("count", "logs", "--task", "gonogo", "--least", 241, "--json")
    assert not any(json.loads(done.out)["enough"].values())
    Path("study.toml").write_text(f"{STUDY}count.all = {{}}\nranks.all_fits = {{}}")
    with pytest.raises(cf.Error, match="ranks needs at least 2 fits"):
        cf.run_study("study.toml", "out")
    Path("study.toml").write_text(f"{STUDY}count.all = {{}}")
    cf.run_study("study.toml", "out")
    assert cf.load("out/all.nc")["enough"].all()


def test_help_and_the_architecture_name_every_command(cli):
    analyses = [cf.get("analysis", entry["name"]) for entry in cf.catalogue("analyses")]
    assert {(a.name, a.purpose, a.description) for a in analyses} == set(skimmed())
    commands = [a.name.replace("_", "-") for a in analyses]
    page, listing = (DOCS / "architecture.md").read_text("utf-8"), cli("--help").out
    for name in [*commands, *(name for names in PURPOSES.values() for name in names)]:
        assert f"\n  {name} " in listing and f"`{name}`" in page
        assert cli(name, "--help").code == 0
    for package in Path(cf.__file__).parent.glob("*/__init__.py"):
        assert f"| `{package.parent.name}` |" in page
