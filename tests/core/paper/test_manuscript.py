import html
import re
import shutil
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import cohortfit as cf
from cohortfit.display.sections import cells
from cohortfit.workflows.report.markup import latex, markdown

HOSTILE = r"\input{/etc/passwd} $x_1$ 100% & <b>#1</b> [a](b) ^^5c @misc{x} λ|é"


@pytest.fixture(scope="module")
def paper(fit, cohort, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paper")
    model = cf.get("model", "gonogo.rw").model_copy(
        update={
            "name": "odd",
            "description": HOSTILE,
            "citation": f"Doe 2020, J X 1:2 {HOSTILE}",
            "equations": f"y = 1\n{HOSTILE}",
        }
    )
    cf.save(fit, folder / "by_age.nc")
    cf.save(cf.fit(cohort, model, draws=1024, seed=7), folder / "odd.nc")
    cf.save(cf.fit(cohort, "gonogo.bias"), folder / "plain.nc")
    cf.report(folder, manuscript=folder / "paper")
    return folder


def test_the_studys_effects_lead_with_their_figure(paper):
    page = (paper / "report.html").read_text("utf-8")
    first = html.unescape(" ".join(re.findall(r"<li>(.*?)</li>", page)[:2]))
    assert re.search(
        r"go_bias rises with age \(0\.0\d+, 95% interval .*Fit of bias \(by_age\)", first
    )
    assert page.index("<figcaption>Each group") < page.index("<nav>")
    assert page.index("<h2>Behaviour") < page.index("<h2>Model comparison")
    assert "group patient" in page and "<b>#1" not in page


def test_the_methods_come_from_the_stores(paper):
    text = (paper / "paper/methods.md").read_text("utf-8")
    assert "40 subjects (6,400 scored responses)" in text and "lapse is fixed at 0.03" in text
    assert "draws = 1024, seed = 7" in text and "tolerance" not in text and "\n    y = 1\n" in text
    assert (
        "| learning_rate |" in text and "| 0 to 1 | logit | Normal, fitted to the cohort |" in text
    )
    bibliography = (paper / "paper/references.bib").read_text("utf-8")
    assert "@article{doe2020,\n  author = {Doe},\n  year = {2020}," in bibliography
    assert len(re.findall("^@", bibliography, re.M)) == bibliography.count("@") >= 5


def test_figures_have_journal_widths(paper):
    figures = sorted((paper / "paper/figures").glob("*.svg"))
    points = {float(re.search(r'width="([\d.]+)pt"', f.read_text("utf-8"))[1]) for f in figures}
    assert {round(each / 72 * 25.4) for each in points} == {85, 180}
    assert all(each.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for each in figures)


def test_text_stays_text():
    assert not re.search(r"\\input|(?<!\\)[$%&#^]", latex(HOSTILE))
    assert not re.search(r"(?<!\\)[<\[$|]", markdown(HOSTILE)) and markdown("1. a_b") == r"1\. a_b"


@pytest.mark.skipif(
    not shutil.which("pdflatex") or not shutil.which("pdftotext"), reason="needs LaTeX"
)
def test_latex_sets_it_as_it_was_written(paper):
    parts = ["methods", *(f"tables/{path.stem}" for path in (paper / "paper/tables").glob("*.tex"))]
    body = "".join(rf"\input{{{part}}}\clearpage" for part in parts)
    head = r"\documentclass{article}\usepackage{amssymb}\begin{document}"
    (paper / "paper/all.tex").write_text(rf"{head}{body}\end{{document}}")
    run = {"cwd": paper / "paper", "check": True, "capture_output": True, "text": True}
    subprocess.run(["pdflatex", "-halt-on-error", "-no-shell-escape", "all.tex"], **run)
    assert "input{/etc/passwd}" in subprocess.run(["pdftotext", "all.pdf", "-"], **run).stdout


def test_four_studies_have_four_headings_each(cohort, tmp_path):
    for k, name in enumerate("abcd"):
        part = cohort.isel(subject=slice(k, None, 4))
        cf.fit_models(part, ["gonogo.rw", "gonogo.noise"], engine="map", out=tmp_path / name)
    page = cf.report(tmp_path, checks=False).read_text("utf-8")
    headings = re.findall("<(?:h2|summary)>(.*?)<", page)
    assert len(set(headings)) == len(headings) and "c: Model comparison" in headings
    assert page.count("<li><b>d:</b>") >= 2 and "b: The data are simulated" in page


def test_numbers_in_a_column_share_their_decimals():
    table = pd.DataFrame(
        {"a": [0.5, 120.25, np.nan], "b": [2e-4, 3.1e-3, 0], "p": [1e-9, 0.04, 1.0]}
    )
    assert np.transpose(cells(table)).tolist() == [
        ["0.500", "120.250", ""],
        ["0.0002", "0.0031", "0.0000"],
        ["<0.001", "0.040", "1.000"],
    ]


def test_the_fitted_line_and_group_means_are_the_fits(fit, cohort):
    beta = fit["group/coefficient"].sel(parameter="go_bias").to_series()
    dots, line = cf.plots.covariate(fit).axes[0].lines
    assert dots.get_xdata().tolist() == cohort["age"].values.tolist()
    assert line.get_ydata() == pytest.approx(beta["Intercept"] + beta["age"] * line.get_xdata())
    (axes,) = cf.plots.groups(fit).axes
    means = fit["group/level_mean"].sel(parameter="learning_rate").values
    assert axes.containers[0].lines[0].get_ydata().astype(float) == pytest.approx(means)


def test_a_notebook_gets_the_reports_words_and_figures(fit, paper, monkeypatch):
    shown, shell = [], SimpleNamespace(kernel=None)
    monkeypatch.setitem(
        sys.modules, "IPython", SimpleNamespace(get_ipython=lambda: shell, version_info=(8, 0))
    )
    monkeypatch.setitem(
        sys.modules, "IPython.display", SimpleNamespace(HTML=str, display=shown.append)
    )
    cf.show(fit)
    page = (paper / "report.html").read_text("utf-8")
    parts = re.findall(r"<(?:figcaption|p|td[^>]*)>(.*?)</", shown[0])
    assert shown[0].count("<img") == 4 and all(each in page for each in parts)


def test_a_copy_with_other_steps_does_not_keep_the_equations():
    model = cf.get("model", "gonogo.full")
    assert model.model_copy(update={"name": "mine"}).equations == model.equations != ""
    assert model.model_copy(update={"value": lambda p, state, trial, go: 0.0}).equations == ""
