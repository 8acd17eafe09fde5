"""The `cohortfit` command. Each module of `commands` is one subcommand, a function `command`.

Commands import what they need when they run, so that `--help` stays quick.
"""

import logging
import os
import sys
from importlib import import_module
from pkgutil import iter_modules

import typer

from cohortfit._base.errors import Error
from cohortfit._base.progress import progress_bars
from cohortfit.cli import commands

INTERRUPTED = 130  # the exit code after Ctrl-C


def application() -> typer.Typer:
    app = typer.Typer(
        help="Fit and compare trial-by-trial models of behaviour.",
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )

    @app.callback()
    def show_progress(context: typer.Context) -> None:
        context.with_resource(progress_bars())

    for module in iter_modules(commands.__path__):
        command = import_module(f"{commands.__name__}.{module.name}").command
        app.command(module.name.strip("_").replace("_", "-"))(command)
    return app


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2, with one message."""
    logging.basicConfig(format="%(message)s")
    usual, sys.unraisablehook = sys.unraisablehook, _heed_ctrl_c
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


def _heed_ctrl_c(lost: "sys.UnraisableHookArgs") -> None:
    """Ctrl-C can land in a callback of the compiler, where Python would drop it."""
    if lost.exc_type is KeyboardInterrupt:
        _leave()
    sys.__unraisablehook__(lost)


def _leave() -> None:
    """Stores are whole at every moment, so there is no need to wait for a thread that compiles."""
    sys.stdout.flush()
    os._exit(INTERRUPTED)
