"""Find the communities and the central accounts of a network between users."""

from dataclasses import replace
from typing import Annotated, TypedDict, cast

from pydantic import AfterValidator, Field
lazy import numpy as np
lazy import polars as pl

from graph.core.errors import NotReady
from graph.results import communities
from graph.results.analysis_runs import LATEST, StoredRun
from graph.results.communities import LEADERS, RUNS, Community, Measure, Member
from graph.snapshot.network_request import NetworkFacts, NetworkRequest
from workers.operations.core import Context, Page, Request, Role, operation
lazy from graph.results.written_back import write_node_values
lazy from graph.snapshot.tables import renumbered
lazy from ml.analyses.communities.measures import betweenness_sources, measure
lazy from ml.analyses.communities.profiles import profiles

# The users and communities that a job's result lists.
LISTED = 20
Truncated = Annotated[bool, Field(description="More follow, from a higher `offset`.")]


class NetworkAnalysis(NetworkRequest):
    resolution: float = Field(1, gt=0, le=1000, description="Higher gives smaller communities.")
    seed: int = Field(0, ge=0, lt=2**31)


class OneNetwork(Request):
    id: str = Field(LATEST, description="A run's id, or latest.", examples=[LATEST])


class NamedNetwork(Request):
    id: str = Field(description="A run's id, or latest.", examples=[LATEST])


class CommunityPage(Page, OneNetwork):
    pass


class MemberList(CommunityPage):
    number: int | None = Field(None, ge=0, lt=2**31, description="Only this community's.")
    by: Measure = Field("pagerank", description="What to rank them by.")


class OneCommunity(OneNetwork):
    number: int = Field(ge=0, lt=10**9, description="The community's number.", examples=[0])


class Naming(OneCommunity):
    name: Annotated[str, AfterValidator(lambda name: " ".join(name.split()))] = Field(
        "", max_length=80, description="What to call it; without this, its name is removed."
    )


class NetworkSummary(NetworkFacts):
    seed: int
    resolution: float
    modularity: float
    community_count: int
    betweenness_sources: Annotated[int, Field(description="Betweenness is exact if all `users`.")]


class NetworkRun(StoredRun, NetworkSummary):
    pass


class LargeCommunity(TypedDict):
    community: int
    users: int
    pagerank: float
    top: list[Member]


class NetworkResult(NetworkSummary):
    """A run's id, its largest communities and its users with the highest PageRank."""

    run: str
    communities: list[LargeCommunity]
    top_users: list[Member]
    lost_names: Annotated[list[str], Field(description="Earlier names that fit no community.")]


class NetworkRuns(TypedDict):
    runs: list[NetworkRun]


class Communities(TypedDict):
    communities: list[Community]
    truncated: Truncated


class Members(TypedDict):
    members: list[Member]
    truncated: Truncated


@operation("POST /networks", Role.writer, job=communities.TASK, example={"network": "retweet"})
def analyze_network(context: Context, request: NetworkAnalysis) -> NetworkResult:
    """Find and describe a network's communities, and rank its users. The job's id is the run's."""
    db, snapshot = context.db, context.snapshot()
    cut = request.resolve(snapshot, db)
    ties = request.build(db, snapshot, cut)
    context.report(f"Ranking and grouping {len(ties.users):,} users")
    measures, modularity = measure(ties, request.seed, request.resolution)
    context.report("Describing the communities")
    groups = profiles(snapshot, cut, ties, measures)
    users = snapshot.tables.nodes["User"].select(user_id="key", screen_name="screen_name")
    users = (
        users[ties.users].hstack(measures).sort("pagerank", descending=True, maintain_order=True)
    )
    names, lost_names = _inherited_names(context, users)
    groups = groups.with_columns(
        name=pl.col("community").replace_strict(names, default=None, return_dtype=pl.String)
    )
    summary: NetworkSummary = {
        **ties.facts(),
        "seed": request.seed,
        "resolution": request.resolution,
        "modularity": modularity,
        "community_count": groups.height,
        "betweenness_sources": betweenness_sources(ties),
    }
    communities.write_run(db, context.job, users, groups, summary)
    context.report("Writing pagerank and community back")
    write_node_values(db, users.select("user_id", "pagerank", "community"))
    leaders = users.group_by("community").agg(top=pl.struct(users.columns).head(LEADERS))
    largest = groups[:LISTED, ["community", "users", "pagerank"]].join(leaders, on="community")
    return {
        "run": context.job.id,
        **summary,
        "communities": cast(list[LargeCommunity], largest.sort("community").to_dicts()),
        "top_users": cast(list[Member], users.head(LISTED).to_dicts()),
        "lost_names": lost_names,
    }


