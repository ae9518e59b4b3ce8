"""Put X's answers into the graph, through the reader and the writer that `load` uses."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import polars as pl

from graph.core.clock import iso, now
from graph.core.lookups import existing_ids
from graph.ingest.batch import Batch
from graph.ingest.formats.parse import from_records
from graph.ingest.formats.readers import api_v2
from graph.ingest.sources.collecting import Recorder
from workers.collect.x.client import kind_of

Object = dict[str, Any]
# Deleted or never made; protected; suspended. No other error says anything about its item.
_DELETED = "resource-not-found"
_GONE = (_DELETED, "not-authorized-for-resource", "resource-unavailable")
# Neo4j takes a queue at one lock for a deadlock, and its retries can starve the stream.
_write_lock = threading.Lock()


@dataclass
class Answer:
    """X's JSON answer to a call of `path`: its `data`, and the included `posts` and `users`."""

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

    def gone(self) -> set[str]:
        """The ids or handles that are missing for being deleted, protected or suspended."""
        return self._missing(lambda kind: kind in _GONE)

    def failed(self) -> set[str]:
        """The ids or handles that are missing for any other error."""
        return self._missing(lambda kind: kind not in _GONE)

    def deleted(self) -> set[str]:
        """Those of the `gone` ids that were deleted, rather than hidden."""
        return self._missing(lambda kind: kind == _DELETED)

    def _missing(self, is_wanted: Callable[[str], bool]) -> set[str]:
        return {
            str(error.get("resource_id") or error.get("value")).lower()
            for error in self.body.get("errors") or ()
            if is_wanted(kind_of(error)) and not error.get("field")
        } - self.returned

    def must_not_keep(self, item: Object) -> bool:
        """Whether an item is withheld, or is a protected account's post."""
        return bool(item.get("withheld")) or item.get("author_id", "") in self._protected

    def record(self) -> Object:
        """The answer as twarc would have saved it, which the reader of API v2 takes."""
        data, posts, users = (
            [item for item in items if not self.must_not_keep(item)]
            for items in (self.data, self.posts, self.users)
        )
        stamp = {"url": self.path, "retrieved_at": self.at}
        return {"data": data, "includes": {"tweets": posts, "users": users}, "__twarc": stamp}


def store(recorder: Recorder, answers: list[Answer]) -> int:
    """Write the answers, and return how many of their items were unreadable."""
    if not (records := [answer.record() for answer in answers if answer.data]):
        return 0
    part = from_records(records, api_v2.read)
    with _write_lock:
        return part.rejects.height + recorder.write(part.batch).conflicts.height


def purge(recorder: Recorder, ids: set[str], deleted: set[str], *, users: bool) -> set[str]:
    """Remove those of these users or posts that are stored, and return them.

    Only posts among `deleted` go for good. X also reports a deactivated account as deleted.
    """
    if stored := existing_ids(recorder.db, "User" if users else "Tweet", list(ids)):
        reversible = [users or id not in deleted for id in stored]
        kind = "user" if users else "record"
        deletes = pl.DataFrame({"id": stored, "kind": kind, "reversible": reversible})
        recorder.write(Batch({"deletes": deletes}))
    return set(stored)
