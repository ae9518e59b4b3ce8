"""Replace a study with a backup. Every step starts afresh, so a repeat mends an interruption."""

from collections.abc import Callable

from app.backup.archive import Backup, portable
from app.stack import environment, processes
from app.stack.home import SECRET_KEY, Home
from graph.db import Database
from graph.dump import writing
from graph.errors import Problem
from ml.store import Store

# What a restore clears in the store, whose folder or bucket may hold other people's files too.
FOLDERS = (
    *("models", "batches", "files", "summary.json", "keys"),
    *("tokens", "links", "sessions", "collect", "x-tokens", "x-limits"),
)


def overridden(home: Home, backup: Backup) -> list[str]:
    """The backup's settings that the environment hides. Refuses if X's tokens would be lost."""
    kept, ours = home.settings(), environment.in_force(home)
    names = [
        name
        for name, value in backup.manifest.settings.items()
        if ours.get(name) not in (None, "", value, kept.get(name))
    ]
    if SECRET_KEY in names and any(name.startswith("x-tokens/") for name in backup.files):
        raise Problem(
            f"The backup's X tokens need another {SECRET_KEY} than is set here; unset it, or set "
            "the one that `unzip -p FILE manifest.json` shows."
        )
    return names


def restore(
    db: Database, home: Home, backup: Backup, job: str, report: Callable[[str], None]
) -> None:
    manifest, store = backup.manifest, Store()
    report("Emptying the study")
    writing.begin(db, job)
    # The supervisor starts them again, and they wait for the end and then read the new settings.
    processes.end(processes.scan(home, *processes.CLIENTS), patience=0)
    # Without an active model, no scheduler on another host starts a job.
    for name in sorted(store.names(), key=lambda name: not name.endswith(".active")):
        if name.partition("/")[0] in FOLDERS:
            store.remove(name)
    writing.empty(db, job)

    def written(rows: int) -> None:
        report(f"Restored {rows * 10 // (manifest.nodes + manifest.edges) * 10}% of the graph")

    writing.write_parts(db, backup.parts(), manifest.last_node_id, home.run, written)
    report("Restoring the store")
    for name in backup.files:
        store.write_chunks(name, backup.chunks(name))
    before = home.settings()
    local = {name: before[name] for name in before.keys() - portable(before).keys()}
    home.keep(local | {SECRET_KEY: before[SECRET_KEY]} | portable(manifest.settings))
    environment.fill_in(home, before)
    writing.finish(db, manifest.migrations, manifest.job)
