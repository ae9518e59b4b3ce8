"""Replace the study's graph, models, tokens and settings with those of a backup.

What the study has forgotten, revoked or spent on X since then stays so.
"""

import sys
from pathlib import Path
from typing import Annotated

import typer
lazy from filelock import FileLock, Timeout

from app.cli import passphrase
from app.cli.common import AsJson, Study, note, print_result
from graph.core.errors import NotReady, Problem
lazy from app.backup import archive, restoring
lazy from app.cli.calls import TerminalContext
lazy from app.output.text_tables import counted
lazy from app.stack import environment, processes, servers
lazy from graph.core.db import Database
lazy from graph.core.migrate import Restoring
lazy from graph.dump.writing import count_contents
lazy from workers.forget import OUTSIDE


def command(
    file: Annotated[Path, typer.Argument(help="A file from `flockgraph backup`.")],
    yes: Annotated[
        bool, typer.Option("--yes", "-y", help="Replace what the study holds without asking.")
    ] = False,
    study: Study = None,
    as_json: AsJson = False,
) -> None:
    secret = passphrase.from_environment()
    note("Checking the backup")
    with archive.opened(file, lambda: secret or passphrase.typed()) as backup:
        home, manifest = servers.configure(), backup.manifest
        hidden, was_running = restoring.overridden(home, backup), processes.is_running(home)
        try:
            db = servers.connect()
        except Restoring:  # What it holds is the start of a backup, so there is nothing to lose.
            db, yes = Database(), True
        if not yes:
            _confirm(db, home.name)
        context = TerminalContext(db=db)
        try:
            with (
                FileLock(home.run / "restore.lock", timeout=0),
                context.recorded("restore", {"backed_up_at": manifest.created_at}) as job,
                context.display,
            ):
                context.report("Restoring")
                left_out = restoring.restore(db, home, backup, job.id, context.report)
                job.result = manifest.counts() | {"left_out": left_out}
        except Timeout:
            raise NotReady("Another restore of this study is running; wait for it.") from None
    if was_running:
        servers.connect(*processes.NAMES)
    for name in hidden:
        note(f"{name} is set here, which hides the backup's value.")
    if any(left_out.values()):
        users, tweets, tokens = (counted(left_out[f"{n}s"], n) for n in ("user", "tweet", "token"))
        note(f"Left out {users}, {tweets} and {tokens} that this study has forgotten or revoked.")
    if (left_out["users"] or left_out["tweets"]) and not environment.is_local(home, "neo4j"):
        note(OUTSIDE)
    if manifest.x_tokens_left_out:
        note("The backup is not encrypted, so it has no X tokens; the study keeps its own.")
    if not environment.is_local(home, "web"):
        note("Restart the study's web server, workers and scheduler to give them the settings.")
    done = f"Restored {manifest.contents()}, as {manifest.study} was at {manifest.created_at}."
    print_result(job.result, done, as_json)


def _confirm(db: Database, name: str) -> None:
    counts = count_contents(db)
    if not counts["nodes"]:
        return
    others = counted(counts["nodes"] - counts["users"] - counts["tweets"], "other node")
    users, tweets = counted(counts["users"], "user"), counted(counts["tweets"], "tweet")
    holds = f"The study {name} holds {users}, {tweets} and {others}"
    if not sys.stdin.isatty():
        raise Problem(f"{holds}; add --yes to replace them, or name another --study.")
    if not typer.confirm(f"{holds}. Replace them, with its models and tokens?", err=True):
        raise Problem("Nothing was changed; name another --study to keep both.")
