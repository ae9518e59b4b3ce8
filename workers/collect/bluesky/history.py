"""Fetch the past of accounts and posts, one list after another, from where it last stopped."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from graph.core import clock
from graph.core.db import Database
from graph.core.errors import NotFound, Problem, Unavailable
from graph.ingest.formats.parse import from_records
from graph.ingest.formats.readers import appview, jetstream
from graph.ingest.formats.rows import Rows
from graph.ingest.formats.times import parse_time
from graph.ingest.sources.collecting import Recorder
from graph.state import streams
from graph.state.jobs import Run
from graph.state.store import Store
from workers.collect.bluesky import disk
from workers.collect.bluesky.api import Api, NoAnswer, Object
from workers.collect.bluesky.filling import Filler
from workers.collect.bluesky.outages import through_outages
from workers.collect.bluesky.request import HistoryRequest

WRITE_SECONDS = 3
# Replies below a post and parents above it. The reader follows them by recursion.
THREAD_DEPTH = 300
# The result names so many of the lists that are incomplete.
MAX_NAMED = 50


@dataclass(frozen=True)
class Part:
    """A list: its `method`, the `parameter` that names whose it is, and its `key` in a page."""

    method: str
    parameter: str
    key: str
    # For what is read on the account's own server, which alone gives each record's address.
    collection: str | None = None


_RECORDS = ("com.atproto.repo.listRecords", "repo", "records")
PARTS = {
    "posts": Part("app.bsky.feed.getAuthorFeed", "actor", "feed"),
    "likes": Part(*_RECORDS, "app.bsky.feed.like"),
    "follows": Part(*_RECORDS, "app.bsky.graph.follow"),
    "followers": Part("app.bsky.graph.getFollowers", "actor", "followers"),
    "thread": Part("app.bsky.feed.getPostThread", "uri", "thread"),
    "likers": Part("app.bsky.feed.getLikes", "uri", "likes"),
    "reposters": Part("app.bsky.feed.getRepostedBy", "uri", "repostedBy"),
    "quotes": Part("app.bsky.feed.getQuotes", "uri", "posts"),
}
# An account may have millions of followers.
USUAL = [name for name in PARTS if name != "followers"]


class Progress(BaseModel):
    """The `Cursor` node: the `lists` done, and the next `page` and the `items` of the next."""

    lists: int = 0
    page: str | None = None
    items: int = 0
    # The items fetched of each of PARTS, in their order.
    counts: list[int] = [0] * len(PARTS)
    rejected: int = 0
    # The numbers of the lists that are incomplete, and the reason for each.
    incomplete: list[int] = []
    reasons: list[str] = []


def run(db: Database, job: Run) -> dict[str, Any]:
    """Return the items of each part, `rejected`, `filled`, `unfilled` and what is `incomplete`."""
    history = History(db, job)
    try:
        with history.api, closing(history.filler):
            return history.fetch()
    finally:
        with suppress(Unavailable):  # What is left undone is noted in the store.
            history.recorder.tidy(now=True)


class History:
    def __init__(self, db: Database, job: Run) -> None:
        self.db, self.job, self.request = db, job, HistoryRequest(**job.parameters)
        # The same work has the same cursor, so repeating a command resumes it.
        work = hashlib.sha256(repr(replace(self.request, min_free=0)).encode()).hexdigest()[:12]
        self.cursor = f"bluesky-{work}"
        self.progress = Progress(**streams.take_cursor(db, self.cursor, job.id))
        self.recorder = Recorder(db, Store(), "bluesky", work, query=f"history {work}")
        self.filler = Filler(self.recorder, job, self.request.api_url, streamed=False)
        self.api = Api(self.request.api_url, stop=job.stop)
        self.pages: list[Object] = []
        self.write_at = time.monotonic() + WRITE_SECONDS

    def fetch(self) -> dict[str, Any]:
        request, progress = self.request, self.progress
        lists = [
            (name, owner)
            for owner in (*request.accounts, *request.posts)
            for name in request.history
            if (PARTS[name].parameter == "uri") == owner.startswith("at://")
        ]
        for name, owner in lists[progress.lists :]:
            try:
                self._fetch_list(name, owner, f"List {progress.lists + 1:,} of {len(lists):,}")
            except (NoAnswer, NotFound) as error:
                # One account's server may be gone for good, but nothing comes without the AppView.
                if isinstance(error, NoAnswer) and not PARTS[name].collection:
                    self._write()
                    raise Unavailable(f"{error}; the same command resumes later.") from None
                progress.incomplete.append(progress.lists)
                progress.reasons.append(str(error))
            progress.lists, progress.page, progress.items = progress.lists + 1, None, 0
        self._write()
        self.filler.want_all("User")
        self.filler.want_all("Tweet")
        self.filler.finish()
        through_outages(self.job, streams.drop_cursor, self.db, self.cursor)
        incomplete = [
            f"The list of {' of '.join(lists[number])} is incomplete: {reason}."
            for number, reason in zip(progress.incomplete, progress.reasons, strict=True)
        ]
        if (more := len(incomplete) - MAX_NAMED) > 0:
            incomplete[MAX_NAMED:] = [f"{more:,} more lists are incomplete."]
        return dict(zip(PARTS, progress.counts, strict=True)) | {
            "rejected": progress.rejected,
            "filled": self.filler.filled,
            "unfilled": self.filler.waiting,
            "incomplete": incomplete,
        }

    def _fetch_list(self, name: str, owner: str, place: str) -> None:
        part, request, progress = PARTS[name], self.request, self.progress
        since, until = request.since or 0, request.until or float("inf")
        self.job.report(f"{place}: {name}")
        for page in self._pages(part, owner):
            items = page.get(part.key) or []
            items = items if isinstance(items, list) else [items]
            times = [*map(_time, items)]
            wanted = [
                item for item, at in zip(items, times, strict=True) if not at or since <= at < until
            ]
            kept = wanted[: request.limit - progress.items]
            self.pages.append(page | {part.key: kept, "part": name, "owner": owner})
            progress.page, progress.items = page.get("cursor"), progress.items + len(kept)
            progress.counts[list(PARTS).index(name)] += len(kept)
            # Lists come newest first.
            is_past = bool(times) and all(at and at < since for at in times)
            has_more = bool(progress.page) and not is_past
            if progress.items == request.limit and (has_more or len(wanted) > len(kept)):
                raise NotFound(f"--limit ended it at {request.limit:,}")
            if not has_more:
                return
            self.job.report(f"{place}: {progress.items:,} {name}")
            self._write_if_due()

    def _pages(self, part: Part, owner: str) -> Iterator[Object]:
        self._write_if_due()
        whose: dict[str, Any] = {part.parameter: owner}
        if part.key == "thread":
            depths = {"depth": THREAD_DEPTH, "parentHeight": THREAD_DEPTH}
            return iter([self.api.call(part.method, None, **whose | depths)])
        if part.collection:
            whose["collection"] = part.collection
            whose["server"] = self.api.server_of(owner, self.request.plc_url)
        return self.api.pages(part.method, cursor=self.progress.page, **whose)

    def _write_if_due(self) -> None:
        if time.monotonic() >= self.write_at:
            self._write()

    def _write(self) -> None:
        """Write the pages, and only then the progress."""
        while disk.room_or_pause(self.db, self.job, self.request.min_free) < 0:
            pass
        part, self.pages = from_records(self.pages, _read), []
        if len(part.batch):
            through_outages(self.job, self.recorder.write, part.batch)
        self.progress.rejected += part.rejects.height
        values = self.progress.model_dump()
        through_outages(self.job, streams.save_cursor, self.db, self.cursor, self.job.id, values)
        self.write_at = time.monotonic() + WRITE_SECONDS


def _time(item: Any) -> int | None:
    """When a list's item was made, in epoch milliseconds; None for a profile or a thread."""
    with suppress(Problem, TypeError, AttributeError):
        if "did" in item or "thread" in item.get("$type", ""):
            return None
        is_repost = "by" in item.get("reason", ())
        view = item["reason"] if is_repost else item.get("post", item)
        record = view.get("record") or view.get("value") or view
        return clock.to_millis(parse_time(jetstream.first_seen(record, view.get("indexedAt"))))
    return None


def _read(page: Object, rows: Rows) -> None:
    rows.set_crawl_time(clock.iso(clock.now()))
    part, owner = PARTS[page["part"]], page["owner"]

    def add_record(item: Object, rows: Rows) -> None:
        # Only the key is taken from the address, as a server must not speak for other accounts.
        commit = {"collection": part.collection, "rkey": item["uri"].rpartition("/")[2]}
        commit |= {"operation": "create", "record": item["value"]}
        jetstream.add_commit(owner, commit, rows, is_old=True)

    if part.collection:
        rows.each(page[part.key], add_record)
    else:
        appview.read({"feed": page["thread"]} if part.key == "thread" else page, rows)
