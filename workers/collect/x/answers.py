"""Put X's answers into the graph, through the reader and the writer that `load` uses."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from graph.core.clock import iso, now
from graph.core.db import Database
from graph.ingest.batch import Batch
from graph.ingest.formats.parse import from_records
from graph.ingest.formats.readers import api_v2
from graph.ingest.writer import write
from graph.state.x.ids import stored
from workers.collect.x.client import kind_of

Object = dict[str, Any]
# Deleted or never made; protected; suspended. No other error says anything about its item.
_DELETED = "resource-not-found"
_GONE = (_DELETED, "not-authorized-for-resource", "resource-unavailable")
# Neo4j takes a queue at one lock for a deadlock, and its retries can starve the stream.
_writing = threading.Lock()


@dataclass
class Answer:
    """The body of a call to `path`."""

    path: str
    body: Object

    def __post_init__(self) -> None:
        data, includes = self.body.get("data") or [], self.body.get("includes") or {}
        self.data: list[Object] = data if isinstance(data, list) else [data]
        self.posts: list[Object] = includes.get("tweets") or includes.get("posts") or []
        self.users: list[Object] = includes.get("users") or []
        self.at = iso(now())
        self.returned = {str(i.get(key)).lower() for i in self.data for key in ("id", "username")}
        self._protected = {user.get("id") for user in self.users if user.get("protected")}

    def errors(self, gone: bool) -> set[str]:
        """The ids or handles that are missing for being gone, or else for any other error."""
        return self._missing(lambda kind: (kind in _GONE) == gone)

    def deleted(self) -> set[str]:
        """Those of the ids that are gone for being deleted, rather than hidden."""
        return self._missing(lambda kind: kind == _DELETED)

    def _missing(self, is_wanted: Callable[[str], bool]) -> set[str]:
        return {
            str(error.get("resource_id") or error.get("value")).lower()
            for error in self.body.get("errors") or ()
            if is_wanted(kind_of(error)) and not error.get("field")
        } - self.returned

    def hides(self, item: Object) -> bool:
        """Whether X sent what must not be kept: it is withheld, or a protected account's post."""
        return bool(item.get("withheld")) or item.get("author_id", "") in self._protected

    def record(self) -> Object:
        """As twarc would have saved it."""
        data, posts, users = (
            [item for item in items if not self.hides(item)]
            for items in (self.data, self.posts, self.users)
        )
        stamp = {"url": self.path, "retrieved_at": self.at}
        return {"data": data, "includes": {"tweets": posts, "users": users}, "__twarc": stamp}


def store(db: Database, answers: list[Answer]) -> int:
    """Write the answers, and return how many of their items were unreadable."""
    if not (records := [answer.record() for answer in answers if answer.data]):
        return 0
    part = from_records(records, api_v2.read)
    with _writing:
        return part.rejects.height + write(db, part.batch).conflicts.height


def purge(db: Database, ids: set[str], deleted: set[str], *, users: bool) -> set[str]:
    """Remove those of these users or posts that are stored, and return them.

    Only posts among `deleted` go for good. X also reports a deactivated account as deleted.
    """
    if doomed := stored(db, "User" if users else "Tweet", list(ids)):
        reversible = [users or id not in deleted for id in doomed]
        kind = "user" if users else "record"
        deletes = pl.DataFrame({"id": doomed, "kind": kind, "reversible": reversible})
        write(db, Batch({"deletes": deletes}))
    return set(doomed)
