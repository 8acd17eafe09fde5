from pathlib import Path

from cohortfit import schemas

PUBLISHED = Path(__file__).resolve().parents[2] / "schemas"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text("utf-8") for path in files}


def test_the_published_schemas_are_those_of_the_code(tmp_path):
    schemas.write(tmp_path)
    assert contents(PUBLISHED) == contents(tmp_path), "Run `python -m cohortfit.schemas schemas`."
