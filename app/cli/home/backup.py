"""Write the graph, models, tokens and settings to one file."""

import signal
from pathlib import Path
from typing import Annotated

import typer

from app.cli import passphrase
from app.cli.common import AsJson, Study, note, print_result, require_folder
from graph.core.errors import Problem
lazy from app.backup import archive
lazy from app.backup.saving import save
lazy from app.cli.calls import TerminalContext
lazy from app.stack import environment
lazy from app.stack.home import Home


def command(
    file: Annotated[Path, typer.Argument(help="The file to write. An older backup is replaced.")],
    encrypt: Annotated[
        bool,
        typer.Option(
            "--encrypt",
            help=f"Encrypt it, and include the X tokens. Asks for a passphrase, unless "
            f"{passphrase.VARIABLE} is set, which also implies this option.",
        ),
    ] = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    secret = passphrase.from_environment()
    require_folder(file, "file")
    if file.exists() and not archive.is_replaceable(file):
        raise Problem(f"{file} exists and is no backup; remove it or name another file.")
    home = Home.find()
    # After a typing error, an empty backup would replace a good one.
    if not home.exists and environment.is_local(home, "neo4j"):
        raise Problem(f"There is no study {home.name}; `flockgraph studies` lists them.")
    if encrypt and not secret:
        secret = passphrase.typed(twice=True)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that the draft is removed.
    context = TerminalContext()
    with context.recorded("backup", {}) as job, context.display:
        context.report("Copying the graph")
        manifest = save(context.db, home, file, job.id, context.report, secret)
        job.result = manifest.counts() | {"bytes": file.stat().st_size}
    if manifest.x_tokens_left_out:
        note(f"{manifest.x_tokens_left_out:,} X tokens were left out; --encrypt includes them.")
    done = f"Backed up {manifest.contents()} to {file}, {'' if secret else 'not '}encrypted."
    print_result(job.result, done, as_json)
