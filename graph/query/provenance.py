"""What the graph knows beyond the snapshot: scores, sources, jobs and public counts."""

import json
from typing import Any, TypedDict, cast

lazy import polars as pl

lazy from graph.core.db import Database

# A public count, and the edges that it counts.
PUBLIC_COUNTS = {
    "likes": ("Tweet", "like_count", "(n)<-[:LIKED]-()"),
    "retweets": ("Tweet", "retweet_count", "(n)<-[:RETWEETED]-()"),
    "replies": ("Tweet", "reply_count", "(n)<-[:REPLY_TO]-()"),
    "quotes": ("Tweet", "quote_count", "(n)<-[:QUOTE_OF]-()"),
    "followers": ("User", "followers_count", "(n)<-[:FOLLOWS]-()"),
    "following": ("User", "following_count", "(n)-[:FOLLOWS]->()"),
}
_SOURCE_FIELDS = ("name", "sha256", "format", "query", "crawled_at", "records", "rejected")


class SourceFacts(TypedDict):
    """A loaded file, with the `counts` of what it holds and whether its load was `finished`."""

    name: str | None
    sha256: str | None
    format: str | None
    query: str | None
    crawled_at: str | None
    records: int | None
    rejected: int | None
    finished: bool
    counts: dict[str, Any]


class JobFacts(TypedDict):
    """A job, with only the plain numbers of its result: the rest can be long, and name accounts."""

    id: str
    task: str
    state: str
    started_at: str
    finished_at: str | None
    parameters: dict[str, Any]
    result: dict[str, int | float]


class PublicCoverage(TypedDict):
    """How much of a `public` count, summed over the `nodes` that have it, is in the graph."""

    count: str
    nodes: int
    public: int
    observed: int
    share: float | None


def bot_scores(db: Database) -> pl.DataFrame:
    """The `user_id` and `bot_score` of every scored user, in order of id."""
    query = """
        MATCH (u:User) WHERE u.bot_score >= 0 AND u.id IS :: STRING NOT NULL
        RETURN collect(u.id) AS user_id, collect(toFloat(u.bot_score)) AS bot_score
    """
    schema = {"user_id": pl.String, "bot_score": pl.Float64}
    return pl.DataFrame(db.read(query)[0], schema).sort("user_id")


def last_job_end(db: Database, other_than: str) -> int | None:
    """When the latest job of another task ended, in epoch milliseconds."""
    query = "MATCH (j:Job) WHERE j.task <> $task RETURN max(j.finished_at).epochMillis"
    return db.value(query, task=other_than)


def sources(db: Database) -> list[SourceFacts]:
    query = """
        MATCH (s:Source) WHERE s.kind IS NULL WITH s ORDER BY s.name, s.sha256
        RETURN s {.*, crawled_at: toString(s.crawled_at)} AS source
    """
    files = []
    for row in db.read(query):
        counts = row["source"]
        facts = {name: counts.pop(name, None) for name in _SOURCE_FIELDS}
        finished = counts.pop("resume_key", None) is None
        for name in ("resume_after", "folder", "unloading"):
            counts.pop(name, None)
        files.append(facts | {"finished": finished, "counts": dict(sorted(counts.items()))})
    return cast(list[SourceFacts], files)


def jobs_of(db: Database, prefixes: list[str]) -> list[JobFacts]:
    """The jobs that were started and whose task begins with one of `prefixes`, oldest first."""
    query = """
        MATCH (j:Job)
        WHERE j.started_at IS NOT NULL AND any(p IN $prefixes WHERE j.task STARTS WITH p)
        RETURN j.id AS id, j.task AS task, j.state AS state, toString(j.created_at) AS started_at,
            toString(j.finished_at) AS finished_at, j.parameters AS parameters,
            j.result AS result
        ORDER BY j.created_at
    """
    rows = db.read(query, prefixes=prefixes)
    for row in rows:
        result = json.loads(row["result"] or "null") or {}
        row["result"] = {name: n for name, n in result.items() if type(n) in (int, float)}
        row["parameters"] = json.loads(row["parameters"])
    return cast(list[JobFacts], rows)


def gaps(db: Database) -> list[dict[str, str]]:
    """The spans of time that a followed stream no longer had when its collector asked."""
    query = """
        MATCH (c:Cursor) UNWIND c.gaps AS gap WITH c, split(gap, '/') AS ends
        RETURN c.id AS stream, ends[0] AS from, ends[1] AS until ORDER BY stream, from
    """
    return db.read(query)


def coverage(db: Database) -> list[PublicCoverage]:
    """How much of each public count is in the graph, over the nodes that have that count.

    Edges made after a count was read may exceed it, so a node adds at most its count to `observed`.
    """
    rows = []
    for name, (label, count, edges) in PUBLIC_COUNTS.items():
        query = f"""
            MATCH (n:{label}) WHERE n.{count} >= 0
            WITH n.{count} AS public, COUNT {{ {edges} }} AS edges
            RETURN count(*) AS nodes, toInteger(sum(toFloat(public))) AS public,
                sum(CASE WHEN edges < public THEN edges ELSE public END) AS observed
        """
        row = db.read(query)[0]
        share = row["observed"] / row["public"] if row["public"] else None
        rows.append({"count": name, **row, "share": share})
    return cast(list[PublicCoverage], rows)
