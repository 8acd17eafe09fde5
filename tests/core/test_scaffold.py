"""`benchmarks/fresh_plugin.py` also installs the package, in a new environment."""

import subprocess
import sys
import tomllib

import pytest


def test_the_new_package_passes_its_own_tests(cli, tmp_path):
    folder = tmp_path / "My lab-2"
    assert cli("new-plugin", folder).code == 0
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    assert project["entry-points"]["cohortfit"] == {"my_lab_2": "cohortfit_my_lab_2"}
    run = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True)
    assert b"2 passed" in run.stdout, run.stdout.decode()
    assert "pip install -e" in cli("check", folder).err


@pytest.mark.parametrize(
    ("name", "message"),
    [("full", "not empty"), ("gonogo", "taken"), ("__", "letters"), ("full/notes", "Cannot write")],
)
def test_nothing_is_overwritten_or_shadowed(cli, tmp_path, name, message):
    (tmp_path / "full").mkdir()
    (tmp_path / "full" / "notes").write_text("mine")
    result = cli("new-plugin", tmp_path / name)
    assert (result.code, message in result.err) == (2, True)
    assert [path.name for path in sorted(tmp_path.rglob("*"))] == ["full", "notes"]
