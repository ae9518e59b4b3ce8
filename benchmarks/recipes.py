"""What people write without flockgraph. Each runs as a program of its own and prints a count."""

import csv
import json
import os
import sys
from itertools import islice

MERGE = """
    UNWIND $rows AS row
    MERGE (u:User {id: row.user_id})
    MERGE (t:Tweet {id: row.tweet_id})
    MERGE (u)-[r:RETWEETED]->(t)
    SET r.at = datetime(row.at)
"""
EDGES = "MATCH (u:User)-[r:RETWEETED]->(t:Tweet) RETURN u.id, t.id, r.at.epochMillis"


def merge(url: str, auth: tuple[str, str], path: str) -> int:
    """UNWIND 10,000 maps at a time into three MERGEs, with unique constraints in place."""
    from neo4j import GraphDatabase

    count = 0
    with GraphDatabase.driver(url, auth=auth) as driver, open(path) as file:  # noqa: PTH123
        rows = csv.DictReader(file)
        while batch := list(islice(rows, 10_000)):
            driver.execute_query(MERGE, rows=batch, database_="neo4j")
            count += len(batch)
    return count


def to_df(url: str, auth: tuple[str, str]) -> int:
    from neo4j import GraphDatabase

    with (
        GraphDatabase.driver(url, auth=auth) as driver,
        driver.session(database="neo4j", fetch_size=-1) as session,
    ):
        return len(session.run(EDGES).to_df())


def py2neo(url: str, auth: tuple[str, str]) -> int:
    from py2neo import Graph

    return len(Graph(url, auth=auth).run(EDGES).to_data_frame())


if __name__ == "__main__":
    login = json.loads(os.environ["LOGIN"])
    recipe = {"merge": merge, "to_df": to_df, "py2neo": py2neo}[sys.argv[1]]
    print(recipe(login["bolt_url"], (login["user"], login["password"]), *sys.argv[2:]))
