"""A reader and 50 candidates over REST, against only their features in Cypher."""

import json
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from statistics import median
from urllib.parse import urlsplit

import polars as pl
from neo4j import GraphDatabase

from benchmarks.harness import DATA, Study, report, study, timed
from graph.simulate import simulate, write_tables

WARM_UP, REQUESTS = 200, 300
_HISTORY = """
    MATCH (u:User {id: $user})
    WITH u, COLLECT {
        MATCH (u)-[r:RETWEETED]->(h) WHERE r.at < $at RETURN h ORDER BY r.at DESC LIMIT 50
    } AS history
"""
_COUNTS = """
    UNWIND $tweets AS id MATCH (t:Tweet {id: id})
    CALL (t, known) {
        MATCH (t)<-[r:RETWEETED]-(v) WHERE r.at < $at
        RETURN count(*) AS engagements, count(CASE WHEN r.at >= $hour_ago THEN 1 END) AS recent,
            sum(%s) AS overlap
    }
    RETURN id, engagements, recent, overlap
"""
# The overlap can be gathered from the reader's side or looked up from each candidate's.
QUERIES = (
    _HISTORY
    + """WITH COLLECT {
        UNWIND history AS h MATCH (h)<-[r:RETWEETED]-(v) WHERE r.at < $at RETURN DISTINCT id(v)
    } AS known"""
    + _COUNTS % "CASE WHEN id(v) IN known THEN 1 END",
    _HISTORY
    + "WITH history AS known"
    + _COUNTS % "COUNT { (v)-[s:RETWEETED]->(h) WHERE h IN known AND s.at < $at }",
)


def main() -> None:
    with study() as scratch:
        name, queries = _prepare(scratch)
        api = HTTPConnection(urlsplit(scratch.json("status")["api_url"]).netloc)
        headers = {"Authorization": f"Bearer {scratch.run('token').strip()}"}

        def rest(user: str, tweets: list[str], at: datetime) -> None:
            shared = {"user_id": user, "at": at.isoformat()}
            pairs = [{"tweet_id": tweet, **shared} for tweet in tweets]
            api.request(
                "POST", "/api/v1/predictions", json.dumps({"pairs": pairs}).encode(), headers
            )
            assert len(json.load(api.getresponse())["predictions"]) == len(tweets)

        login = scratch.login()
        auth = (login["user"], login["password"])
        with (
            GraphDatabase.driver(
                login["bolt_url"], auth=auth, notifications_min_severity="OFF"
            ) as driver,
            driver.session(database="neo4j") as session,
        ):

            def cypher(query: str):
                def ask(user: str, tweets: list[str], at: datetime) -> None:
                    hour_ago = at - timedelta(hours=1)
                    rows = session.run(query, user=user, tweets=tweets, at=at, hour_ago=hour_ago)
                    assert len(rows.values()) == len(tweets)

                return ask

            ours, *theirs = (
                median([timed(ask, *query) for query in queries][WARM_UP:]) * 1000
                for ask in (rest, *map(cypher, QUERIES))
            )
    report(
        f"REST, 50 candidates, {name}", "only their features, in Cypher", min(theirs), ours, "ms"
    )


def _prepare(scratch: Study) -> tuple[str, list[tuple[str, list[str], datetime]]]:
    """Load and train; return the data's name and a (reader, tweets, time) for each request."""
    folder = DATA / "url-shares-2010"
    if folder.is_dir():
        scratch.run("load", folder / "graph")
        options = ["--until", (folder / "cutoff.txt").read_text().strip()]
        rows = pl.read_csv(folder / "candidates.csv.gz", try_parse_dates=True)
        queries = rows.group_by("query", maintain_order=True).agg(
            pl.first("user_id"), "tweet_id", pl.first("at")
        )
        name, found = f"`{folder.name}`", queries.drop("query").rows()
    else:
        tables = simulate(12_000, 3_500, 130_000, impressions=False)
        acted = tables["engagements"].with_columns(action=pl.lit("retweet")).sort("at")
        write_tables(tables | {"engagements": acted}, scratch.folder / "tables")
        scratch.run("load", scratch.folder / "tables")
        tweets = acted["tweet_id"].tail(20_000).unique(maintain_order=True)
        readers = acted.select("user_id", "at").tail(WARM_UP + REQUESTS).rows()
        name, options = "simulated", []
        found = [(u, tweets.sample(50, seed=n).to_list(), at) for n, (u, at) in enumerate(readers)]
    scratch.run("train", "engagement", "--model", "graph-gbt", *options)
    return name, [(u, t, at.astimezone(UTC)) for u, t, at in found[: WARM_UP + REQUESTS]]
