"""A reader and 50 candidates over REST, against only their features in Cypher."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial
from statistics import median

import polars as pl
from neo4j import GraphDatabase

from benchmarks.feature_queries import QUERIES
from benchmarks.harness import DATA, Api, Study, report, study, timed
from graph.ingest.simulate import simulate, write_tables
from ml.link.features.counters import WINDOWS

WARM_UP, REQUESTS, TURN = 300, 300, 100
# A reader, their candidates and the time.
Query = tuple[str, list[str], datetime]


def main() -> None:
    with study() as scratch:
        name, queries, options = _prepare(scratch)
        for model in ("graph-gbt", "temporal-gnn"):
            scratch.run("train", "engagement", "--model", model, *options)
            compare(scratch, queries, f"{name}, `{model}`")


def compare(scratch: Study, queries: list[Query], name: str) -> None:
    api, login = Api(scratch), scratch.login()

    def rest(user: str, tweets: list[str], at: datetime) -> None:
        shared = {"user_id": user, "at": at.isoformat()}
        answer = api.post("/predictions", {"pairs": [{"tweet_id": t, **shared} for t in tweets]})
        assert len(answer["predictions"]) == len(tweets)

    auth = (login["user"], login["password"])
    with (
        GraphDatabase.driver(login["bolt_url"], auth=auth, notifications_min_severity="OFF") as db,
        db.session(database="neo4j") as session,
    ):

        def cypher(query: str, user: str, tweets: list[str], at: datetime) -> None:
            since = [at - timedelta(milliseconds=span) for span in WINDOWS.values()]
            rows = session.run(query, user=user, tweets=tweets, at=at, since=since)
            assert len(rows.values()) == len(tweets)

        # The sides take turns, so that a slow minute of the machine meets them alike.
        sides = {text: partial(cypher, text) for ways in QUERIES.values() for text in ways}
        sides["ours"] = rest
        times = {side: [] for side in sides}
        for first in range(0, len(queries), TURN):
            api.connection.close()  # The server would drop it during the peers' turns.
            for side, ask in sides.items():
                time.sleep(0.5)  # Java goes on compiling for a moment after its turn.
                times[side] += [timed(ask, *query) for query in queries[first : first + TURN]]
    middle = {side: median(found[WARM_UP:]) * 1000 for side, found in times.items()}
    for peer, ways in QUERIES.items():
        theirs = min(middle[text] for text in ways)
        report(f"REST, 50 candidates, {name}", f"{peer}, in Cypher", theirs, middle["ours"], "ms")


def _prepare(scratch: Study) -> tuple[str, list[Query], list[str]]:
    """Load, and return the data's name, the requests and the options for training."""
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
    return name, [(u, t, at.astimezone(UTC)) for u, t, at in found[: WARM_UP + REQUESTS]], options
