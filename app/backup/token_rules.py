"""Which API tokens and X tokens a restore takes from the backup, and which stay as they are.

A token that the study holds keeps its present state, such as a suspension or a newer refresh
token. One that the study has ended has a file under `revoked/`, which no restore removes.
"""

from datetime import datetime

from app import tokens
from app.backup.archive import X_TOKENS, Backup
from graph.core.db import Database
from graph.state import jobs
from graph.state.store import Store
from workers.runtime import revocations

FOLDERS = ("tokens/", X_TOKENS)


def revoke_missing(db: Database, store: Store, backup: Backup) -> None:
    """Revoke the tokens of a format 1 backup that the study no longer has.

    Version 0.1 revoked a token by only deleting its file. So a missing file means a revocation,
    unless the backup is another study's or the store was lost.
    """
    manifest, present = backup.manifest, set(store.names())
    is_intact = present or any(store.fs.exists(f"{store.root}/{name}") for name in FOLDERS)
    if manifest.format == 1 and is_intact and _is_own_backup(db, backup):
        for name in backup.files:
            if name.startswith(FOLDERS) and name not in present:
                revocations.revoke(store, name)


def to_keep(store: Store, backup: Backup, *, same_key: bool) -> set[str]:
    """The store's token files that stay: suspended, in the backup, or X's with the `same_key`."""
    names = {
        name
        for name, record in tokens.records(store).items()
        if name in backup.files or record.get("suspended_at")
    }
    return names.union(store.names(X_TOKENS) if same_key else ())


def _is_own_backup(db: Database, backup: Backup) -> bool:
    """Whether the study made this backup or a later one, or was restored from such a one."""
    made, restored = (jobs.latest(db, 1000, task) for task in ("backup", "restore"))
    times = [job["created_at"] for job in made]
    times += [job["parameters"]["backed_up_at"] for job in restored if job["state"] == "succeeded"]
    return any(job["id"] == backup.manifest.job for job in made) or any(
        datetime.fromisoformat(time) >= datetime.fromisoformat(backup.manifest.created_at)
        for time in times
    )
