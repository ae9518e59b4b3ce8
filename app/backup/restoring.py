"""Replace a study with a backup. Running it again mends an interrupted restore.

The study's tombstones, revoked tokens and spending on X outlast a restore, and are applied to what
the backup brings.
"""

from collections.abc import Callable

from app.backup import token_rules
from app.backup.archive import SECRETS, X_TOKENS, Backup, portable
from app.stack import environment, processes, rebuild, servers
from app.stack.home import SECRET_KEY, Home
from graph.core.db import Database
from graph.core.errors import Problem
from graph.core.migrate import is_restoring
from graph.dump import importing, writing
from graph.forgetting import Ids, in_backup
from graph.state.store import Store
from graph.state.x import ledger
from workers import forget
from workers.runtime import revocations

# What a restore clears in the store, whose folder or bucket may hold other people's files too.
FOLDERS = (
    *("sources", "models", "batches", "files", "summary.json", "summaries", "keys"),
    *("tokens", "links", "sessions", "collect", "x-tokens", "x-limits"),
)


def overridden(home: Home, backup: Backup) -> list[str]:
    """The backup's settings that the environment overrides. Raises if X tokens would be lost."""
    stored, in_force = home.settings(), environment.in_force(home)
    names = [
        name
        for name, value in backup.manifest.settings.items()
        if in_force.get(name) not in (None, "", value, stored.get(name))
    ]
    if SECRET_KEY in names and any(name.startswith(X_TOKENS) for name in backup.files):
        raise Problem(
            f"The backup's X tokens need another {SECRET_KEY} than is set here; unset it, or set "
            "the one of the study that was backed up."
        )
    return names


def restore(
    db: Database, home: Home, backup: Backup, job: str, report: Callable[[str], None]
) -> dict[str, int]:
    """Return how many `users`, `tweets` and `tokens` were left out as forgotten or revoked."""
    manifest, store = backup.manifest, Store()
    key = environment.in_force(home)[SECRET_KEY]
    has_our_key = manifest.settings.get(SECRET_KEY, key) == key
    report("Emptying the study")
    withdrawn = []
    # After an interruption, the study lacks users and tokens for another reason.
    if not is_restoring(db):
        withdrawn = in_backup.withdrawn_hashes(db, backup.parts())
        if has_our_key:
            token_rules.revoke_missing(db, store, backup)
    hidden = in_backup.with_hashes(backup.parts(), writing.begin(db, job, withdrawn))
    # The supervisor starts them again, and they wait for the end and then read the new settings.
    processes.end(processes.scan(home, *processes.CLIENTS), patience=0)
    ledger.save_spending(db)
    same_key = has_our_key or SECRET_KEY in overridden(home, backup)
    spared = token_rules.to_keep(store, backup, same_key=same_key)
    # Without an active model, no scheduler on another host starts a job.
    for name in sorted(store.names(), key=lambda name: not name.endswith(".active")):
        if name.partition("/")[0] in FOLDERS and name not in spared:
            store.remove(name)
    # Before the X tokens come, so that those in the store always match the key.
    _restore_settings(home, backup)
    writing.empty(db, job)
    _restore_graph(db, home, backup, job, report)
    report("Restoring the store")
    revoked = revocations.revoked(store) - spared
    for name in backup.files:
        if name not in revoked and name.removeprefix(revocations.FOLDER) not in spared:
            store.write_chunks(name, backup.chunks(name))
    writing.upgrade(db, manifest.migrations, manifest.job)
    ledger.restore_spending(db)
    left_out = _forget_again(db, home, backup, hidden, report)
    writing.finish(db)
    return left_out | {"tokens": len(revoked.intersection(backup.files))}


def _restore_graph(
    db: Database, home: Home, backup: Backup, job: str, report: Callable[[str], None]
) -> None:
    size, last_id = backup.manifest.nodes + backup.manifest.edges, backup.manifest.last_node_id
    server = servers.importer() if size >= importing.IMPORT_ROWS else None
    if server and importing.try_import(db, server, backup.parts(), last_id, job, report):
        return

    def written(rows: int) -> None:
        report(f"Restored {rows * 10 // size * 10}% of the graph")

    new_ids = writing.id_map(last_id, home.run)
    writing.write_parts(db, backup.parts(), new_ids, written, restoring=True)


def _restore_settings(home: Home, backup: Backup) -> None:
    """Take the backup's portable settings. Secrets that it lacks stay as the study has them."""
    before = home.settings()
    replaced = portable(before).keys() - SECRETS
    local = {name: value for name, value in before.items() if name not in replaced}
    home.keep(local | portable(backup.manifest.settings))
    environment.fill_in(home, before)


def _forget_again(
    db: Database, home: Home, backup: Backup, hidden: Ids, report: Callable[[str], None]
) -> dict[str, int]:
    """Remove what the study has deleted since the backup, and count its users and tweets."""
    if not any(hidden) and in_backup.count(db, "Tombstone") == backup.tombstones:
        return {"users": 0, "tweets": 0}
    report("Looking for what was forgotten since")
    barred = in_backup.barred(db, backup.parts())
    counts = forget.erase(db, barred, hidden, report)
    if any(barred) or any(hidden):
        report("Rebuilding Neo4j's files")
        rebuild.request(home)
    return {"users": counts["users"], "tweets": counts["tweets"]}
