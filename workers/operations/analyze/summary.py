"""Describe what is in the graph: counts, activity, topics, accounts and bots."""

from typing import Annotated, Any, TypedDict

from pydantic import Field

from graph.core import clock
from graph.results import summary as stored
from ml.analyses.summary.results import Summary
from workers.operations.core import Context, Role, operation
lazy from graph.query import provenance
lazy from graph.snapshot.cache import graph_state
lazy from graph.snapshot.files import State
lazy from ml.analyses.summary import summarize


class Headline(TypedDict):
    """When a summary was made, and its main counts. `GET /summary` has all of it."""

    made_at: str
    tweets: dict[str, int]
    users: dict[str, int]


class Overview(TypedDict):
    summary: Annotated[Summary | None, Field(description="Null until the first one is made.")]
    stale: Annotated[bool, Field(description="The graph has changed since `made_at`.")]
    refreshing: Annotated[bool, Field(description="A new one is being made; ask again shortly.")]


@operation("POST /summary", Role.writer, job=stored.TASK)
def analyze_summary(context: Context) -> Headline:
    made = make(context)
    return {"made_at": made["made_at"], "tweets": made["tweets"], "users": made["users"]}


@operation("GET /summary", Role.reader, command=None)
def summary(context: Context) -> Overview:
    """Describe what is in the graph. Answers at once, if need be with the last summary."""
    current = _version(graph_state(context.db), provenance.last_job_end(context.db, stored.TASK))
    version, last = stored.load(context.store)
    # One of an emptied or replaced database is not merely old.
    usable = last if version and version[0] == current[0] else None
    return {"summary": usable, "stale": version != current, "refreshing": False}


def make(context: Context) -> Summary:
    """Summarise all that has been written, and store the result."""
    made_at, last_job = clock.now(), provenance.last_job_end(context.db, stored.TASK)
    snapshot = context.snapshot()
    context.report("Summarising the graph")
    figures = summarize(snapshot, provenance.bot_scores(context.db))
    seconds = (clock.now() - made_at) / 1000
    made: Summary = {"made_at": clock.iso(made_at), "seconds": seconds, **figures}
    stored.save(context.store, _version(snapshot.state, last_job), made)
    return made


def _version(state: State, last_job: int | None) -> list[Any]:
    """What a summary is of. Scores bypass the change log, so any job's end counts as a change."""
    return [state.position.epoch, state.fingerprint(), last_job]
