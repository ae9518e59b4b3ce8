"""Find accounts that repeatedly do the same thing at the same time."""

from collections.abc import Callable
from typing import Annotated, Any, TypedDict

from pydantic import Field
lazy import polars as pl

from graph.results import coordination
from graph.results.coordination import CoordinationCounts, CoordinationRun, Evidence, Group
from ml.analyses.coordination.search import Search
from workers.operations.core import Context, Page, RemoteLimit, Request, Role, operation
lazy from ml.analyses.coordination.detection import find_network
lazy from ml.analyses.coordination.evidence import evidence

RUN = "/coordination/runs/<id>"
RunId = Annotated[str, Field(description="A run's id, or latest.", examples=["latest"])]
Limit = Annotated[int, Field(ge=1, le=10**9, description="How many to list."), RemoteLimit(1000)]
Truncated = Annotated[bool, Field(description="More follow, from a higher `offset`.")]


class PreviewRequest(Search):
    limit: Limit = 20


class OneRun(Request):
    id: RunId


class GroupPage(Page, OneRun):
    pass


class MemberPage(GroupPage):
    number: int


class EdgePage(GroupPage):
    group: int | None = Field(None, description="Only this group's.")
    user_id: str | None = Field(None, description="Only this user's.")


class AccountPair(Request):
    id: RunId = "latest"
    source: str = Field(examples=["1"])
    target: str = Field(examples=["2"])
    limit: Limit = 100


class Searched(CoordinationCounts):
    """A run's id and counts. It names no user, since the job's record outlasts `forget`."""

    run: str


class Preview(CoordinationCounts):
    """A run that is not stored, and so has no `id`."""

    id: None
    created_at: None
    parameters: dict[str, Any]
    largest_groups: list[Group]


class CoordinationRuns(TypedDict):
    runs: list[CoordinationRun]


class Groups(TypedDict):
    groups: list[Group]
    truncated: Truncated


class CoordinationEdges(TypedDict):
    edges: list[coordination.CoordinationEdge]
    truncated: Truncated


@operation(
    "POST /coordination/runs",
    Role.writer,
    job=coordination.TASK,
    options={"kinds": "--kind KIND,..."},
    example={"kinds": ["retweet", "link"], "window": "5m"},
)
def start_coordination(context: Context, request: Search) -> Searched:
    """Search for coordinated accounts. The job's id is the run's."""
    network = find_network(context.snapshot(), request, context.report, context.db)
    coordination.write_run(context.db, context.job, *network)
    return {"run": context.job.id, **network.summary}


@operation("POST /coordination/preview", Role.writer, command=None, example={"window": "5m"})
def preview_coordination(
    context: Context, request: PreviewRequest, *, save: Callable[[pl.DataFrame], None] | None = None
) -> Preview:
    """Search for coordinated accounts at once, and store nothing."""
    snapshot = context.snapshot(latest=True)
    network = find_network(snapshot, request, context.report, context.db)
    if save:
        save(network.edges)
    return {
        "id": None,
        "created_at": None,
        "parameters": request.model_dump(exclude={"limit"}),
        **network.summary,
        "largest_groups": network.largest_groups(snapshot, request.limit),
    }


@operation("GET /coordination/runs", Role.reader, command="runs")
def list_coordination_runs(context: Context) -> CoordinationRuns:
    """List the runs, newest first."""
    return {"runs": coordination.runs(context.db)}


@operation(f"GET {RUN}", Role.reader, command="show")
def get_coordination_run(context: Context, request: OneRun) -> CoordinationRun:
    """Show a run again."""
    return coordination.get_run(context.db, request.id)


@operation(
    f"GET {RUN}/evidence",
    Role.reader,
    command="evidence",
    options={"source": "USER", "target": "USER", "id": "--run RUN"},
)
def get_coordination_evidence(context: Context, request: AccountPair) -> Evidence:
    """Show the posts behind the edges between two accounts."""
    pair = request.source, request.target
    return evidence(context.db, context.snapshot(), request.id, *pair, request.limit)


@operation(f"DELETE {RUN}", Role.writer, command="remove", options={"id": "RUN"})
def remove_coordination_run(context: Context, request: OneRun) -> CoordinationRun:
    """Remove a run with its edges and groups."""
    return coordination.remove_run(context.db, request.id)


@operation(f"GET {RUN}/groups", Role.reader, command=None)
def list_coordination_groups(context: Context, request: GroupPage) -> Groups:
    """List a run's groups, largest first, each with its ten heaviest members."""
    groups = coordination.groups(context.db, request.id, request.limit + 1, request.offset)
    return {"groups": groups[: request.limit], "truncated": len(groups) > request.limit}


@operation(f"GET {RUN}/groups/<int:number>", Role.reader, command=None)
def get_coordination_group(context: Context, request: MemberPage) -> Group:
    """Show a group with a page of its members."""
    return coordination.group(context.db, request.id, request.number, request.limit, request.offset)


@operation(f"GET {RUN}/edges", Role.reader, command=None)
def list_coordination_edges(context: Context, request: EdgePage) -> CoordinationEdges:
    """List the edges of a run, a group or a user: by group, and heaviest first."""
    edges = coordination.edges(
        context.db, request.id, request.group, request.user_id, request.limit + 1, request.offset
    )
    return {"edges": edges[: request.limit], "truncated": len(edges) > request.limit}
