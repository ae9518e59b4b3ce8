"""Describe what is in the graph: counts, activity, topics, accounts and bots."""

from collections.abc import Callable
from typing import Annotated, Any, TypedDict

from pydantic import Field
lazy import polars as pl

from graph.core import clock
from graph.results import summary as stored
from graph.snapshot.slice import Filters, Slice
from ml.analyses.summary.results import Summary
from workers.operations.core import Context, Role, operation
lazy from graph.query import provenance
lazy from graph.snapshot.cache import graph_state
lazy from graph.snapshot.files import Snapshot, State
lazy from graph.snapshot.part import Part
lazy from ml.analyses.summary import summarize


class Headline(TypedDict):
    """When a summary was made, and its main counts. `GET /summary` has all of it."""

    slice: Filters
    made_at: str
    tweets: dict[str, int]
    users: dict[str, int]


class Overview(TypedDict):
    summary: Annotated[Summary | None, Field(description="Null until the first one is made.")]
    stale: Annotated[bool, Field(description="The graph has changed since `made_at`.")]
    refreshing: Annotated[bool, Field(description="A new one is being made; ask again shortly.")]


@operation("POST /summary", Role.writer, job=stored.TASK)
def analyze_summary(context: Context, request: Slice) -> Headline:
    made = renew(context, request, context.snapshot if request.filters() else context.segmented)
    return Headline(
        slice=made["slice"], made_at=made["made_at"], tweets=made["tweets"], users=made["users"]
    )


@operation("GET /summary", Role.reader, command=None)
def summary(context: Context, request: Slice) -> Overview:
    """Describe the graph or a slice. The whole is answered at once, if need be as it last was."""
    current = version_of(graph_state(context.db), provenance.last_job_end(context.db, stored.TASK))
    version, last = stored.load(context.store, request.filters())
    # One of an emptied or replaced database is not merely old.
    usable = last if version and version[0] == current[0] else None
    return {"summary": usable, "stale": version != current, "refreshing": False}


def renew(context: Context, request: Slice, catch_up: Callable[[], Snapshot]) -> Summary:
    """Summarise the slice of the snapshot that `catch_up` gives, and store the result."""
    started, last_job = clock.now(), provenance.last_job_end(context.db, stored.TASK)
    snapshot = catch_up()
    made = make(context, request, snapshot, provenance.bot_scores(context.db))
    # What was written while the snapshot was caught up may be missing.
    made["made_at"], made["seconds"] = clock.iso(started), (clock.now() - started) / 1000
    stored.save(context.store, version_of(snapshot.state, last_job), made)
    return made


def make(context: Context, request: Slice, snapshot: Snapshot, bot_scores: pl.DataFrame) -> Summary:
    """Summarise a slice without storing the result. An empty one raises `EmptySlice`."""
    made_at, filters = clock.now(), request.filters()
    context.report("Summarising the graph")
    figures = summarize(snapshot, bot_scores, Part.of(snapshot, request, context.db).cut)
    seconds = (clock.now() - made_at) / 1000
    return {"slice": filters, "made_at": clock.iso(made_at), "seconds": seconds, **figures}


def version_of(state: State, last_job: int | None) -> list[Any]:
    """What a summary is of. Scores bypass the change log, so any job's end counts as a change."""
    return [state.position.epoch, state.fingerprint(), last_job]
