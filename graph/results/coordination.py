"""Runs of `analyze coordination` on the graph: their edges, groups and members.

Edges and members are ranked within a run, group by group, so any page is one range of an index.
"""

from typing import Any

lazy import polars as pl

from graph.core.db import Database
from graph.core.errors import NotFound
from graph.results.analysis_runs import PAGE, Analysis
from graph.state.jobs import Run
lazy from graph.query.handles import id_of

TASK = "analyze-coordination"
_RUNS = Analysis(
    "coordination",
    "CoordinationRun",
    (
        "()-[x:COORDINATED_WITH {run: $run}]->() WHERE x.rank > 0",
        "()-[x:MEMBER_OF {run: $run}]->() WHERE x.rank > 0",
        "(x:CoordinationGroup {run: $run}) WHERE x.number > 0",
    ),
)
runs, get_run = _RUNS.runs, _RUNS.get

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
    summary: dict[str, Any],
) -> None:
    """The frames are sorted by group, with the columns that the Cypher below reads."""
    before = {
        f"{name}_before": groups[count].cum_sum() - groups[count]
        for name, count in (("edges", "edges"), ("members", "size"))
    }
    groups = groups.with_columns(**before)
    properties = ", ".join(f"{name}: ${name}[i]" for name in groups.columns)
    membership = """
        MATCH (u:User {id: $user_id[i]}), (g:CoordinationGroup {run: $run, number: $group[i]})
        CREATE (u)-[:MEMBER_OF {run: $run, rank: $rank[i], weight: $weight[i]}]->(g)
    """
    coordination = """
        MATCH (a:User {id: $source[i]}), (b:User {id: $target[i]})
        CREATE (a)-[:COORDINATED_WITH {kind: $kind[i], weight: $weight[i], expected: $expected[i],
            run: $run, group: $group[i], rank: $rank[i]}]->(b)
    """
    with _RUNS.writing(db, job, summary) as write:
        write(f"CREATE (:CoordinationGroup {{run: $run, {properties}}})", groups)
        write(membership, members.with_row_index("rank", 1))
        write(coordination, edges.with_row_index("rank", 1))


def remove_run(db: Database, run_id: str) -> dict[str, Any]:
    run = get_run(db, run_id)
    _RUNS.remove(db, run["id"])
    return run


def groups(db: Database, run_id: str, limit: int = 50, offset: int = 0) -> list[dict[str, Any]]:
    """Largest first, each with its heaviest few members."""
    return _groups(db, get_run(db, run_id)["id"], offset, offset + limit, 0, LISTED_MEMBERS)


def group(
    db: Database, run_id: str, number: int, limit: int = 1000, offset: int = 0
) -> dict[str, Any]:
    """One group, with a page of its members."""
    run = _run_with(db, run_id, number)
    return _groups(db, run["id"], number - 1, number, offset, limit)[0]


def edges(
    db: Database,
    run_id: str,
    group: int | None = None,
    user_id: str | None = None,
    limit: int = 100,
    offset: int = 0,
) -> list[dict[str, Any]]:
    """A page of a run's edges, or of a group's or a user's: by group, and heaviest first."""
    run = _run_with(db, run_id, group)
    after, last = 0, run["edges"]
    if group is not None:
        query = "MATCH (g:CoordinationGroup {run: $run, number: $number}) RETURN g {.*}"
        node = db.read(query, run=run["id"], number=group)[0]["g"]
        after, last = node["edges_before"], node["edges_before"] + node["edges"]
    if user_id is None:
        query = f"{_RANKED_EDGES} RETURN {_EDGE_COLUMNS} ORDER BY e.rank"
        return db.read(
            query, run=run["id"], after=after + offset, last=min(last, after + offset + limit)
        )
    query = f"""
        MATCH (u:User {{id: $user}}) WITH u SKIP 0
        MATCH (u)-[e:COORDINATED_WITH]-() WHERE e.run + '' = $run AND $after < e.rank <= $last
        WITH e ORDER BY e.rank SKIP $offset LIMIT $limit
        WITH e, startNode(e) AS a, endNode(e) AS b RETURN {_EDGE_COLUMNS}
    """
    page = {"offset": offset, "limit": limit}
    return db.read(query, run=run["id"], user=id_of(db, user_id), after=after, last=last, **page)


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


def between(db: Database, run: str, one: str, other: str) -> list[dict[str, Any]]:
    """The edges of the run with this id between two users, heaviest first."""
    query = """
        MATCH (a:User {id: $one}), (b:User {id: $other}) WITH a, b SKIP 0
        MATCH (a)-[e:COORDINATED_WITH]-(b) WHERE e.run + '' = $run
        RETURN e.kind AS kind, e.weight AS weight, e.expected AS expected ORDER BY e.rank
    """
    return db.read(query, run=run, one=one, other=other)


def _run_with(db: Database, run_id: str, number: int | None) -> dict[str, Any]:
    run = get_run(db, run_id)
    if number is not None and not 1 <= number <= run["groups"]:
        raise NotFound(f"Run {run['id']} has no group {number}; it has {run['groups']:,} groups.")
    return run


def _groups(
    db: Database, run: str, after: int, last: int, offset: int, limit: int
) -> list[dict[str, Any]]:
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
    return db.read(query, run=run, after=after, last=last, offset=offset, limit=limit)
