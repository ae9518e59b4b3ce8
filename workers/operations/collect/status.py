"""Show the running collectors, what each collection from X has cost, and its coverage."""

from typing import Literal, TypedDict, get_args

from workers.operations.core import Context, Role, operation
lazy from graph.core.db import Database
lazy from graph.state import jobs
lazy from graph.state.x import ledger, windows

Platform = Literal["bluesky", "x"]
WINDOWS = 12


class Collector(TypedDict):
    id: str
    task: str
    state: str
    progress: str | None


class Collecting(TypedDict):
    jobs: list[Collector]
    collections: list[ledger.CollectionStatus]
    windows: list[windows.Window]


@operation("GET /collect/status", Role.reader)
def collect_status(context: Context) -> Collecting:
    return {
        "jobs": active(context.db),
        "collections": [ledger.described(state) for state in ledger.collections(context.db)],
        "windows": windows.latest(context.db, WINDOWS),
    }


def active(db: Database) -> list[Collector]:
    """The collections that are queued or running, newest first."""
    return [
        Collector(id=job["id"], task=task, state=job["state"], progress=job["progress"])
        for task in (f"collect-{platform}" for platform in get_args(Platform))
        for job in jobs.latest(db, 1000, task)
        if job["state"] not in jobs.FINISHED
    ]
