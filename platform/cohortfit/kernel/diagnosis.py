"""Turns a failure inside compiled code into a message about the author's own line."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from numba.core.errors import NumbaError, UnsupportedBytecodeError

from cohortfit.kernel.blueprint import Blueprint

COMPILE_ERRORS = (NumbaError, UnsupportedBytecodeError)
_LOCATION = re.compile(r'File "([^"]+)", line (\d+):\n(?:.*\n)*?(.*)\n\s*\^')


def explain(error: Exception) -> str:
    """The first cause and the innermost line outside the kernel, from a page of Numba's types."""
    text = re.sub(r"\x1b\[[0-9;]*m", "", str(error))
    lines = [line.strip() for line in text.splitlines()]
    cause = next((line for line in lines if line and not line.startswith("Failed in")), text)
    for file, number, code in _LOCATION.findall(text):
        if Path(file).resolve().parent != Path(__file__).resolve().parent:
            return f"{cause}\n  {file}, line {number}: {code.strip()}"
    return cause


@contextmanager
def blaming(blueprint: Blueprint) -> Iterator[None]:
    """Report what goes wrong in compiling or running a model as that model's error."""
    try:
        yield
    except COMPILE_ERRORS as error:
        raise blueprint.error(f"does not compile. {explain(error)}") from None
    except IndexError:
        raise blueprint.error("indexes outside its state or a table.") from None
    except FloatingPointError:
        raise blueprint.error("gives NaN for a probability at these parameters.") from None
