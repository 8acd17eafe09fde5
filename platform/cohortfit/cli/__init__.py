"""The `cohortfit` command. Each analysis is a subcommand, as is each function of `commands`.

A command is built, and what it needs imported, only when it is asked for. So `--help` stays quick.
"""

import atexit
import gc
import io
import logging
import os
import sys
from importlib import metadata
from itertools import pairwise
from typing import Any

import typer
from typer.core import TyperGroup

import cohortfit
from cohortfit._base.errors import Error
from cohortfit._base.progress import progress_bars
from cohortfit.cli import commands, datasets

INTERRUPTED = 130  # the exit code after Ctrl-C
PLAIN: dict[str, Any] = {"add_completion": False, "rich_markup_mode": None}
# The headings of `--help`, with the commands that are no analyses.
PURPOSES = {
    "Read and fit": ["demo", "data", "validate", "fit", "run"],
    "Behaviour": [],
    "Compare models": [],
    "Groups and sessions": [],
    "Check a fit": ["regressors"],
    "Plan a study": [],
    "Across studies": ["index"],
    "Results": ["show", "report", "export", "export-events", "verify"],
    "Plugins": ["list", "new-plugin", "check"],
}


def _own(name: str) -> Any:
    """A function, or a module of subcommands."""
    if name == "data":
        return datasets
    return getattr(commands, "list_" if name == "list" else name.replace("-", "_"))


def listing() -> dict[str, list[tuple[str, str]]]:
    """Each command's name and description, by purpose."""
    from cohortfit.cli.skimming import skimmed

    rows: dict[str, list[tuple[str, str]]] = {purpose: [] for purpose in PURPOSES}
    for name, purpose, description in skimmed():
        rows.setdefault(purpose, []).append((name.replace("_", "-"), description))
    for purpose, names in PURPOSES.items():
        rows[purpose] += [(name, _own(name).__doc__) for name in names]
    return {purpose: own for purpose, own in rows.items() if own}


class Commands(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        files = [file for flag, file in pairwise(args) if flag == "--plugin"]
        files += [word.partition("=")[2] for word in args if word.startswith("--plugin=")]
        if files:  # loaded first, since the command may be one of theirs
            cohortfit.register(*files)
        return super().resolve_command(ctx, args)

    def get_command(self, ctx: Any, name: str) -> Any:
        own = [each for names in PURPOSES.values() for each in names]
        if name in own:
            command = _own(name)
        else:
            from cohortfit.cli.analyses import command_for

            command = command_for(name, own)
        app = typer.Typer(name=name, help=command.__doc__, no_args_is_help=True, **PLAIN)
        for each, function in getattr(command, "COMMANDS", {name: command}).items():
            app.command(each)(function)
        return typer.main.get_command(app)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        for purpose, rows in listing().items():
            with formatter.section(purpose):
                formatter.write_dl([(name.ljust(20), text) for name, text in rows])


def _version(asked: bool) -> None:
    if asked:
        print(f"cohortfit {metadata.version('cohortfit')}")
        raise typer.Exit


def application() -> typer.Typer:
    app = typer.Typer(
        cls=Commands,
        help="Fit and compare trial-by-trial models of behaviour.",
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        **PLAIN,
    )

    @app.callback()
    def start(
        context: typer.Context,
        version: bool = typer.Option(
            False, "--version", callback=_version, help="Print the version."
        ),
    ) -> None:
        context.with_resource(progress_bars())

    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2, with one message."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # redirected on Windows, it could not hold "λ"
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    usual, sys.unraisablehook = sys.unraisablehook, _heed_ctrl_c
    thresholds = gc.get_threshold()
    # Imports make many objects and no garbage. Looking for some, then and at exit, costs a quarter.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        application()(arguments, prog_name="cohortfit")
    except Error as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            _leave()
        raise
    finally:
        sys.unraisablehook = usual
        gc.set_threshold(*thresholds)


def _heed_ctrl_c(lost: "sys.UnraisableHookArgs") -> None:
    """Ctrl-C can land in a callback of the compiler, where Python would drop it."""
    if lost.exc_type is KeyboardInterrupt:
        _leave()
    sys.__unraisablehook__(lost)


def _leave() -> None:
    """Stores are whole at every moment, so there is no need to wait for a thread that compiles."""
    sys.stdout.flush()
    os._exit(INTERRUPTED)
