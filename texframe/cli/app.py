"""Puts the commands together, and turns errors into one line and an exit status."""

import re
import sys
import warnings
from collections.abc import Sequence
from typing import Annotated

import typer

from texframe import __version__
from texframe.cli import cache, defects, evaluate, extract, new_plugin, plugins, predict, reproduce, segment
from texframe.cli.terminal import note
from texframe.core.errors import BadImages, InputError

USAGE_ERROR = 2

app = typer.Typer(
    help="Classify image textures with local patterns.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode="markdown",
)
for command in (
    evaluate.run,
    evaluate.compare,
    extract.extract,
    predict.predict,
    segment.segment,
    plugins.plugins,
    new_plugin.new_plugin,
    cache.cache,
):
    app.command()(command)
app.add_typer(defects.app, name="defects")
app.add_typer(reproduce.app, name="reproduce")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"texframe {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None: ...


def execute(arguments: Sequence[str] | None = None) -> object:
    """Run a command line and return its exit status."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(str(message).partition("\n")[0], "Warning")
            # On Windows, Typer expands wildcards only if it is left to read sys.argv itself.
            app(arguments, prog_name="texframe", obj=sys.argv[1:] if arguments is None else list(arguments))
    except SystemExit as stop:
        return stop.code or 0
    except BadImages as error:
        _list_bad_images(error)
    except InputError as error:
        note(str(error), "Error")
    except MemoryError:
        note("out of memory; use fewer parts, features or --jobs", "Error")
    except OSError as error:
        note(f"{error.filename}: {error.strerror}" if error.filename else str(error), "Error")
    return USAGE_ERROR


def _list_bad_images(error: BadImages) -> None:
    """Every file by name; but if not one image was usable, an option is the likelier fault and one line will do."""
    first, *others = error.messages
    if (
        others
        and len(error.messages) == error.total
        and len({re.sub(r".*: |\d", "", each) for each in error.messages}) == 1
    ):
        note(f"{first}; likewise the {len(others):,} other images", "Error")
        return
    for message in error.messages:
        note(message, "Error")
    if others:
        note(f"{len(error.messages)} images cannot be used; --skip-bad goes on without them", "Error")
