"""Runs of `analyze coordination` on the graph: their edges, groups and members.

Edges and members are ranked within a run, group by group, so any page is one range of an index.
"""

from typing import Annotated, Any, Literal, NotRequired, TypedDict, cast

from pydantic import Field
lazy import polars as pl

from graph.core.errors import NotFound
from graph.results.analysis_runs import PAGE, Analysis, StoredRun
lazy from graph.core.db import Database
lazy from graph.query.handles import id_of
lazy from graph.state.jobs import Run

Kind = Literal["retweet", "link", "hashtags", "reply", "text"]


class CoordinationCounts(TypedDict):
    edges: int
    accounts: int
    groups: int
    kinds: Annotated[
        dict[Kind, dict[str, int]], Field(description="The `actions` read and `edges` found.")
    ]
    explained_by_chance: NotRequired[
        Annotated[int, Field(description="The pairs that matched, if chance explains all.")]
    ]


class CoordinationRun(StoredRun, CoordinationCounts):
    """A search for coordination. Its `parameters` are the options that it was started with."""


class Member(TypedDict):
    user_id: str
    screen_name: str | None
    weight: int


class Group(TypedDict):
    number: int
    size: int
    edges: int
    weight: int
    kinds: list[Kind]
    members: list[Member]


class Strength(TypedDict):
    """Two accounts' number of matches of one kind, and how many were `expected` by chance."""

    kind: Kind
    weight: int
    expected: float | None


class CoordinationEdge(Strength):
    source: str
    target: str
    group: int


class MatchedPost(TypedDict):
    tweet_id: str
    at: str
    text: str | None


class Match(TypedDict):
    """Two posts within the window. `item` is the tweet, link or hashtags that they share."""

    item: str | None
    seconds_apart: float
    source: MatchedPost
    target: MatchedPost


class MatchingPosts(TypedDict):
    total: int
    matches: list[Match]


class EdgeEvidence(Strength, MatchingPosts):
    pass


class Evidence(TypedDict):
    run: str
    source: str
    target: str
    edges: list[EdgeEvidence]


TASK = "analyze-coordination"
_RUNS = Analysis[CoordinationRun](
    "coordination",
    "CoordinationRun",
    (
        "()-[x:COORDINATED_WITH {run: $run}]->() WHERE x.rank > 0",
        "()-[x:MEMBER_OF {run: $run}]->() WHERE x.rank > 0",
        "(x:CoordinationGroup {run: $run}) WHERE x.number > 0",
    ),
)
runs, get_run, discard = _RUNS.runs, _RUNS.get, _RUNS.remove

LISTED_MEMBERS = 10
_EDGE = {
    "source": "a.id",
    "target": "b.id",
    **{name: f"e.{name}" for name in ("kind", "weight", "expected", "group")},
}
_EDGE_COLUMNS = ", ".join(f"{value} AS {name}" for name, value in _EDGE.items())
_RANKED_EDGES = """
    MATCH (a)-[e:COORDINATED_WITH]->(b) USING INDEX e:COORDINATED_WITH(run, rank)
    WHERE e.run = $run AND $after < e.rank <= $last
"""


def write_run(
    db: Database,
    job: Run,
    edges: pl.DataFrame,
    members: pl.DataFrame,
    groups: pl.DataFrame,
    summary: CoordinationCounts,
) -> None:
    """Store a `CoordinationNetwork`, whose frames are sorted by group, as the job's run."""
    groups = groups.with_columns(
        edges_before=pl.col("edges").cum_sum() - pl.col("edges"),
        members_before=pl.col("size").cum_sum() - pl.col("size"),
    )
    properties = ", ".join(f"{name}: ${name}[i]" for name in groups.columns)
    membership = """
        MATCH (u:User {id: $user_id[i]}), (g:CoordinationGroup {run: $run, number: $group[i]})
        CREATE (u)-[:MEMBER_OF {run: $run, rank: $rank[i], weight: $weight[i]}]->(g)
    """
    coordination = """
        CREATE (source)-[:COORDINATED_WITH {kind: $kind[i], weight: $weight[i],
            expected: $expected[i], run: $run, group: $group[i], rank: $rank[i]}]->(target)
    """
    writes = {
        f"CREATE (:CoordinationGroup {{run: $run, {properties}}})": groups,
        membership: members.with_row_index("rank", 1),
        coordination: edges.with_row_index("rank", 1),
    }
    _RUNS.store(db, job, summary, writes)


def remove_run(db: Database, run_id: str) -> CoordinationRun:
    """Delete a run with its edges and groups, and return what it was."""
    run = get_run(db, run_id)
    _RUNS.remove(db, run["id"])
    return run


