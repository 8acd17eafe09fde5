from typing import Any

from cohortfit._base.errors import DataError
from cohortfit.cli.output import Json, print_result
from cohortfit.cli.plugins import Plugins
from cohortfit.cli.reading import takes_files


@takes_files
def command(request: dict[str, Any], plugin: Plugins = None, as_json: Json = False) -> None:
    """List every problem in trial files, then summarise what they hold."""
    from cohortfit.data.reading import validate

    result = validate(**request)
    print_result(result, as_json)
    if count := result.attrs["errors"]:
        raise DataError(f"The files cannot be read: {count:,} error{'s' * (count > 1)}.")
