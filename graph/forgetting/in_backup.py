"""Find in a backup's graph the users and tweets that the study has removed since."""

from collections.abc import Callable, Iterable
from functools import partial

from graph import forgetting
from graph.core.db import Database
from graph.dump.parts import Group
from graph.forgetting import NOBODY, Ids
from graph.ingest.writer.transaction import deletion_hash

Dump = Iterable[list[Group]]


def barred(db: Database, dump: Dump) -> Ids:
    """The dump's ids that have a tombstone in this graph."""
    return _select_ids(dump, partial(forgetting.tombstoned, db))


def withdrawn_hashes(db: Database, dump: Dump) -> list[str]:
    """The hashes of the dump's ids that this graph has withdrawn. Ask before it is emptied."""
    ids = _select_ids(dump, partial(forgetting.withdrawn, db)) if count(db, "Notice") else NOBODY
    hashes = [deletion_hash("user", user) for user in ids.users]
    return hashes + [deletion_hash("record", record) for record in ids.tweets]


def with_hashes(dump: Dump, hashes: set[str]) -> Ids:
    """The dump's ids that have one of these deletion hashes."""

    def matching(kind: str, ids: list[str]) -> set[str]:
        return {id for id in ids if deletion_hash(kind, id) in hashes}

    return _select_ids(dump, matching) if hashes else NOBODY


def count(db: Database, label: str) -> int:
    return db.value(f"MATCH (n:{label}) RETURN count(n)")


def _select_ids(dump: Dump, select: Callable[[str, list[str]], set[str]]) -> Ids:
    """The dump's ids that `select(kind, ids)` returns, for the kinds "user" and "record"."""
    selected = Ids([], [])
    for part in dump:
        users, records = [], []
        for group in part:
            if group.of == "edges":
                lists = (ids for ids in group.column("records") if isinstance(ids, list))
                records += [id for ids in lists for id in ids]
            elif "User" in group.labels:
                users += group.column("id")
            elif "Tweet" in group.labels:
                records += group.column("id")
        selected.users.extend(select("user", users))
        selected.tweets.extend(select("record", records))
    return selected