def groups(db: Database, run_id: str, limit: int = 50, offset: int = 0) -> list[Group]:
    """A page of a run's groups, largest first, each with its heaviest few members."""
    return _groups(db, get_run(db, run_id)["id"], offset, offset + limit, 0, LISTED_MEMBERS)


def group(db: Database, run_id: str, number: int, limit: int = 1000, offset: int = 0) -> Group:
    """One group, with a page of its members."""
    run = _run_with_group(db, run_id, number)
    return _groups(db, run["id"], number - 1, number, offset, limit)[0]


def edges(
    db: Database,
    run_id: str,
    group: int | None = None,
    user_id: str | None = None,
    limit: int = 100,
    offset: int = 0,
) -> list[CoordinationEdge]:
    """A page of a run's edges, or of a group's or a user's: by group, and heaviest first."""
    run = _run_with_group(db, run_id, group)
    after, last = 0, run["edges"]
    if group is not None:
        query = "MATCH (g:CoordinationGroup {run: $run, number: $number}) RETURN g {.*}"
        node = db.value(query, run=run["id"], number=group)
        after, last = node["edges_before"], node["edges_before"] + node["edges"]
    if user_id is None:
        query = f"{_RANKED_EDGES} RETURN {_EDGE_COLUMNS} ORDER BY e.rank"
        after, last = after + offset, min(last, after + offset + limit)
        return cast(list[CoordinationEdge], db.read(query, run=run["id"], after=after, last=last))
    query = f"""
        MATCH (u:User {{id: $user}}) WITH u SKIP 0
        MATCH (u)-[e:COORDINATED_WITH]-() WHERE e.run + '' = $run AND $after < e.rank <= $last
        WITH e ORDER BY e.rank SKIP $offset LIMIT $limit
        WITH e, startNode(e) AS a, endNode(e) AS b RETURN {_EDGE_COLUMNS}
    """
    page = {"after": after, "last": last, "offset": offset, "limit": limit}
    rows = db.read(query, run=run["id"], user=id_of(db, user_id), **page)
    return cast(list[CoordinationEdge], rows)


def edge_columns(db: Database, run_id: str) -> dict[str, list[Any]]:
    """All of a run's edges, in the order of `edges`, as a list for each column."""
    run = get_run(db, run_id)
    lists = ", ".join(f"collect({value}) AS {name}" for name, value in _EDGE.items())
    query = f"{_RANKED_EDGES} WITH a, e, b ORDER BY e.rank RETURN {lists}"
    columns: dict[str, list[Any]] = {name: [] for name in _EDGE}
    for after in range(0, run["edges"], PAGE):
        page = db.read(query, run=run["id"], after=after, last=after + PAGE)[0]
        page["expected"] = page["expected"] or [None] * len(page["source"])  # collect drops nulls
        for name, values in page.items():
            columns[name] += values
    return columns


def between(db: Database, run: str, one: str, other: str) -> list[Strength]:
    """The edges of the run with this id between two users, heaviest first."""
    query = """
        MATCH (a:User {id: $one}), (b:User {id: $other}) WITH a, b SKIP 0
        MATCH (a)-[e:COORDINATED_WITH]-(b) WHERE e.run + '' = $run
        RETURN e.kind AS kind, e.weight AS weight, e.expected AS expected ORDER BY e.rank
    """
    return cast(list[Strength], db.read(query, run=run, one=one, other=other))


def _run_with_group(db: Database, run_id: str, number: int | None) -> CoordinationRun:
    run = get_run(db, run_id)
    if number is not None and not 1 <= number <= run["groups"]:
        raise NotFound(f"Run {run['id']} has no group {number}; it has {run['groups']:,} groups.")
    return run


def _groups(db: Database, run: str, after: int, last: int, offset: int, limit: int) -> list[Group]:
    """The groups with `after < number <= last`. `offset` and `limit` page their members."""
    query = """
        MATCH (g:CoordinationGroup) WHERE g.run = $run AND $after < g.number <= $last
        WITH g, g.members_before + $offset AS skipped
        WITH g, skipped,
            CASE WHEN $offset + $limit < g.size THEN skipped + $limit
                ELSE g.members_before + g.size END AS last
        RETURN g.number AS number, g.size AS size, g.edges AS edges, g.weight AS weight,
            g.kinds AS kinds, COLLECT {
                MATCH (u)-[m:MEMBER_OF]->() USING INDEX m:MEMBER_OF(run, rank)
                WHERE m.run = $run AND skipped < m.rank <= last
                RETURN {user_id: u.id, screen_name: u.screen_name, weight: m.weight} ORDER BY m.rank
            } AS members
        ORDER BY number
    """
    rows = db.read(query, run=run, after=after, last=last, offset=offset, limit=limit)
    return cast(list[Group], rows)