@operation("GET /networks", Role.reader, command="runs")
def list_network_runs(context: Context) -> NetworkRuns:
    """List the runs, newest first."""
    return {"runs": RUNS.runs(context.db)}


@operation("GET /networks/<id>", Role.reader, command=None)
def get_network_run(context: Context, request: OneNetwork) -> NetworkRun:
    """Give a run's slice, options and counts."""
    return RUNS.get(context.db, request.id)


@operation("GET /networks/<id>/communities", Role.reader, command="show", options={"id": "RUN"})
def list_communities(context: Context, request: CommunityPage) -> Communities:
    """List a run's communities, largest first, with what sets each apart."""
    run = RUNS.get(context.db, request.id)
    rows = communities.communities(context.db, run["id"], request.limit, request.offset)
    more = request.offset + request.limit < run["community_count"]
    return {"communities": rows, "truncated": more}


@operation(
    "GET /networks/<id>/communities/<int:number>",
    Role.reader,
    command="community",
    options={"number": "NUMBER", "id": "--run RUN"},
)
def get_community(context: Context, request: OneCommunity) -> Community:
    """Show one community with its typical posts and its ties to the others."""
    run = communities.run_with(context.db, request.id, request.number)
    return communities.communities(context.db, run, 1, request.number)[0]


@operation(
    "PUT /networks/<id>/communities/<int:number>",
    Role.writer,
    command="name",
    options={"number": "NUMBER", "name": "NAME", "id": "--run RUN"},
    example={"name": "Journalists"},
)
def name_community(context: Context, request: Naming) -> Community:
    """Name a community. `--community NAME` then narrows any slice to its members."""
    run = communities.run_with(context.db, request.id, request.number)
    communities.rename(context.db, run, request.number, request.name)
    return communities.communities(context.db, run, 1, request.number)[0]


@operation(
    "GET /networks/<id>/members",
    Role.reader,
    command="members",
    options={"number": "[NUMBER]", "id": "--run RUN"},
)
def list_members(context: Context, request: MemberList) -> Members:
    """List the users of a run or a community, with their PageRank, betweenness and k-core."""
    run, limit = communities.run_with(context.db, request.id, request.number or 0), request.limit
    rows = communities.members(
        context.db, run, request.number, request.by, limit + 1, request.offset
    )
    return {"members": rows[:limit], "truncated": len(rows) > limit}


@operation("DELETE /networks/<id>", Role.writer, command="remove", options={"id": "RUN"})
def remove_network_run(context: Context, request: NamedNetwork) -> NetworkRun:
    """Remove a run with its communities and their names."""
    run = RUNS.get(context.db, request.id)
    RUNS.remove(context.db, run["id"])
    return run


def users_and_ties(context: Context, run: NetworkRun, most: int) -> tuple[pl.DataFrame, ...]:
    """The `most` central `Member`s of a run, and the ties that the graph now has between them.

    The ties are as in `Network`, but `src` and `dst` are rows of the members.
    """
    db, snapshot = context.db, context.snapshot()
    users = communities.leading_members(db, run["id"], min(most, run["users"]))
    if users.is_empty():
        raise NotReady("None of this run's accounts is in the graph any more; remove the run.")
    options = {k: v for k, v in run["parameters"].items() if k in NetworkRequest.model_fields}
    # The members stand in for these two: a query may be slow, and a community's run gone.
    request = NetworkRequest(**options | {"scope": None, "community": None})
    numbers, cut = snapshot.users(users["user_id"]), request.resolve(snapshot, db)
    if options.get("scope") or options.get("community"):
        cut = replace(cut, users=numbers)
    ties = request.build(db, snapshot, cut)
    row = np.full(len(snapshot.user_ids) + 1, -1)
    row[numbers] = range(len(numbers))
    return users, renumbered(ties.edges, row[ties.users], row[ties.users])


def _inherited_names(context: Context, users: pl.DataFrame) -> tuple[dict[int, str], list[str]]:
    """The names of the run that this one replaces: by the number that inherits each, and the rest.

    A name passes to the community that has over half of its members.
    """
    inherited: dict[int, str] = {}
    lost = []
    for run in RUNS.alike(context.db, context.job):
        for number, name in sorted(communities.names(context.db, run).items()):
            ids = communities.member_ids(context.db, run, number)
            now = users.filter(pl.col("user_id").is_in(ids))["community"].value_counts()
            heirs = now.filter(2 * pl.col("count") > len(ids))["community"]
            if heirs.is_empty() or inherited.setdefault(heirs[0], name) != name:
                lost.append(name)
    return inherited, lost
