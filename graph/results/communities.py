"""The runs of `analyze network`: a `Community` node for each community, and its members' edges."""

import json
import re
from typing import Annotated, Any, Literal, TypedDict, cast

from pydantic import Field
lazy import polars as pl

from graph.core.errors import NotFound, NotReady
from graph.core.schema import BOT_THRESHOLD
from graph.results.analysis_runs import PAGE, Analysis
lazy from graph.core.db import Database
lazy from graph.query.browse.timeline import Timeline
lazy from graph.state.jobs import Run

Measure = Literal["pagerank", "betweenness", "core"]


class Member(TypedDict):
    user_id: str
    screen_name: str | None
    community: int
    pagerank: float
    betweenness: float
    core: int


class CommunityTie(TypedDict):
    community: int
    name: str | None
    weight: int | float


class Community(TypedDict):
    """`posts` and `retweets` are the members' in the run's slice, and `top` has the most central.

    Of the `assessed` members, who have a bot label or score now, `bots` are likely bots.
    """

    community: int
    name: str | None
    users: int
    pagerank: float
    posts: int
    retweets: int
    bots: int
    assessed: int
    inside: Annotated[int | float, Field(description="The weight of the ties among its members.")]
    outside: Annotated[int | float, Field(description="The weight of its ties to the others.")]
    terms: list[str]
    hashtags: list[str]
    domains: list[str]
    tweet_ids: Annotated[list[str], Field(description="Its most typical posts.")]
    top: list[Member]
    ties: list[CommunityTie]
    timeline: Timeline


TASK = "analyze-network"
RUNS = Analysis[Any](
    "network",
    "NetworkRun",
    (
        "()-[x:IN_COMMUNITY {run: $run}]->() WHERE x.rank > 0",
        "(x:Community {run: $run}) WHERE x.number >= 0",
    ),
)
# The properties that come from posts' contents.
WORDS = ("terms", "hashtags", "domains", "tweet_ids")
LEADERS = 3
# RUN:NUMBER. A slice must mean the same tomorrow, so its run cannot be the latest.
_ADDRESS = re.compile(r"(?!latest:)([\w-]+):([0-9]{1,9})")
_MEMBER = """{user_id: u.id, screen_name: u.screen_name, community: c.number,
    pagerank: e.pagerank, betweenness: e.betweenness, core: e.core}"""
_OF_RUN = """
    MATCH (u)-[e:IN_COMMUNITY]->(c) USING INDEX e:IN_COMMUNITY(run, rank)
    WHERE e.run = $run AND $after < e.rank <= $last
"""


def write_run(
    db: Database, job: Run, users: pl.DataFrame, communities: pl.DataFrame, summary: Any
) -> None:
    """Store `users`, highest PageRank first, and their `communities`, numbered from 0.

    A community's columns beside `community`, `name`, `users` and WORDS become its `summary`.
    """
    own = ("community", "name", "users", *WORDS)
    nodes = communities.select(*own, figures=pl.struct(pl.exclude(own)).struct.json_encode())
    create_nodes = f"""
        CREATE (:Community {{run: $run, number: $community[i], name: $name[i], size: $users[i],
            summary: $figures[i], {", ".join(f"{name}: ${name}[i]" for name in WORDS)}}})
    """
    create_edges = """
        MATCH (u:User {id: $user_id[i]}), (c:Community {run: $run, number: $community[i]})
        CREATE (u)-[:IN_COMMUNITY {run: $run, rank: $rank[i], pagerank: $pagerank[i],
            betweenness: $betweenness[i], core: $core[i]}]->(c)
    """
    edges = users.drop("screen_name").with_row_index("rank", 1)
    RUNS.store(db, job, summary, {create_nodes: nodes, create_edges: edges})


def communities(db: Database, run: str, limit: int, offset: int = 0) -> list[Community]:
    """A page of a run's communities, largest first."""
    query = f"""
        MATCH (c:Community) WHERE c.run = $run AND $offset <= c.number < $offset + $limit
        CALL (c) {{
            MATCH (u)-[e:IN_COMMUNITY]->(c) WITH u, e ORDER BY e.rank LIMIT {LEADERS}
            RETURN collect({_MEMBER}) AS top
        }}
        CALL (c) {{
            MATCH (u)-[:IN_COMMUNITY]->(c)
            WITH CASE WHEN u.label IN ['bot', 'human'] THEN u.label = 'bot'
                ELSE u.bot_score >= {BOT_THRESHOLD} END AS is_bot
            RETURN count(is_bot) AS assessed, count(nullIf(is_bot, false)) AS bots
        }}
        RETURN c.number AS community, c.name AS name, c.size AS users, bots, assessed, top,
            {", ".join(f"coalesce(c.{name}, []) AS {name}" for name in WORDS)}, c.summary AS figures
        ORDER BY community
    """
    rows, named = db.read(query, run=run, limit=limit, offset=offset), names(db, run)
    for row in rows:
        row |= json.loads(row.pop("figures"))
        row["ties"] = [tie | {"name": named.get(tie["community"])} for tie in row["ties"] or ()]
        row["timeline"] = json.loads(row["timeline"] or '{"step": null, "at": [], "counts": {}}')
    return cast(list[Community], rows)


