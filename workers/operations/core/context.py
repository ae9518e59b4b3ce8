"""What an operation may use while it runs."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graph.snapshot.slice import Slice
from workers.operations.core.roles import NotPermitted, Role
lazy from graph.core.db import Database
lazy from graph.query.guard.suspects import OWNER
lazy from graph.snapshot.cache import SnapshotCache
lazy from graph.snapshot.files import Snapshot
lazy from graph.snapshot.following import Follower
lazy from graph.state import jobs
lazy from graph.state.store import Store
lazy from ml.core.registry import Registry
lazy from workers.app import submit


@dataclass(frozen=True)
class Queued:
    """The reply of an operation whose work has gone to a worker."""

    job_id: str


class Context:
    """The study, as a worker reaches it. The command line and the web server each extend this."""

    role = Role.admin
    # The name that the caller's labels are kept under.
    coder = "owner"
    # The record of the work under way: set in a worker, and inside `recorded`.
    job: jobs.Run

    def __init__(self, **ready: Any) -> None:
        """`ready` may give the `db`, `store`, `role` or `job`."""
        vars(self).update(ready)

    @cached_property
    def caller(self) -> str:
        """The id of the caller's token, which a saved query keeps as its author."""
        return OWNER

    @cached_property
    def db(self) -> Database:
        return Database()

    @cached_property
    def store(self) -> Store:
        return Store()

    @property
    def registry(self) -> Registry:
        return Registry(self.store)

    def configure(self) -> None:
        """Put the study's store and servers into the environment, where a server has them."""

    def snapshot(self, *, latest: bool = False) -> Snapshot:
        """The graph as arrays. A web server's may be some seconds old, unless it is `latest`."""
        return self._follower.cache.catch_up(self.report)

    def segmented(self) -> Snapshot:
        """As `snapshot`, for pairs and summaries: a large graph's changes may be left unmerged."""
        return self._follower.catch_up(self.report)

    @cached_property
    def _follower(self) -> Follower:
        return Follower(SnapshotCache(self.db))

    def admitted[Sliced: Slice](self, request: Sliced) -> Sliced:
        """The request with its saved slice's filters, which results keep should that change."""
        # A scope's query may take far longer than a reader's own.
        if request.scope is not None and not self.role.covers(Role.writer):
            raise NotPermitted("A scope needs the role writer, who can save its slice for readers.")
        return request.expanded(self.db) if request.slice is not None else request

    def report(self, step: str) -> None:
        """Publish the step that the work has reached. Raises if its job was cancelled."""
        if hasattr(self, "job"):
            self.job.report(step)

    def note(self, message: str) -> None:
        """Say something in passing, which only a terminal shows."""

    def submit(self, task: str, parameters: dict[str, Any]) -> Queued:
        """Queue the job `task`. Every reader of the graph can see its `parameters`."""
        return Queued(submit(self.db, task, parameters))

    @contextmanager
    def recorded(self, task: str, parameters: dict[str, Any]) -> Iterator[jobs.Run]:
        """List the work of the block, which runs in this process, among the jobs."""
        with jobs.here(self.db, task, parameters) as self.job:
            yield self.job
