"""The installed analyses, read off their source. Importing them would make `--help` slow."""

import ast
import re
from collections.abc import Iterator
from importlib.metadata import entry_points
from importlib.util import find_spec
from pathlib import Path

# From the decorator to the end of the docstring.
DECLARATION = re.compile(r'^@(?:\w+\.)?analysis\(.*?^def .*?""".*?"""', re.M | re.S)


def skimmed() -> Iterator[tuple[str, str, str]]:
    """Each one's name, purpose and description."""
    for path in _sources():
        text = path.read_text("utf-8", "replace")
        for declaration in DECLARATION.findall(text) if "analysis(" in text else ():
            try:
                function = ast.parse(declaration).body[0]
            except SyntaxError:
                continue
            assert isinstance(function, ast.FunctionDef)
            keywords = getattr(function.decorator_list[0], "keywords", ())
            said = {
                k.arg: str(k.value.value) for k in keywords if isinstance(k.value, ast.Constant)
            }
            about = said.get("description") or (ast.get_docstring(function) or "").split("\n\n")[0]
            yield said.get("name", function.name), said.get("purpose", "Other analyses"), about


def _sources() -> Iterator[Path]:
    packages = {point.module.partition(".")[0] for point in entry_points(group="cohortfit")}
    for spec in filter(None, map(find_spec, sorted(packages))):
        for folder in spec.submodule_search_locations or ():
            yield from sorted(Path(folder).rglob("*.py"))
        if spec.submodule_search_locations is None and spec.origin:
            yield Path(spec.origin)