def members(
    db: Database, run: str, community: int | None, by: Measure, limit: int, offset: int = 0
) -> list[Member]:
    """A page of the users of a run, or of one of its communities, highest `by` first."""
    of_one = "MATCH (u)-[e:IN_COMMUNITY]->(c:Community {run: $run, number: $number})"
    query = f"""
        {_OF_RUN if community is None else of_one}
        WITH u, e, c ORDER BY e[$by] DESC, e.rank SKIP $offset LIMIT $limit
        RETURN collect({_MEMBER})
    """
    page = {"by": by, "limit": limit, "offset": offset, "after": 0, "last": 2**31}
    return db.value(query, run=run, number=community, **page)


def leading_members(db: Database, run: str, count: int) -> pl.DataFrame:
    """The `count` users with the highest PageRank, in that order, with the columns of `Member`."""
    query = f"{_OF_RUN} WITH u, e, c ORDER BY e.rank RETURN collect({_MEMBER})"
    schema = Member.__annotations__ | {"screen_name": str}
    pages = (
        db.value(query, run=run, after=after, last=min(after + PAGE, count))
        for after in range(0, count, PAGE)
    )
    return pl.concat(pl.DataFrame(rows, schema) for rows in pages)


def names(db: Database, run: str) -> dict[int, str]:
    """The names that a run's communities were given, by their numbers."""
    query = """
        MATCH (c:Community) WHERE c.name IS NOT NULL AND c.run + '' = $run RETURN c.number, c.name
    """
    return dict(db.values(query, run=run))


def run_with(db: Database, run_id: str, number: int) -> str:
    """The id of a run, which may be given as latest and must have the community `number`."""
    run = RUNS.get(db, run_id)
    if number >= run["community_count"]:
        raise NotFound(f"That run's communities go from 0 to {run['community_count'] - 1}.")
    return run["id"]


def find(db: Database, name: str) -> tuple[str, int]:
    """The run and the number of a community that is given by its name or as RUN:NUMBER."""
    if address := _ADDRESS.fullmatch(name):
        return run_with(db, address[1], int(address[2])), int(address[2])
    for run_id, number in _named(db, name):
        return run_id, number
    raise NotFound(
        f"No community is called {name[:80]!r}; give a name or RUN:NUMBER, as "
        "`flockgraph analyze network show` lists them."
    )


def member_ids(db: Database, run: str, number: int) -> list[str]:
    query = """
        MATCH (u)-[:IN_COMMUNITY]->(:Community {run: $run, number: $number}) RETURN collect(u.id)
    """
    return db.value(query, run=run, number=number)


def rename(db: Database, run: str, number: int, name: str) -> None:
    """Give a community a name that no other has. An empty one removes it."""
    if _ADDRESS.fullmatch(name):
        raise NotReady(f"{name!r} would be read as RUN:NUMBER; choose another name.")
    for other, its_number in _named(db, name):
        if (other, its_number) != (run, number):
            raise NotReady(f"Community {other}:{its_number} has that name; choose another.")
    query = "MATCH (c:Community {run: $run, number: $number}) SET c.name = nullIf($name, '')"
    db.write(query, run=run, number=number, name=name)


def clear_words(db: Database) -> None:
    """Remove all terms, hashtags and domains, since a forgotten post may have given them."""
    db.write("MATCH (c:Community) REMOVE c.terms, c.hashtags, c.domains")


def _named(db: Database, name: str) -> list[Any]:
    query = """
        MATCH (c:Community) WHERE c.name IS NOT NULL AND toLower(c.name) = toLower($name)
        MATCH (r:NetworkRun {id: c.run}) WHERE r.created_at IS NOT NULL RETURN c.run, c.number
    """
    return db.values(query, name=" ".join(name.split()))
