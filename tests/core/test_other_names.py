"""A lab's copy of a bundled engine or selector gives the same numbers and words."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

import cohortfit as cf
import cohortfit_datasets
from cohortfit import registry
from cohortfit.authoring import Engine, Selector

MODELS = ("--model", "gonogo.rw", "--model", "gonogo.noise")
RW, NOISE, SPLIT = "r/gonogo.rw.nc", "r/gonogo.noise.nc", "s/split.nc"
OF_FITS = [
    ("show", RW),
    ("verify", "r"),
    ("compare", "r", "--selector", "ffx"),
    ("average-predictions", "r"),
    ("calibrate", RW, NOISE, "--replicates", 1, "--false-positive-rate", 0.5),
    ("check-generative", RW, "--replicates", 20),
    ("check-link", RW),
    ("check-overfitting", RW),
    ("second-level", RW, "--predictors", "~ group"),
    ("differing-parameters", RW),
    ("classify", RW, "--permutations", 0, "--folds", 2),
    ("find-classes", RW, "--max-classes", 2, "--restarts", 1),
    ("compare-sessions", SPLIT),
    ("reliability", SPLIT),
    ("recover-parameters", RW, "--replicates", 1),
    ("recover-models", "r", "--replicates", 1),
    ("power", RW, "--effect", "learning_rate=1", "--subjects", 8, "--replicates", 1),
    ("line-up", "r", "--model", "gonogo.rw"),
    ("place-subject", "../trials.csv", "--task", "gonogo", "--archived", RW),
    ("export", "r", "--table", "estimates", "--out", "estimates.csv"),
    ("report", "r", "--no-checks"),
]


@pytest.fixture
def transcript(tmp_path, monkeypatch, cli):
    """What some commands print and write, with a plugin's name taken out."""
    frame = pd.read_csv(cohortfit_datasets.path("gonogo.csv")).query("trial <= 80")
    few = frame.drop_duplicates("subject").groupby("group").head(4)["subject"]
    frame = frame[frame["subject"].isin(few)]
    frame.assign(session=1 + (frame["trial"] > 40)).to_csv(tmp_path / "trials.csv", index=False)

    def run(name, original, commands):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        done = [cli(*command) for command in commands]
        texts = [f"{each.code} {each.out} {each.err}" for each in done]
        texts += [path.read_text("utf-8") for path in sorted(Path().glob("*.csv"))]
        texts += [re.sub("<img.*?>", "", p.read_text("utf-8")) for p in Path().glob("r/*.html")]
        return [re.sub(r"[\s─]+", " ", text.replace(name, original)) for text in texts]

    yield run
    registry._installed.cache_clear()


def copied(kind, name):
    fields = dict(cf.get(kind, name)) | {"name": f"lab-{name}"}
    cf.register({"engine": Engine, "selector": Selector}[kind](**fields))
    return fields["name"]


@pytest.mark.parametrize("engine", [entry["name"] for entry in cf.catalogue("engine")])
def test_an_engine(engine, transcript):
    def commands(name):
        fit = ("fit", "../trials.csv", "--task", "gonogo", "--keep", "group", "--engine", name)
        fit += ("--option", "draws=50") * (engine == "mcmc")
        split = ("--model", "gonogo.rw split:learning_rate=session name:split", "--out", "s")
        return [(*fit, *MODELS, "--out", "r"), (*fit, *split), *OF_FITS]

    expected = transcript(engine, engine, commands(engine))
    name = copied("engine", engine)
    assert transcript(name, engine, commands(name)) == expected
    assert sum(text[0] == "0" for text in expected) >= len(OF_FITS) - 2


@pytest.mark.parametrize("selector", [entry["name"] for entry in cf.catalogue("selector")])
def test_a_selector(selector, transcript):
    traits = cf.get("selector", selector)

    def commands(name):
        fit = ("fit", "../trials.csv", "--task", "gonogo", "--keep", "group", "--engine", "map")
        given = ("a=r", "b=r") if traits.wants("takes_conditions") else ("r",)
        given += ("--by", "group") * traits.wants("takes_groups")
        return [
            (*fit, *MODELS, "--out", "r"),
            ("compare", *given, "--selector", name, "--out", "r/own.nc"),
            ("show", "r/own.nc"),
            ("power", "r", "--selector", name, "--subjects", 8, "--replicates", 1),
            ("report", "r/own.nc", "--out", "r/page.html"),
        ]

    expected = transcript(selector, selector, commands(selector))
    name = copied("selector", selector)
    assert transcript(name, selector, commands(name)) == expected
    assert expected[1][0] == "0"


def test_a_selectors_own_options_are_reached_from_the_command_line(cli, tmp_path):
    (tmp_path / "evidence.csv").write_text("subject,a,b\n1,-10,-12\n2,-11,-10\n")
    done = cli("compare", tmp_path / "evidence.csv", "--option", "target_error=0.01", "--json")
    assert json.loads(json.loads(done.out)["options"])["target_error"] == 0.01


def test_every_command_finds_the_same_stores_and_subjects(tmp_path):
    frame = pd.read_csv(cohortfit_datasets.path("gonogo.csv")).query("trial <= 40")
    frame = frame.assign(subject=frame["subject"].str[3:].str.zfill(3))
    people = frame.groupby("subject", as_index=False)["group"].first()
    people.assign(subject=people["subject"].astype(int)).to_csv(table := tmp_path / "p.csv")
    cohort = cf.read(frame.drop(columns="group"), "gonogo")
    cf.fit_models(cohort, MODELS[1::2], engine="map", out=tmp_path / "study" / "fits")
    assert cf.verify(tmp_path).sizes["store"] == 3
    between = cf.compare(tmp_path, by="group", subjects=table, exclude=[1])
    assert between["subject_count"].sum() == 29 and "001" not in between["subject"]
    regressed = cf.second_level(tmp_path / "study/fits/gonogo.rw.nc", "~ group", subjects=table)
    assert regressed.sizes["term"] == 2
