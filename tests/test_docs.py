"""Every `python` block in the manual runs, a page at a time, in an empty folder."""

import re
import runpy
from pathlib import Path

import pytest

import cohortfit as cf
from cohortfit import registry

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, request):
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks(page)), "utf-8")
    monkeypatch.chdir(tmp_path)
    request.addfinalizer(registry._installed.cache_clear)  # forget what the page registered
    exec(compile(script.read_text("utf-8"), script, "exec"), {"__name__": "example"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_task_pages_show_every_equation_as_it_is_declared():
    script = runpy.run_path(str(ROOT / "docs" / "refresh.py"))
    texts = {page.stem: page.read_text("utf-8") for page in script["PAGES"]}
    assert {name: script["refreshed"](text) for name, text in texts.items()} == texts
    for each in cf.catalogue("model"):
        model = cf.get("model", each["name"])
        assert [n for n in model.parameters if not re.search(rf"\b{n}\b", model.equations)] == []
        assert set(model.equations.splitlines()) <= set(texts[model.task].splitlines())
