"""The `flockgraph` command. It imports only the files of the command that is run."""

import atexit
import gc
import os
import sys

import typer
lazy from pydantic import ValidationError

from app.cli.common import Study
from app.cli.groups import Commands
from app.startup_time import skip_array_libraries
from graph.core.errors import Problem, from_disk

cli = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@cli.callback()
def options(study: Study = None) -> None:
    """Load Twitter/X and Bluesky data into Neo4j, predict engagement and find bots."""


def main() -> None:
    skip_array_libraries(keep_numpy=True)
    # Full collections, during imports and at the exit, would take a fifth of a short command.
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(_skip_last_collection)
    try:
        cli()
    except Exception as error:
        if message := _explained(error):
            sys.exit(f"Error: {message}")
        raise


def _skip_last_collection() -> None:
    # torch brings extensions that report whatever is left uncollected as a leak.
    if "torch" not in sys.modules:
        gc.freeze()


def _explained(error: Exception) -> str | None:
    """One sentence for an error that the user can mend; None for a fault of ours."""
    if problem := error if isinstance(error, Problem) else from_disk(error):
        return str(problem)
    if isinstance(error, OSError):
        where = f" ({os.fsdecode(error.filename)})" if error.filename else ""
        return f"{error.strerror or error}{where}."
    if isinstance(error, ValidationError) and error.title.endswith("Settings"):
        first = error.errors()[0]
        return f"FLOCKGRAPH_{str(first['loc'][0]).upper()} is not valid: {first['msg']}."
    return None
