"""`analyze summary` against only its main figures in Cypher, and the calls that pages make."""

import os
from statistics import median

import httpx
from neo4j import GraphDatabase

from benchmarks.harness import report, study, timed
from graph.ingest.simulate import simulate, write_tables

# A simulated user brings about 82 edges.
USERS = int(os.environ.get("BENCH_USERS", 15_000))
_ACTS = "MATCH (u:User)-[r:LIKED|RETWEETED|REPLIED|QUOTED|SHOWN]->(t:Tweet)"
_BY_TIME = f"""
    {_ACTS} RETURN %s AS at, count(DISTINCT u), count(DISTINCT t), sum(toInteger(r:LIKED)),
        sum(toInteger(r:RETWEETED)), sum(toInteger(r:REPLIED)), sum(toInteger(r:QUOTED)), count(*)
"""
FIGURES = (
    _BY_TIME % "r.at.epochSeconds / 3600",
    _BY_TIME % "r.at.hour",
    """MATCH (u:User)-[:POSTED]->(t)
    RETURN t.created_at.epochSeconds / 3600, count(*), count(DISTINCT u)""",
    """MATCH ()-[r:LIKED|RETWEETED|REPLIED|QUOTED]->(t)
    RETURN type(r), (r.at.epochSeconds - t.created_at.epochSeconds) / 3600, count(*)""",
    "MATCH (t:Tweet) RETURN t.type, t.lang, t.collected, count(*)",
    """MATCH (u:User)-[:POSTED]->(t)
    RETURN u.id, count(*), sum(COUNT { (t)<-[:LIKED|RETWEETED|REPLIED|QUOTED]-() }) AS got
    ORDER BY got DESC LIMIT 100""",
    """MATCH (t)-[:TAGGED|LINKS_TO]->(x)
    WITH x, max(t.created_at.epochSeconds) - min(t.created_at.epochSeconds) AS life
    RETURN labels(x), life / 3600, count(*)""",
    "MATCH (u:User) RETURN u.following_count / 10, count(*)",
    "MATCH (u:User) RETURN u.followers_count / 10, count(*)",
    "MATCH (a:User)-[:FOLLOWS]->(b) RETURN a.label, b.label, count(*)",
)


def main() -> None:
    with study() as scratch:
        write_tables(simulate(USERS), scratch.folder / "data")
        scratch.run("load", scratch.folder / "data")
        login, status = scratch.login(), scratch.json("status")
        edges = sum(count for name, count in status["counts"].items() if name.isupper())
        auth = (login["user"], login["password"])
        with GraphDatabase.driver(login["bolt_url"], auth=auth) as driver:
            cypher = min(
                sum(timed(driver.execute_query, query) for query in FIGURES) for _ in range(2)
            )
        print("| Work | Peer | Peer's time | Ours | Ratio |\n|---|---|---|---|---|")
        for when in ("with the first pull of the snapshot", "again"):
            ours = timed(scratch.run, "analyze", "summary")
            report(f"Summary of {edges:,} simulated edges, {when}", "Cypher", cypher, ours)

        headers = {"Authorization": f"Bearer {scratch.run('token').strip()}"}
        url = f"{status['api_url']}/api/v1"
        with httpx.Client(base_url=url, headers=headers, timeout=60, trust_env=False) as api:

            def call(method: str, path: str) -> None:
                api.request(method, path, json={} if method == "POST" else None).raise_for_status()

            calls = [("GET", path) for path in ("/summary", "/schema", "/methods")] + [
                ("POST", f"/saved/{query['name']}/run")
                for query in api.get("/saved").json()["queries"]
            ]
            print("\n| Call, on the busiest nodes | Median of 3 |\n|---|---|")
            for method, path in calls:
                seconds = median(timed(call, method, path) for _ in range(3))
                print(f"| {method} {path} | {seconds * 1000:,.0f} ms |", flush=True)
