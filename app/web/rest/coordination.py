from collections.abc import Callable
from typing import Any

from flask import Response
from pydantic import BaseModel, ConfigDict, Field

from app.tokens import Role
from app.web.rest.jobs import Job, accepted
from app.web.rest.routing import route
from app.web.state import state
from graph.results import coordination
from graph.results.coordination import Kind
from ml.analyses.coordination.evidence import evidence
from ml.analyses.coordination.search import Search

RUN = "/coordination/runs/<id>"


class Slice(BaseModel):
    model_config = ConfigDict(extra="forbid")

    limit: int = Field(100, ge=1, le=1000)
    offset: int = Field(0, ge=0, le=10**12)


class EdgeQuery(Slice):
    group: int | None = None
    user_id: str | None = None


class EvidenceQuery(BaseModel):
    model_config = ConfigDict(extra="forbid")

    source: str
    target: str
    limit: int = Field(100, ge=1, le=1000)


class CoordinationRun(BaseModel):
    id: str
    created_at: str
    parameters: Search
    edges: int
    accounts: int
    groups: int
    kinds: dict[Kind, dict[str, int]] = Field(description="The `actions` read and `edges` found.")


class CoordinationRuns(BaseModel):
    runs: list[CoordinationRun]


class Member(BaseModel):
    user_id: str
    screen_name: str | None
    weight: int


class Group(BaseModel):
    number: int
    size: int
    edges: int
    weight: int
    kinds: list[Kind]
    members: list[Member]


class Groups(BaseModel):
    groups: list[Group]
    truncated: bool = Field(description="More follow, from a higher `offset`.")


class Strength(BaseModel):
    kind: Kind
    weight: int
    expected: float | None


class CoordinationEdge(Strength):
    source: str
    target: str
    group: int


class CoordinationEdges(BaseModel):
    edges: list[CoordinationEdge]
    truncated: bool = Field(description="More follow, from a higher `offset`.")


class MatchedPost(BaseModel):
    tweet_id: str
    at: str
    text: str | None


class Match(BaseModel):
    item: str | None
    seconds_apart: float
    source: MatchedPost
    target: MatchedPost


class EdgeEvidence(Strength):
    total: int
    matches: list[Match]


class Evidence(BaseModel):
    run: str
    source: str
    target: str
    edges: list[EdgeEvidence]


@route("POST", "/coordination/runs", Role.writer, body=Search, replies={202: Job})
def start_coordination(body: Search) -> Response:
    """Search for coordinated accounts. The job's id is the run's."""
    return accepted(coordination.TASK, body.model_dump())


@route("GET", "/coordination/runs", Role.reader, replies={200: CoordinationRuns})
def list_coordination_runs() -> Any:
    """List the runs, newest first."""
    return {"runs": coordination.runs(state().db)}


@route("GET", RUN, Role.reader, replies={200: CoordinationRun})
def get_coordination_run(id: str) -> Any:
    """Show a run's parameters and counts. The id `latest` names the newest."""
    return coordination.get_run(state().db, id)


@route("DELETE", RUN, Role.writer, replies={200: CoordinationRun})
def remove_coordination_run(id: str) -> Any:
    """Remove a run with its edges and groups."""
    return coordination.remove_run(state().db, id)


@route("GET", f"{RUN}/groups", Role.reader, query=Slice, replies={200: Groups})
def list_coordination_groups(id: str, query: Slice) -> Any:
    """List a run's groups, largest first, each with its ten heaviest members."""
    return _page("groups", coordination.groups, id, query)


@route("GET", f"{RUN}/groups/<int:number>", Role.reader, query=Slice, replies={200: Group})
def get_coordination_group(id: str, number: int, query: Slice) -> Any:
    """Show a group with a page of its members."""
    return coordination.group(state().db, id, number, **query.model_dump())


@route("GET", f"{RUN}/edges", Role.reader, query=EdgeQuery, replies={200: CoordinationEdges})
def list_coordination_edges(id: str, query: EdgeQuery) -> Any:
    """List the edges of a run, a group or a user: by group, and heaviest first."""
    return _page("edges", coordination.edges, id, query)


@route("GET", f"{RUN}/evidence", Role.reader, query=EvidenceQuery, replies={200: Evidence})
def get_coordination_evidence(id: str, query: EvidenceQuery) -> Any:
    """Show the posts behind the edges between two users."""
    return evidence(state().db, state().snapshot.get(), id, **query.model_dump())


def _page(name: str, fetch: Callable[..., list[Any]], run_id: str, query: Slice) -> Any:
    """A page of a run's rows under `name`, and whether more follow."""
    rows = fetch(state().db, run_id, **query.model_dump() | {"limit": query.limit + 1})
    return {name: rows[: query.limit], "truncated": len(rows) > query.limit}
